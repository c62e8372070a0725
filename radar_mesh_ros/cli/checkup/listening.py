"""Reading frames for a while, from whatever the tensor publisher would read."""

import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

import numpy as np

from ...core.errors import FrameError, SensorError
from ...core.frames import DEFAULT_FRAME_ID, Frame
from ...io.messages.clouds import TENSOR_TOPIC, axes_matrix, stamp_ns
from ...io.messages.drivers import LiveStamps, driver_points, sensor_frame
from ...io.source import Source
from ...io.transforms import TransformError
from ...ros.parameters import PublisherParameters

Take = Callable[[Frame | FrameError], None]

_START_UP = 5.0
"""Seconds that a sensor may take to send its first frame."""
_TF_START_UP = 2.0
"""Seconds that TF may take to arrive."""
_TF_AGE = 0.3
"""A transform this much older than a frame will do [s]."""
_MOST_RATE = 100
"""Frames per second, which bounds a recording whose stamps stand still."""


def name_of(source: Source | None, settings: PublisherParameters) -> str:
    """Of a source, or else of the driver's topic."""
    return source.name if source else settings.topic or TENSOR_TOPIC


def listen(source: Source | None, settings: PublisherParameters, seconds: float, take: Take) -> None:
    """Hand `seconds` of frames to `take`: a source's, or without one, those on the driver's topic."""
    if source:
        _read(source, seconds, take)
    else:
        _subscribe(settings, seconds, take)


def _read(source: Source, seconds: float, take: Take) -> None:
    first, count, deadline = None, 0, time.monotonic() + seconds + _START_UP
    # Ctrl-C ends the listening, and what has come so far is used.
    with closing(source.frames()) as frames, suppress(*[KeyboardInterrupt] * source.live):
        for frame in frames:
            if frame:
                take(frame)
                count += 1
            if isinstance(frame, Frame):
                first = first or frame
                if count > 2 and frame.stamp - first.stamp >= seconds:
                    break
            if count > _MOST_RATE * seconds or (source.live and time.monotonic() > deadline):
                break


def _subscribe(settings: PublisherParameters, seconds: float, take: Take) -> None:
    from rclpy.node import Node

    from ...ros.health import Health
    from ...ros.inlet import Inlet
    from ...ros.process import ros_process
    from ...ros.tf import TfListener

    topic, axes = name_of(None, settings), axes_matrix(settings.axes)
    signs = np.array([1, 1, 1, 1, settings.doppler_sign], np.float32)
    stamps, heard = LiveStamps(settings.stamp_tolerance), False

    def receive(message: Any) -> None:
        nonlocal heard
        heard, stamp = True, stamps(stamp_ns(message), time.time_ns())
        claimed = sensor_frame(message.header.frame_id, settings.world_frame)
        name = settings.frame_id or claimed or DEFAULT_FRAME_ID
        try:
            points = driver_points(message, axes)
            pose = tf.pose(settings.world_frame, name, stamp, settings.floor_height, _TF_AGE) if tf else None
        except FrameError as error:
            if not isinstance(error, TransformError) or time.monotonic() > started + _TF_START_UP:
                take(error)
        else:
            take(Frame(stamp, points * signs[: points.shape[1]], name, pose=pose))

    with ros_process([]) as process:
        process.add(node := Node("radar_mesh_listener"))
        tf = TfListener(node) if settings.world_frame else None
        Inlet(node, topic, receive, Health(), scans=True)
        started = time.monotonic()
        process.spin(lambda: time.monotonic() > started + seconds)
        if not heard:
            clouds = [
                name
                for name, kinds in node.get_topic_names_and_types()
                if "sensor_msgs/msg/PointCloud2" in kinds and node.count_publishers(name)
            ]
            raise SensorError(
                f"Nothing came on {topic}. Clouds being published: "
                f"{', '.join(clouds) or 'none'}. Check the topic and ROS_DOMAIN_ID."
            )

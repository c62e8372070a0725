"""Whether frames come, how fast, and whether they suit the model and the mounting."""

import time
from collections.abc import Sequence
from contextlib import closing

import numpy as np

from ...core.errors import FrameError, RadarMeshError, SensorError
from ...core.frames import Frame
from ...core.pose import choose_mount
from ...io.messages.clouds import TENSOR_TOPIC, axes_matrix, radar_points
from ...io.source import Source
from ...perception.pipeline import Pipeline
from ...perception.suitability import FootWatch
from ...ros.parameters import ModelParameters, PublisherParameters
from ...ros.sourcing import open_source
from . import Findings

_RATES = (7.0, 31.0)
"""What the shipped models were trained for [Hz]."""


def _from_source(source: Source, seconds: float) -> list[Frame | FrameError]:
    found: list[Frame | FrameError] = []
    first, deadline = None, time.monotonic() + seconds + 5
    with closing(source.frames()) as frames:
        for frame in frames:
            found += [frame] if frame else []
            if isinstance(frame, Frame):
                first = first or frame
                if frame.stamp - first.stamp >= seconds:
                    break
            if time.monotonic() > deadline or len(found) > 50 * seconds:
                break
    return found


def _from_topic(topic: str, axes: str, seconds: float) -> list[Frame | FrameError]:
    from rclpy.node import Node
    from sensor_msgs.msg import PointCloud2

    from ...ros.health import Health
    from ...ros.inlet import Inlet
    from ...ros.process import ros_process

    found: list[Frame | FrameError] = []

    def keep(message: PointCloud2) -> None:
        try:
            found.append(Frame(time.time_ns(), radar_points(message, axes_matrix(axes))))
        except FrameError as error:
            found.append(error)

    with ros_process([]) as process:
        process.add(node := Node("radar_mesh_doctor"))
        Inlet(node, topic, keep, Health())
        deadline = time.monotonic() + seconds
        process.spin(lambda: time.monotonic() > deadline)
        if not found:
            clouds = [
                name
                for name, kinds in node.get_topic_names_and_types()
                if "sensor_msgs/msg/PointCloud2" in kinds and node.count_publishers(name)
            ]
            raise SensorError(
                f"Nothing came on {topic}. Clouds being published: "
                f"{', '.join(clouds) or 'none'}. Check the topic and ROS_DOMAIN_ID."
            )
    return found


def _check_fit(frames: Sequence[Frame], pipeline: Pipeline) -> Findings:
    mount, feet, suspicion, occupied = pipeline.mount, FootWatch(), "", 0
    for frame in frames:
        people = pipeline.step(frame.points, frame.stamp)
        suspicion, occupied = pipeline.suspicion or feet(people, mount) or suspicion, occupied + bool(people)
    heights = np.concatenate([mount.to_floor(frame.points[:2000, :3])[:, 2] for frame in frames])
    if not suspicion and len(heights) > 100 and (below := np.mean(heights < -0.3)) > 0.25:
        suspicion = (
            f"{below:.0%} of the points are below the floor. Check mount_height, mount_pitch and axes."
        )
    yield (
        ("PROBLEM", suspicion)
        if suspicion
        else ("ok", f"The frames suit the model {pipeline.model.name}, at a height of {mount.height:g} m.")
    )
    yield (
        ("ok", f"Someone is there in {occupied} of {len(frames)} frames.")
        if occupied
        else ("note", "Nobody was seen. Move about, 2 to 4 m in front of the radar, and try again.")
    )


def check_stream(
    settings: PublisherParameters, model: str | None, pitch: float | None, body_model: str, seconds: float
) -> Findings:
    """Read `seconds` of frames as the tensor publisher would, and run the model on them."""
    try:
        source = open_source(settings)
        name = source.name if source else settings.topic or TENSOR_TOPIC
        found = _from_source(source, seconds) if source else _from_topic(name, settings.axes, seconds)
        frames = [frame for frame in found if isinstance(frame, Frame)]
        if bad := [frame for frame in found if isinstance(frame, FrameError)]:
            yield (
                "PROBLEM" if len(bad) > len(found) / 10 else "note",
                f"{len(bad)} of {len(found)} frames are bad. {bad[-1]}",
            )
        if len(frames) < 2:
            raise SensorError(
                f"{len(frames)} readable frames came from {name}. Check that it is a radar's data."
            )
        rate = (len(frames) - 1) / max(frames[-1].stamp - frames[0].stamp, 1e-3)
        yield (
            "ok",
            f"{name}: {rate:.1f} frames a second, of typically "
            f"{np.median([len(frame.points) for frame in frames]):.0f} points",
        )
        if not _RATES[0] <= rate <= _RATES[1]:
            yield (
                "note",
                f"The shipped models know {_RATES[0]:g} to {_RATES[1]:g} frames a "
                "second. Set the radar's rate within that.",
            )
        mount = choose_mount(settings.mount_height, pitch, source.mount if source else None)
        chosen = model or (source.model if source else ModelParameters.model)
        yield from _check_fit(frames, Pipeline(chosen, mount.height, mount.pitch, body_model=body_model))
    except (RadarMeshError, ImportError, OSError) as error:
        yield "PROBLEM", str(error)

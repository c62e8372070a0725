"""The radar tensor publisher: any source in, `radar/tensor` out."""

import threading
import time
from contextlib import closing
from typing import Any

from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion
from sensor_msgs.msg import PointCloud2

from ..core.errors import FrameError, RadarMeshError, SensorError, SettingError
from ..core.frames import DEFAULT_FRAME_ID, Frame
from ..io.messages import mount as mount_message
from ..io.messages.clouds import TENSOR_TOPIC, axes_matrix, point_records, radar_points, stamp_ns
from ..io.source import Source
from .base import RadarNode
from .parameters import PublisherParameters
from .sourcing import open_source, source_kind
from .wire import LATCHED_QOS, OUTPUT_QOS, cloud, header

_LISTENER_WAIT = 5.0
"""A recording waits up to this many seconds for a subscriber, so that its first frames are not lost."""
_SETTLE = 0.3
_RETRY = 0.5
_USUAL_PERIOD = 0.1


class PublisherNode(RadarNode[PublisherParameters]):
    """Reads a sensor, plays a recording or the built-in scene, or relays another driver's clouds."""

    def __init__(self, **options: Any) -> None:
        super().__init__("tensor_publisher", PublisherParameters, **options)
        self._tensors = self.create_publisher(PointCloud2, TENSOR_TOPIC, OUTPUT_QOS)
        self._peeked: Source | None = None

    def peek(self) -> Source | None:
        """Open the source ahead of `start`, which reuses it: opening a cut-off bag reads all of it."""
        settings = self.read_settings()
        source = open_source(settings)
        if settings.autostart:  # Otherwise the parameters or the file may change first.
            self._peeked = source
        return source

    def configure(self) -> None:
        """Open the source."""
        self._source, self._peeked = self._peeked or open_source(self.settings), None
        self._axes = axes_matrix(self.settings.axes)
        self._builtin = source_kind(self.settings) == "demo"

    def activate(self) -> None:
        """Start reading it."""
        if self._source is None:
            self._listen_to_driver()
            return
        self.awaited = self._source.name
        if self._source.simulated:
            self.get_logger().warning(f"Playing {self._source.name}. It is SIMULATED: no radar is in use.")
        if self._source.mount:
            position, orientation = mount_message.mount_pose(self._source.mount)
            pose = Pose(position=Point(**position), orientation=Quaternion(**orientation))
            mounts = self.create_publisher(PoseStamped, mount_message.TOPIC, LATCHED_QOS)
            self.while_active.callback(self.destroy_publisher, mounts)
            mounts.publish(PoseStamped(header=header(0, self.prefixed(mount_message.FLOOR_FRAME)), pose=pose))
        stop = threading.Event()
        reader = threading.Thread(target=self._read, args=(self._source, stop), daemon=True)
        reader.start()
        self.while_active.callback(reader.join)
        self.while_active.callback(stop.set)

    def _listen_to_driver(self) -> None:
        topic = self.resolve_topic_name(self.settings.topic or TENSOR_TOPIC)
        if topic != self._tensors.topic_name:
            self.listen(topic, self._relay)
        elif self._axes is not None or self.settings.frame_id:
            raise SettingError(
                f"axes and frame_id cannot change clouds that are already on {topic}. Let the driver "
                "publish under another name, and set topic to it."
            )
        else:  # Stage 1 reads the driver itself, and this node only watches for silence.
            self.listen(topic, lambda _: None)

    def _relay(self, message: PointCloud2) -> None:
        stamp = stamp_ns(message) or self.get_clock().now().nanoseconds
        self._publish(Frame(stamp, radar_points(message, self._axes), message.header.frame_id))

    def _publish(self, frame: Frame) -> None:
        frame_id = self.settings.frame_id or frame.frame_id or self.prefixed(DEFAULT_FRAME_ID)
        self._tensors.publish(cloud(point_records(frame.points), header(frame.stamp_ns, frame_id)))

    def _read(self, source: Source, stop: threading.Event) -> None:
        if not source.live:
            deadline = time.monotonic() + _LISTENER_WAIT
            while (
                not self._tensors.get_subscription_count()
                and time.monotonic() < deadline
                and not stop.wait(0.02)
            ):
                pass
            stop.wait(_SETTLE)
        while not stop.is_set():
            try:
                self._play(source, stop)
            except SensorError as error:
                self.health.fault = str(error)
                stop.wait(_RETRY)
            except (RadarMeshError, OSError) as error:
                self.health.fault = str(error)
                return
            else:
                if not (self._builtin or self.settings.loop):
                    self.health.fault = (
                        self.health.fault or f"{source.name} has ended. To repeat it, set loop."
                    )
                    return

    def _play(self, source: Source, stop: threading.Event) -> None:
        """Publish a sensor's frames as they come, and a recording's when they are due."""
        due, last_stamp, period = time.monotonic(), None, _USUAL_PERIOD
        with closing(source.frames()) as frames:
            for frame in frames:
                if isinstance(frame, Frame) and not source.live:
                    if last_stamp is not None:
                        period = (
                            frame.stamp - last_stamp
                            if frame.stamp > last_stamp
                            else min(period, _USUAL_PERIOD)
                        )
                        due = max(due + period / self.settings.rate, time.monotonic())
                    last_stamp = frame.stamp
                if stop.wait(due - time.monotonic()):
                    return
                if isinstance(frame, FrameError):
                    self.health.fail(str(frame))
                elif frame:
                    with self.counting():
                        now = self.get_clock().now().nanoseconds
                        self._publish(Frame(now, frame.points) if source.live or self._builtin else frame)
        stop.wait(min(period, _USUAL_PERIOD) / self.settings.rate)

"""The radar tensor publisher: any source in, `radar/tensor` out."""

import threading
import time
from collections import deque
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from geometry_msgs.msg import PoseStamped
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import PointCloud2

from ..core.errors import FrameError, SettingError
from ..core.frames import DEFAULT_FRAME_ID, Frame
from ..io.messages import mount as mount_message
from ..io.messages.clouds import TENSOR_TOPIC, axes_matrix, field_warning, point_records
from ..io.source import Source
from ..io.transforms import TF_TOPIC
from .base import RadarNode
from .outlet import Outlet
from .parameters import PublisherParameters
from .playback import Playback
from .relay import Relay
from .sourcing import open_source, source_kind
from .wire import LATCHED_QOS, OUTPUT_QOS, cloud, header, message_type, pose_message, transform_message

if TYPE_CHECKING:
    from .extraction import ExtractionNode

_LISTENER_WAIT = 5.0
"""A recording waits up to this many seconds for a subscriber, so that its first frames are not lost."""
_SETTLE = 0.3
_BACKLOG = 50
_CLOCK_TOPIC = "/clock"
_PLAYED_WORLD = "world"
"""The name of a recording's world, unless `world_frame` gives one."""


class PublisherNode(RadarNode[PublisherParameters]):
    """Reads a sensor, plays a recording or the built-in scene, or relays another driver's clouds."""

    def __init__(self, **options: Any) -> None:
        super().__init__("tensor_publisher", PublisherParameters, **options)
        self._tensors = Outlet(self, TENSOR_TOPIC)
        self._peeked: Source | None = None
        self._read: deque[Frame | FrameError | str] = deque(maxlen=_BACKLOG)
        self._poses: Any = None
        self._tf: Any = None
        self._clock_out: Any = None
        self._stage: ExtractionNode | None = None

    def feed(self, stage: "ExtractionNode") -> None:
        """Hand frames straight to a stage 1 in this process, and publish them only while subscribed to."""
        if stage.resolve_topic_name(TENSOR_TOPIC) == self._tensors.topic:  # unless one is remapped
            self._stage, stage.subscribes = stage, False

    def peek(self) -> Source | None:
        """Open the source ahead of `start`, which reuses it: opening a cut-off bag reads all of it."""
        settings = self.read_settings()
        source = open_source(settings)
        if settings.autostart:  # Otherwise the parameters or the file may change first.
            self._peeked = source
        return source

    def _only_watches(self, settings: PublisherParameters) -> bool:
        """Whether a driver publishes `radar/tensor` itself, so that there is nothing to relay."""
        topic = self.resolve_topic_name(settings.topic or TENSOR_TOPIC)
        return source_kind(settings) == "topic" and topic == self._tensors.topic

    def configure(self) -> None:
        """Open the source."""
        settings = self.settings
        self._source, self._peeked = self._peeked or open_source(settings), None
        self._builtin = source_kind(settings) == "demo"
        changes = settings.frame_id or settings.doppler_sign < 0 or settings.silent_when_empty
        if self._only_watches(settings) and (changes or axes_matrix(settings.axes) is not None):
            raise SettingError(
                "axes, doppler_sign, frame_id and silent_when_empty cannot change clouds that are already on "
                f"{self._tensors.topic}. Let the driver publish under another name, and set topic to it."
            )

    def activate(self) -> None:
        """Start reading it."""
        source = self._source
        live = source is None or source.live
        self.health.values["origin"] = (
            "simulated" if source and source.simulated else "live" if live else "recorded"
        )
        self._poses = self._tf = self._clock_out = None
        self._owes_clock = bool(self.settings.bag and self.get_parameter("use_sim_time").value)
        if source:
            self._start_playing(source)
        elif self._only_watches(self.settings):
            self.listen(TENSOR_TOPIC, self._watch)
        else:
            Relay(self, self.settings.topic or TENSOR_TOPIC, self._emit)

    def _watch(self, message: PointCloud2) -> None:
        self.health.suspicion = field_warning(message)
        if self._stage:
            self._stage.receive(message)

    def _advertise(self, kind: Any, topic: str, qos: Any) -> Any:
        """A publisher that ends on deactivation: others take its presence to mean that it is in force."""
        publisher = self.create_publisher(kind, topic, qos)
        self.while_active.callback(self.destroy_publisher, publisher)
        return publisher

    def _start_playing(self, source: Source) -> None:
        self.awaited = source.name
        if source.simulated:
            self.get_logger().warning(f"Playing {source.name}. It is SIMULATED: no radar is in use.")
        if source.posed:
            self._poses = self._advertise(PoseStamped, mount_message.RECORDED_POSE_TOPIC, OUTPUT_QOS)
            if self.settings.world_frame:
                self._tf = self._advertise(
                    message_type("tf2_msgs", "TFMessage", "world_frame"), TF_TOPIC, 100
                )
        elif source.mount:
            floor = header(0, self.prefixed(mount_message.FLOOR_FRAME))
            self._advertise(PoseStamped, mount_message.TOPIC, LATCHED_QOS).publish(
                pose_message(source.mount, floor)
            )
        stop, loop = threading.Event(), self._builtin or self.settings.loop
        playback = Playback(source, self.settings.rate, loop, self._deliver, self._deliver, stop)
        reader = threading.Thread(target=partial(self._play, playback), daemon=True)
        reader.start()
        self.while_active.callback(self._read.clear)
        self.while_active.callback(reader.join)
        self.while_active.callback(stop.set)

    def _play(self, playback: Playback) -> None:
        if not playback.source.live:
            deadline = time.monotonic() + _LISTENER_WAIT
            while not (self._stage or self._tensors.subscribers or time.monotonic() > deadline):
                if playback.stop.wait(0.02):
                    return
            playback.stop.wait(_SETTLE)
        playback.run()

    def _deliver(self, item: Frame | FrameError | str) -> None:
        """Pass a frame, its error or the source's fault from the reading thread to the executor's."""
        if isinstance(item, Frame) and self._source and (self._source.live or self._builtin):
            item = replace(item, stamp_ns=self.get_clock().now().nanoseconds)
        self.health.skipped += len(self._read) == _BACKLOG
        self._read.append(item)
        assert self.executor is not None
        self.executor.create_task(self._drain)

    def _drain(self) -> None:
        while self._read:
            item = self._read.popleft()
            if isinstance(item, Frame):
                self._emit(item, overtaken=any(isinstance(each, Frame) for each in list(self._read)))
            elif isinstance(item, FrameError):
                self.health.fail(str(item))
            else:
                self.health.fault = item

    def _emit(self, frame: Frame, overtaken: bool = False) -> None:
        frame_id = self.settings.frame_id or frame.frame_id or self.prefixed(DEFAULT_FRAME_ID)
        frame = replace(frame, frame_id=frame_id)
        with self.counting():
            self._tensors.check()
            self._publish_place_and_time(frame)
            if not self._stage or self._tensors.subscribers:
                self._tensors.publish(cloud(point_records(frame.points), header(frame.stamp_ns, frame_id)))
        if self._stage and not self.health.fault:
            if overtaken:
                self.health.skipped += 1
            else:
                self._stage.accept(frame)

    def _publish_place_and_time(self, frame: Frame) -> None:
        """What a recording knows besides its points."""
        if self._owes_clock and not self.count_publishers(self.resolve_topic_name(_CLOCK_TOPIC)):
            self._clock_out, self._owes_clock = self._advertise(Clock, _CLOCK_TOPIC, 1), False
        if self._clock_out:
            self._clock_out.publish(Clock(clock=header(frame.stamp_ns, "").stamp))
        if self._poses and frame.pose:
            world = header(frame.stamp_ns, self.settings.world_frame or _PLAYED_WORLD)
            self._poses.publish(pose_message(frame.pose, world))
            if self._tf:
                moved = transform_message(frame.pose, world, frame.frame_id)
                moved.transform.translation.z += self.settings.floor_height
                self._tf.publish(self._tf.msg_type(transforms=[moved]))

"""A node that reads the radars' topics and diagnostics as any other program would, to show them."""

import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import PointCloud2

from ..core.body.model import load_body
from ..core.body.person import Person
from ..core.errors import FrameError
from ..core.frames import Frame
from ..core.pose import Mount, Pose
from ..io.messages.clouds import TENSOR_TOPIC, radar_points, stamp_ns
from ..io.messages.mount import POSE_TOPIC, read_pose
from ..io.messages.people import PEOPLE_TOPIC, people_from_message
from ..views.browser.server import BrowserView
from ..views.station import Glance, Level, Report, Station
from .health import Health
from .inlet import Inlet
from .parameters import check_namespace

Show = Callable[[Frame, Sequence[Person], Pose], None]
_ANY_PUBLISHER = QoSProfile(depth=50, reliability=ReliabilityPolicy.BEST_EFFORT)
_DISCOVERY_PERIOD = 0.5
_FRAMES_KEPT = 10
_POSE_WAIT = 3.0
"""How long results wait for the first pose or diagnostics, before the floor is guessed [s]."""
_OUR_HARDWARE = "radar"
"""How the `hardware_id` of this package's nodes ends, which tells them from a robot's others."""


class _Subscriptions:
    """One namespace's topics, feeding its station. What is malformed is left to the nodes to report."""

    def __init__(self, watcher: "Watcher", namespace: str, pose: Pose | None) -> None:
        self.station = Station(namespace, pose)
        self._watcher = watcher
        self._frames: deque[Frame] = deque(maxlen=_FRAMES_KEPT)
        self._first_result = math.inf
        prefix = namespace.rstrip("/")
        watcher.create_subscription(PoseStamped, f"{prefix}/{POSE_TOPIC}", self._on_pose, _ANY_PUBLISHER)
        Inlet(watcher, f"{prefix}/{TENSOR_TOPIC}", self._on_tensor, Health())
        Inlet(watcher, f"{prefix}/{PEOPLE_TOPIC}", self._on_people, Health())

    def _on_pose(self, message: PoseStamped) -> None:
        with suppress(FrameError):
            self.station.note_pose(read_pose(message), message.header.frame_id)

    def _on_tensor(self, message: PointCloud2) -> None:
        with suppress(FrameError):
            self._frames.append(frame := Frame(stamp_ns(message), radar_points(message)))
            self.station.note_points(frame.points, time.monotonic())

    def _on_people(self, message: PointCloud2) -> None:
        self._first_result = min(self._first_result, time.monotonic())
        if not self.station.located and time.monotonic() - self._first_result < _POSE_WAIT:
            return
        with suppress(FrameError):
            people = people_from_message(message, self._watcher.body_model)
            pose = self.station.note_people(people, message.header.frame_id, time.monotonic())
            stamp = stamp_ns(message)
            frame = next((each for each in reversed(self._frames) if each.stamp_ns == stamp), None)
            self._watcher.show(frame, people, pose)


class Watcher(Node):
    """Keeps a station for a namespace, and calls `views` with each frame and its people.

    Args:
        namespace: Of the radar's topics.
        mount: Stands in where no `radar/pose` is published.
        body_model: The SMPL-X files that the nodes were given, if any.
        discover: Watch every `human_mesh` in the namespace and under it, as they appear.
    """

    def __init__(
        self, namespace: str | None, mount: Mount | None = None, body_model: str = "", discover: bool = False
    ) -> None:
        load_body(body_model)
        super().__init__("watcher", namespace=check_namespace(namespace))
        self.body_model = body_model
        self.views: list[Show] = []
        self.frames = 0
        self.occupied = 0
        """How many of `frames` had somebody in them."""
        self._pose = Pose(mount) if mount else None
        self._first: float | None = None
        self._last = time.monotonic()
        self._stations: dict[str, Station] = {}
        self.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, _ANY_PUBLISHER)
        if discover:
            self.create_timer(
                _DISCOVERY_PERIOD, self._discover, clock=Clock(clock_type=ClockType.STEADY_TIME)
            )
        else:
            self._watch(self.get_namespace())

    @property
    def seconds(self) -> float:
        """From the first result to the latest."""
        return 0.0 if self._first is None else self._last - self._first

    @property
    def silence(self) -> float:
        """Seconds since the latest result."""
        return time.monotonic() - self._last

    def look(self) -> list[Glance]:
        """Every station now, in order of name. Any thread may call it."""
        return [station.glance(time.monotonic()) for _, station in sorted(self._stations.items())]

    def serve(self, host: str, port: int) -> Callable[[], None]:
        """Add a view in the browser, and return what closes it."""
        return BrowserView(host, port, self.look).close

    def show(self, frame: Frame | None, people: Sequence[Person], pose: Pose) -> None:
        """Count a result, and draw it if its frame has come too."""
        self._last = time.monotonic()
        if frame:
            self._first = self._first or self._last
            self.frames += 1
            self.occupied += bool(people)
            for view in self.views:
                view(frame, people, pose)

    def _watch(self, namespace: str) -> None:
        if namespace not in self._stations:
            station = _Subscriptions(self, namespace, self._pose).station
            self._stations = self._stations | {namespace: station}

    def _discover(self) -> None:
        within = self.get_namespace().rstrip("/") + "/"
        for topic, kinds in self.get_topic_names_and_types():
            namespace, _, name = topic.rpartition("/")
            listed = name == PEOPLE_TOPIC and kinds == ["sensor_msgs/msg/PointCloud2"]
            if listed and topic.startswith(within) and self.count_publishers(topic):
                self._watch(namespace or "/")

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        for status in message.status:
            namespace, _, node = status.name.rpartition("/")
            values = {pair.key: pair.value for pair in status.values}
            station = self._stations.get(namespace or "/")
            if station and status.hardware_id.split("/")[-1] == _OUR_HARDWARE:
                level = Level(min(ord(status.level), Level.ERROR))
                station.note_report(node, Report(level, status.message, values, time.monotonic()))

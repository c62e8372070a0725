"""A subscriber that pairs each radar frame with its people, to show them."""

import time
from collections import deque
from collections.abc import Callable, Sequence

from rclpy.node import Node
from sensor_msgs.msg import PointCloud2

from ..body.person import Person
from ..drawing.animation import MAX_FRAMES
from ..frames import Frame
from ..messages.clouds import radar_points, stamp_ns
from ..messages.people import people_from_message
from .wire import OUTPUT_QOS


class Watcher(Node):  # type: ignore[misc]
    """Reads `radar/tensor` and `human_mesh` as any other program would."""

    def __init__(self, namespace: str, show: Callable[[Frame, Sequence[Person]], None]) -> None:
        super().__init__("watcher", namespace=namespace)
        self._show = show
        self._tensors: deque[PointCloud2] = deque(maxlen=20)
        self._first: float | None = None
        self._last = time.monotonic()
        self.frames = self.occupied = 0
        self.shots: list[tuple[Frame, Sequence[Person]]] = []
        """The first frames, for a GIF."""
        self.create_subscription(PointCloud2, "radar/tensor", lambda message: self._tensors.append(message), OUTPUT_QOS)
        self.create_subscription(PointCloud2, "human_mesh", self._on_people, OUTPUT_QOS)

    @property
    def seconds(self) -> float:
        """From the first result to the latest."""
        return 0.0 if self._first is None else self._last - self._first

    @property
    def silence(self) -> float:
        """Seconds since the latest result."""
        return time.monotonic() - self._last

    def _on_people(self, message: PointCloud2) -> None:
        self._last = time.monotonic()
        self._first = self._first or self._last
        people = people_from_message(message)
        self.frames, self.occupied = self.frames + 1, self.occupied + bool(people)
        if tensor := next((each for each in self._tensors if stamp_ns(each) == stamp_ns(message)), None):
            frame = Frame(stamp_ns(tensor), radar_points(tensor))
            self._show(frame, people)
            if len(self.shots) < MAX_FRAMES:
                self.shots.append((frame, people))

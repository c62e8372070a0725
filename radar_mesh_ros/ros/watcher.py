"""A subscriber that pairs each radar frame with its people, to show them."""

import time
from collections import deque
from collections.abc import Callable, Sequence

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2

from ..core.body.person import Person
from ..core.errors import FrameError
from ..core.frames import Frame
from ..core.pose import Mount
from ..io.messages.clouds import TENSOR_TOPIC, radar_points, stamp_ns
from ..io.messages.people import people_from_message
from .wire import OUTPUT_QOS

Show = Callable[[Frame, Sequence[Person], Mount], None]
_BLIND_SECONDS = 1.5


class Watcher(Node):
    """Reads `radar/tensor` and `human_mesh` as any other program would."""

    def __init__(self, namespace: str | None, mount: Mount, body_model: str = "") -> None:
        super().__init__("watcher", namespace=namespace)
        self._mount, self._body_model = mount, body_model
        self._tensors: deque[PointCloud2] = deque(maxlen=10)
        self._first: float | None = None
        self._last = time.monotonic()
        self.frames = self.occupied = 0
        self.views: list[Show] = []
        self.create_subscription(
            PointCloud2, TENSOR_TOPIC, lambda message: self._tensors.append(message), OUTPUT_QOS
        )
        self.create_subscription(PointCloud2, "human_mesh", self._on_people, OUTPUT_QOS)

    @property
    def seconds(self) -> float:
        """From the first result to the latest."""
        return 0.0 if self._first is None else self._last - self._first

    @property
    def silence(self) -> float:
        """Seconds since the latest result."""
        return time.monotonic() - self._last

    def serve(self, host: str, port: int, simulated: bool) -> Callable[[], None]:
        """Add a view in the browser, say where it is, and return what closes it."""
        from ..views.browser import BrowserView

        view = BrowserView(host, port, simulated)
        self.views.append(view)
        self.create_timer(
            0.5,
            lambda: view.blind() if self.silence > _BLIND_SECONDS else None,
            clock=Clock(clock_type=ClockType.STEADY_TIME),
        )
        print(f"Watch at {view.url}", flush=True)
        return view.close

    def _on_people(self, message: PointCloud2) -> None:
        tensor = next((each for each in reversed(self._tensors) if stamp_ns(each) == stamp_ns(message)), None)
        try:
            people = people_from_message(message, self._body_model)
            frame = tensor and Frame(stamp_ns(tensor), radar_points(tensor))
        except FrameError:  # Someone else publishes here too. The nodes report that.
            return
        self._last = time.monotonic()
        if frame:
            self._first = self._first or self._last
            self.frames, self.occupied = self.frames + 1, self.occupied + bool(people)
            for show in self.views:
                show(frame, people, self._mount)

"""A cloud publisher that will not share its topic."""

import struct
import time
from collections import deque

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from sensor_msgs.msg import PointCloud2

from ..core.errors import FrameError
from .wire import OUTPUT_QOS

_STAMP = struct.Struct("<4xiI")
"""How a serialised message with a header begins."""
_ECHO_QOS = QoSProfile(depth=5, reliability=ReliabilityPolicy.BEST_EFFORT)
_REMEMBERED = 1000
_WATCH_PERIOD = 0.25


class Outlet:
    """Two radars' frames on one topic look like people who come and go, so it then falls silent.

    A process that was killed stays in the ROS graph for about 20 s. So another publisher counts only once it
    has been heard, and from then on until it leaves the graph.
    """

    def __init__(self, node: Node, topic: str) -> None:
        self._node = node
        self._publisher = node.create_publisher(PointCloud2, topic, OUTPUT_QOS)
        self.topic = str(self._publisher.topic_name)
        self._sent: deque[tuple[int, ...]] = deque(maxlen=_REMEMBERED)
        self._echo: Subscription | None = None
        self._contested = False
        self._watch()

    @property
    def subscribers(self) -> int:
        """How many others listen."""
        return max(int(self._publisher.get_subscription_count()) - (self._echo is not None), 0)

    def publish(self, message: PointCloud2) -> None:
        """Send a cloud, or raise `FrameError` if something else publishes here too."""
        self.check()
        self._sent.append((message.header.stamp.sec, message.header.stamp.nanosec))
        self._publisher.publish(message)

    def check(self) -> None:
        """Raise `FrameError` if something else publishes here too."""
        if time.monotonic() - self._watched > _WATCH_PERIOD:
            self._watch()
        if self._contested:
            raise FrameError(
                f"A second publisher is on {self.topic}, so this one has stopped. End the other launch, "
                "`run` or bag player, or give each radar a namespace of its own."
            )

    def _watch(self) -> None:
        self._watched = time.monotonic()
        shared = self._node.count_publishers(self.topic) > 1
        if shared and self._echo is None:
            self._sent = deque(list(self._sent)[-OUTPUT_QOS.depth :], _REMEMBERED)  # Older ones cannot echo.
            self._echo = self._node.create_subscription(
                PointCloud2, self.topic, self._hear, _ECHO_QOS, raw=True
            )
        elif not shared and self._echo is not None:
            self._node.destroy_subscription(self._echo)
            self._echo, self._contested = None, False

    def _hear(self, serialised: bytes) -> None:
        try:
            self._sent.remove(_STAMP.unpack_from(serialised))
        except ValueError:
            self._contested = True

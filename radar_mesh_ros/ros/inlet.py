"""A cloud subscription that matches any publisher, and under overload gets only the newest frame."""

import math
import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from sensor_msgs.msg import PointCloud2

from ..core.errors import SettingError
from .health import Health
from .wire import message_type, steady_timer

_SCAN = "radar_msgs/msg/RadarScan"
_MATCH_PERIOD = 1.0
_ALTERNATION = 1.0
"""Sequence numbers that go back twice within this many seconds are from two publishers, not a restart."""


class Inlet:
    """Reliable while every publisher is, because best effort loses clouds over half a megabyte."""

    def __init__(
        self, node: Node, topic: str, handle: Callable[[Any], None], health: Health, scans: bool = False
    ) -> None:
        """With `scans`, the topic may carry radar_msgs/RadarScan instead of PointCloud2."""
        self._node, self._topic, self._handle, self._health = node, topic, handle, health
        self._scans = scans
        self._sequence = 0
        self._went_back = (-math.inf, -math.inf)
        self.publishers: list[Any] = []
        """Their `TopicEndpointInfo`, at most a second old."""
        self._subscribe(PointCloud2, ReliabilityPolicy.RELIABLE)
        self._timer = steady_timer(node, _MATCH_PERIOD, self._match_publishers)

    @property
    def topic(self) -> str:
        """The resolved name."""
        return str(self._subscription.topic_name)

    def _subscribe(self, kind: Any, reliability: ReliabilityPolicy) -> None:
        # Humble's callbacks are given no sequence numbers.
        callback: Any = self._count_and_handle if hasattr(Subscription, "CallbackType") else self._handle
        self._subscription: Subscription = self._node.create_subscription(
            kind, self._topic, callback, QoSProfile(depth=1, reliability=reliability)
        )

    def _count_and_handle(self, message: Any, info: dict[str, Any]) -> None:
        sequence, last = info.get("publication_sequence_number") or 0, self._sequence
        self._sequence = sequence
        if last and sequence <= last:
            self._went_back = (self._went_back[1], time.monotonic())
        elif last and len(self.publishers) <= 1:  # In the first second, none is listed yet.
            self._health.skipped += sequence - last - 1
        if time.monotonic() - self._went_back[0] < _ALTERNATION:
            self._health.fail(
                f"A second publisher is on {self.topic}, and their frames alternate. End one, or give each "
                "radar a topic and a namespace of its own."
            )
        else:
            self._handle(message)

    def _match_publishers(self) -> None:
        self.publishers = self._node.get_publishers_info_by_topic(self.topic)
        if not self.publishers:
            return
        offers = [each.qos_profile.reliability for each in self.publishers]
        best_effort = ReliabilityPolicy.BEST_EFFORT
        reliability = best_effort if best_effort in offers else ReliabilityPolicy.RELIABLE
        kind = PointCloud2
        if self._scans and all(each.topic_type == _SCAN for each in self.publishers):
            try:
                kind = message_type("radar_msgs", "RadarScan", f"Reading {self.topic}")
            except SettingError as error:
                self._health.fault = str(error)
        if (kind, reliability) != (self._subscription.msg_type, self._subscription.qos_profile.reliability):
            self._node.get_logger().info(
                f"Matching the publishers of {self.topic}: now {kind.__name__}, {reliability.name.lower()}."
            )
            self._node.destroy_subscription(self._subscription)
            self._subscribe(kind, reliability)

    def close(self) -> None:
        """Stop receiving."""
        self._node.destroy_timer(self._timer)
        self._node.destroy_subscription(self._subscription)

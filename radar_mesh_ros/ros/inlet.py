"""A cloud subscription that matches any publisher, and under overload gets only the newest frame."""

from collections.abc import Callable
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from sensor_msgs.msg import PointCloud2

from .health import Health


class Inlet:
    """Reliable while every publisher is, because best effort loses clouds over half a megabyte."""

    def __init__(self, node: Node, topic: str, handle: Callable[[PointCloud2], None], health: Health) -> None:
        self._node, self._topic, self._handle, self._health = node, topic, handle, health
        self._sequence = 0
        self._publishers = 0
        self._subscribe(ReliabilityPolicy.RELIABLE)
        self._timer = node.create_timer(
            0.25, self._match_publishers, clock=Clock(clock_type=ClockType.STEADY_TIME)
        )

    @property
    def topic(self) -> str:
        """The resolved name."""
        return str(self._subscription.topic_name)

    def _subscribe(self, reliability: ReliabilityPolicy) -> None:
        # Humble's callbacks are given no sequence numbers.
        callback: Any = self._count_and_handle if hasattr(Subscription, "CallbackType") else self._handle
        self._subscription: Subscription = self._node.create_subscription(
            PointCloud2, self._topic, callback, QoSProfile(depth=1, reliability=reliability)
        )

    def _count_and_handle(self, message: PointCloud2, info: dict[str, Any]) -> None:
        sequence = info.get("publication_sequence_number") or 0
        if self._sequence and self._publishers == 1:
            self._health.skipped += max(sequence - self._sequence - 1, 0)
        self._sequence = sequence
        self._handle(message)

    def _match_publishers(self) -> None:
        offers = [
            publisher.qos_profile.reliability
            for publisher in self._node.get_publishers_info_by_topic(self.topic)
        ]
        self._publishers = len(offers)
        wanted = (
            ReliabilityPolicy.BEST_EFFORT
            if ReliabilityPolicy.BEST_EFFORT in offers
            else ReliabilityPolicy.RELIABLE
        )
        if offers and wanted != self._subscription.qos_profile.reliability:
            self._node.get_logger().info(
                f"Matching the publishers of {self.topic}: now {wanted.name.lower()}."
            )
            self._node.destroy_subscription(self._subscription)
            self._subscribe(wanted)

    def close(self) -> None:
        """Stop receiving."""
        self._node.destroy_timer(self._timer)
        self._node.destroy_subscription(self._subscription)

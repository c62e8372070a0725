"""Passing velocity commands on, as the type that the robot uses."""

from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.node import Node

from .wire import steady_timer

_INPUT = "cmd_vel_in"
_OUTPUT = "cmd_vel"
_TYPES = {"geometry_msgs/msg/Twist": Twist, "geometry_msgs/msg/TwistStamped": TwistStamped}
_GRAPH_PERIOD = 0.25
"""[s]."""


class VelocityRelay:
    """From `cmd_vel_in` to `cmd_vel`, both of the type that the commands' publisher has.

    That is `Twist` with Nav2 up to Jazzy, and `TwistStamped` with Kilted's and with MoveIt Servo. While
    nothing publishes commands, the type is that of the base's subscription, so that it can still be stopped.

    Args:
        node: Whose topics these are.
        change: Edits each command in place.
    """

    def __init__(self, node: Node, change: Callable[[Twist], None]) -> None:
        self._node, self._change = node, change
        self._frame_id = ""
        self.suspicion = ""
        """What may be wrong with the topics, in words; usually empty."""
        self._open(Twist)
        self._timer = steady_timer(node, _GRAPH_PERIOD, self._follow_graph)

    def _open(self, kind: Any) -> None:
        self._kind = kind
        self._publisher = self._node.create_publisher(kind, _OUTPUT, 1)
        self._subscription = self._node.create_subscription(kind, _INPUT, self._pass_on, 1)

    def _shut(self) -> None:
        self._node.destroy_subscription(self._subscription)
        self._node.destroy_publisher(self._publisher)

    def _follow_graph(self) -> None:
        node, output = self._node, self._publisher.topic_name
        senders = node.get_publishers_info_by_topic(self._subscription.topic_name)
        receivers = node.get_subscriptions_info_by_topic(output)
        kinds = [_TYPES[each.topic_type] for each in senders or receivers if each.topic_type in _TYPES]
        if kinds and self._kind not in kinds:
            self._shut()
            self._open(kinds[0])
        others = {each.node_name for each in node.get_publishers_info_by_topic(output)} - {node.get_name()}
        if others:
            self.suspicion = (
                f"{', '.join(sorted(others))} publishes on {output} too, and so drives the robot past the "
                f"limiter. Remap it to {self._subscription.topic_name}."
            )
        elif receivers and self._kind not in [_TYPES.get(each.topic_type) for each in receivers]:
            self.suspicion = (
                f"The commands are {self._kind.__name__}, but {receivers[0].node_name} expects "
                f"{receivers[0].topic_type} on {output}. Give both one type (Nav2: enable_stamped_cmd_vel)."
            )
        else:
            self.suspicion = ""

    def _pass_on(self, command: Any) -> None:
        if isinstance(command, TwistStamped):
            self._frame_id = command.header.frame_id
        self._change(getattr(command, "twist", command))
        self._publisher.publish(command)

    def stop(self) -> None:
        """Command a standstill."""
        command = self._kind()
        if self._kind is TwistStamped:
            command.header.stamp, command.header.frame_id = (
                self._node.get_clock().now().to_msg(),
                self._frame_id,
            )
        self._publisher.publish(command)

    def close(self) -> None:
        """Stop relaying."""
        self._node.destroy_timer(self._timer)
        self._shut()

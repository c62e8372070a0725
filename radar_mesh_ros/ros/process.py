"""Running nodes until Ctrl-C or SIGTERM."""

import os
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from .base import RadarNode


class Process:
    """An executor that a signal stops between callbacks, so that nothing is torn down while in use."""

    def __init__(self, stack: ExitStack) -> None:
        self.at_exit = stack.callback
        self.executor = SingleThreadedExecutor()
        self.running = True
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._stop)

    def _stop(self, *_: object) -> None:
        self.running = False

    def add(self, node: Any) -> None:
        """Spin a node, starting it if it is one of ours."""
        self.at_exit(node.destroy_node)
        self.executor.add_node(node)
        if isinstance(node, RadarNode):
            self.at_exit(node.on_deactivate, None)
            node.start()

    def spin(self, until: Callable[[], bool] = lambda: False) -> None:
        """Run callbacks until a signal comes or `until` holds."""
        while self.running and not until():
            self.executor.spin_once(0.25)


@contextmanager
def ros_process(arguments: Sequence[str] | None = None) -> Iterator[Process]:
    """Start ROS with command-line `arguments`, and shut it down in order afterwards."""
    with ExitStack() as stack:
        rclpy.init(
            args=None if arguments is None else list(arguments),
            signal_handler_options=SignalHandlerOptions.NO,
        )
        stack.callback(rclpy.try_shutdown)
        yield Process(stack)


def run_node(make: Callable[[], Any]) -> None:
    """The body of a node's executable."""
    with ros_process() as process:
        process.add(make())
        process.spin()


def isolate() -> None:
    """Keep this process and its children on this machine and out of the user's ROS domain."""
    domains = [domain for domain in range(60, 100) if str(domain) != os.environ.get("ROS_DOMAIN_ID")]
    os.environ["ROS_DOMAIN_ID"] = str(domains[os.getpid() % len(domains)])
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
        os.environ.pop(name, None)

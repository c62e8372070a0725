"""Running nodes until Ctrl-C or SIGTERM."""

import ctypes
import os
import platform
import re
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from ..core.errors import SettingError
from .base import RadarNode
from .children import PARENT_VARIABLE

_WAKE_PERIOD = 0.25
_IDLE_WAKE_PERIOD = 1.0
"""Each wake costs a millisecond, as rclpy rebuilds its wait set."""
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_LARGEST_CLOUD = 20 * 2**20
"""[bytes]."""


class Process:
    """An executor that a signal stops between callbacks, so that nothing is torn down while in use."""

    def __init__(self, stack: ExitStack) -> None:
        self.at_exit = stack.callback
        self.executor = SingleThreadedExecutor()
        self._parent = os.environ.get(PARENT_VARIABLE)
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

    def spin(self, until: Callable[[], bool] | None = None) -> None:
        """Run callbacks until a signal comes, `until` holds, or the command that started this one is gone."""
        while self.running and not (until and until()):
            self.executor.spin_once(_WAKE_PERIOD if until else _IDLE_WAKE_PERIOD)
            if self._parent and self._parent != str(os.getppid()):
                self.running = False


def _keep_large_buffers() -> None:
    """Make glibc reuse freed memory: most of the time to receive a dense tensor goes on page faults."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, _LARGEST_CLOUD)
        mallopt(_M_TRIM_THRESHOLD, 2 * _LARGEST_CLOUD)


@contextmanager
def ros_process(arguments: Sequence[str] | None = None) -> Iterator[Process]:
    """Start ROS with command-line `arguments`, and shut it down in order afterwards."""
    _keep_large_buffers()
    with ExitStack() as stack:
        try:
            rclpy.init(
                args=None if arguments is None else list(arguments),
                signal_handler_options=SignalHandlerOptions.NO,
            )
        except RuntimeError as error:
            cause = re.sub(r",? at \S+:\d+", "", " ".join(str(error).split()))
            raise SettingError(
                f"ROS refused its arguments: {cause}. A parameter file must exist, be indented with spaces "
                "as config/pipeline.yaml is, and not mix 1 and 1.5 in a list."
            ) from error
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

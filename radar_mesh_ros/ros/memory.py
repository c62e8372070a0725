"""Each stage keeps a copy of who the other knows of, so that either can restart and forget nobody."""

import math
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any

from sensor_msgs.msg import PointCloud2

from ..core.errors import FrameError
from .base import RadarNode
from .wire import LATCHED_QOS, steady_timer

_SAVE_PERIOD = 0.25
_DISCOVERY = 2.0
"""If the other stage has not been discovered after this many seconds, it is taken not to run."""
_MOST_WAIT = 10.0


class Memory:
    """A stage saves a cloud, and the other holds it on a latched topic.

    The topics' names start with an underscore, which hides them from `ros2 bag record --all`.
    """

    def __init__(self, node: RadarNode[Any], own: str, other: str) -> None:
        self._node, self._kept = node, f"_memory/{own}/kept"
        self._saves = node.create_publisher(PointCloud2, f"_memory/{own}/saved", LATCHED_QOS)
        keeper = node.create_publisher(PointCloud2, f"_memory/{other}/kept", LATCHED_QOS)
        keeper.publish(PointCloud2())  # So that the other need not wait to learn that nothing is kept.
        node.create_subscription(PointCloud2, f"_memory/{other}/saved", keeper.publish, LATCHED_QOS, raw=True)
        self._saved: tuple[Hashable, float] = (None, -math.inf)

    def recall(self, restore: Callable[[PointCloud2], None], proceed: Callable[[], None]) -> None:
        """Call `restore` with what the other stage has kept, if anything, and then `proceed`."""
        node, started, waiting = self._node, time.monotonic(), True

        def finish(message: PointCloud2 | None = None) -> None:
            nonlocal waiting
            if not waiting:
                return
            waiting = False
            timer.cancel()
            if message is not None and message.width:
                with suppress(FrameError):
                    restore(message)
            proceed()

        def give_up() -> None:
            patience = _MOST_WAIT if node.count_publishers(subscription.topic_name) else _DISCOVERY
            if time.monotonic() - started > patience:
                finish()

        subscription = node.create_subscription(
            PointCloud2, self._kept, lambda kept: finish(kept), LATCHED_QOS
        )
        timer = steady_timer(node, _SAVE_PERIOD, give_up)
        node.while_active.callback(node.destroy_subscription, subscription)
        node.while_active.callback(node.destroy_timer, timer)

    def save(self, gist: Hashable, make: Callable[[], PointCloud2]) -> None:
        """Save what `make` gives: when the `gist` changes, and now and then while that is not empty."""
        last, when = self._saved
        if gist != last or (gist and time.monotonic() - when > _SAVE_PERIOD):
            self._saved = gist, time.monotonic()
            self._saves.publish(make())

"""Listening to TF. Only tf2_msgs is needed, so this works beside tf2_ros and without it."""

import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from ..core.errors import FrameError
from ..io.transforms import TF_STATIC_TOPIC, TF_TOPIC, TransformBuffer, TransformPendingError
from .wire import message_type

_MOVING_QOS = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
"""Matches every broadcaster. A lost transform is bridged by its neighbours."""
_STATIC_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_MOST_WAITING = 30


class TfListener(TransformBuffer):
    """A buffer that a node's executor keeps filled."""

    def __init__(self, node: Node, on_change: Callable[[], None] = lambda: None) -> None:
        super().__init__()
        kind = message_type("tf2_msgs", "TFMessage", "Reading TF")
        self._node, self._on_change = node, on_change
        self._subscriptions = [
            node.create_subscription(kind, TF_TOPIC, partial(self._receive, False), _MOVING_QOS),
            node.create_subscription(kind, TF_STATIC_TOPIC, partial(self._receive, True), _STATIC_QOS),
        ]

    def _receive(self, static: bool, message: Any) -> None:
        self.add(message, static)
        self._on_change()

    def close(self) -> None:
        """Stop listening."""
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)


class WaitingRoom:
    """Work that needs transforms, kept in order until they come: TF often trails a frame of the same time.

    A job looks its transforms up before it changes anything, and is tried again while they are pending.
    """

    def __init__(self, patience: float, fail: Callable[[str], None]) -> None:
        """`fail` is told why a job raised `FrameError`, or still lacked its TF after `patience` [s]."""
        self._patience, self._fail = patience, fail
        self._jobs: deque[tuple[float, Callable[[], None]]] = deque(maxlen=_MOST_WAITING)

    def submit(self, job: Callable[[], None]) -> None:
        """Do a job now if it can be done, and otherwise in a later `retry`."""
        self._jobs.append((time.monotonic() + self._patience, job))
        self.retry()

    def retry(self) -> None:
        """Do the jobs whose transforms have come. Call it whenever some do."""
        while self._jobs:
            deadline, job = self._jobs[0]
            try:
                job()
            except FrameError as error:
                waiting = time.monotonic() < deadline and len(self._jobs) < _MOST_WAITING
                if waiting and isinstance(error, TransformPendingError):
                    return
                self._fail(str(error))
            self._jobs.popleft()

"""Where a bag says that its sensor was at each frame: by its TF, or by the poses that `convert` wrote."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ...core.errors import FrameError
from ...core.frames import Frame
from ...core.pose import Pose
from ..messages.clouds import stamp_ns
from ..messages.mount import read_pose
from ..transforms import TF_STATIC_TOPIC, TF_TOPIC, TransformBuffer, TransformPendingError
from .bag_files import POSE, TRANSFORMS, Bag
from .salvage import Message

_LATE_NS = 10**9
"""How long after a cloud its transforms or its pose may have been recorded."""
_MAX_AGE = 0.25
"""Where TF ends, its last transform serves for this long [s]."""
_DISCOVERY_NS = 3 * 10**9
"""A recorder may meet TF this much later than the radar."""


class _Ahead:
    """Messages that are taken up to a time."""

    def __init__(self, messages: Iterator[Message]) -> None:
        self._messages = messages
        self._next = next(messages, None)

    def until(self, time_ns: int) -> Iterator[Message]:
        while (message := self._next) and message.time_ns <= time_ns:
            self._next = next(self._messages, None)
            yield message


@dataclass(frozen=True)
class World:
    """A TF frame whose z is up, and the z of the floor in it [m]."""

    frame: str
    floor_height: float = 0.0


def tf_topics(bag: Bag, radar_topic: str) -> set[tuple[str, str]]:
    """The global ones, and those of the radar's namespaces, where each robot has a TF tree of its own."""
    found = set()
    for topic, kind in bag.topics:
        namespace, _, name = f"/{topic.lstrip('/')}".rpartition("/")
        is_ours = f"/{radar_topic.lstrip('/')}".startswith(f"{namespace}/")
        if kind == TRANSFORMS and f"/{name}" in (TF_TOPIC, TF_STATIC_TOPIC) and is_ours:
            found.add((topic, kind))
    return found


class TfPoses:
    """Gives a bag's frames, in order, their poses from its TF."""

    def __init__(self, bag: Bag, topics: set[tuple[str, str]], world: World) -> None:
        self._bag, self._world, self._buffer = bag, world, TransformBuffer()
        self._messages = _Ahead(bag.merged(topics))
        self._begun = False
        self._left_out = 0
        # Static transforms hold from the start, however late they were recorded. The first of each does.
        for message in reversed([*bag.merged({each for each in topics if self._is_static(each[0])})]):
            self._buffer.add(bag.decode(message), static=True)

    @staticmethod
    def _is_static(topic: str) -> bool:
        return f"/{topic}".endswith(TF_STATIC_TOPIC)

    def __call__(self, frame: Frame, time_ns: int) -> Frame | None:
        """The frame that was recorded at `time_ns`, with its pose; None if TF has not begun yet."""
        self._read_until(time_ns + _LATE_NS)
        try:
            pose = self._pose(frame.frame_id, frame.stamp_ns, _MAX_AGE)
        except TransformPendingError:
            if self._begun:
                raise
            self._read_until(time_ns + _DISCOVERY_NS + _LATE_NS)
            self._pose(
                frame.frame_id, frame.stamp_ns + _DISCOVERY_NS, _DISCOVERY_NS / 1e9
            )  # or it never will
            self._left_out += 1
            return None
        if self._left_out and not self._begun:
            logging.getLogger(__name__).warning(
                "%s: left out the %d frames from before its TF begins.", self._bag.path, self._left_out
            )
        self._begun = True
        return replace(frame, pose=pose)

    def _read_until(self, time_ns: int) -> None:
        for message in self._messages.until(time_ns):
            self._buffer.add(self._bag.decode(message), self._is_static(message.topic))

    def _pose(self, sensor: str, stamp_ns: int, max_age: float) -> Pose:
        return self._buffer.pose(self._world.frame, sensor, stamp_ns, self._world.floor_height, max_age)


class RecordedPoses:
    """Gives a bag's frames, in order, the poses that have their stamps."""

    def __init__(self, bag: Bag, topic: str) -> None:
        self._bag, self._topic = bag, topic
        self._messages = _Ahead(bag.messages(topic, POSE))
        self._poses: dict[int, Pose] = {}

    def __call__(self, frame: Frame, time_ns: int) -> Frame:
        """The frame that was recorded at `time_ns`, with its pose."""
        messages = self._messages.until(time_ns + _LATE_NS)
        while frame.stamp_ns not in self._poses and (message := next(messages, None)):
            decoded = self._bag.decode(message)
            self._poses[stamp_ns(decoded)] = read_pose(decoded)
        if (pose := self._poses.pop(frame.stamp_ns, None)) is None:
            raise FrameError(f"{self._topic} has no pose with the frame's stamp. Check the recording.")
        return replace(frame, pose=pose)

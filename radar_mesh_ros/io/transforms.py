"""A TF tree without ROS: it serves the nodes, and a bag's own `/tf`."""

import bisect
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..core.arrays import Floats
from ..core.errors import FrameError
from ..core.pose import Pose
from .messages.clouds import stamp_ns

TF_TOPIC = "/tf"
TF_STATIC_TOPIC = "/tf_static"
MAX_GAP = 1.0
"""A frame that moves is not interpolated between transforms further apart than this [s]."""
_HISTORY_NS = 10 * 10**9
_RESTART_NS = 2 * 10**9
"""A transform this much older than its frame's newest starts a new run, as when a bag loops."""
_UNIT = 0.01
"""Largest error in a quaternion's squared norm that passes as rounding, as in tf2."""

Rigid = tuple[float, ...]
"""A translation x y z [m], then a unit quaternion x y z w. Plain floats are faster than arrays this small."""
_IDENTITY: Rigid = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)


class TransformError(FrameError):
    """TF cannot say where a frame was."""


class TransformPendingError(TransformError):
    """It cannot yet: a transform that is still on its way may."""


def _compose(outer: Rigid, inner: Rigid) -> Rigid:
    """The transform that applies `inner`, and then `outer`."""
    x, y, z, i, j, k, w = outer
    px, py, pz, qi, qj, qk, qw = inner
    cx, cy, cz = 2 * (j * pz - k * py), 2 * (k * px - i * pz), 2 * (i * py - j * px)
    return (
        x + px + w * cx + j * cz - k * cy,
        y + py + w * cy + k * cx - i * cz,
        z + pz + w * cz + i * cy - j * cx,
        w * qi + i * qw + j * qk - k * qj,
        w * qj - i * qk + j * qw + k * qi,
        w * qk + i * qj - j * qi + k * qw,
        w * qw - i * qi - j * qj - k * qk,
    )


def _inverse(rigid: Rigid) -> Rigid:
    x, y, z, i, j, k, w = rigid
    return _compose((0.0, 0.0, 0.0, -i, -j, -k, w), (-x, -y, -z, 0.0, 0.0, 0.0, 1.0))


def _between(start: Rigid, end: Rigid, share: float) -> Rigid:
    """Along the straight line, and the shortest arc at a steady rate."""
    cosine = sum(a * b for a, b in zip(start[3:], end[3:], strict=True))
    angle = math.acos(min(abs(cosine), 1.0)) + 1e-9
    before = math.sin((1 - share) * angle) / math.sin(angle)
    after = math.copysign(1, cosine) * math.sin(share * angle) / math.sin(angle)
    return (
        *(a + share * (b - a) for a, b in zip(start[:3], end[:3], strict=True)),
        *(before * a + after * b for a, b in zip(start[3:], end[3:], strict=True)),
    )


def _matrix(rigid: Rigid) -> Floats:
    x, y, z, i, j, k, w = rigid
    return np.array(
        [
            [1 - 2 * (j * j + k * k), 2 * (i * j - k * w), 2 * (i * k + j * w), x],
            [2 * (i * j + k * w), 1 - 2 * (i * i + k * k), 2 * (j * k - i * w), y],
            [2 * (i * k - j * w), 2 * (j * k + i * w), 1 - 2 * (i * i + j * j), z],
            [0.0, 0.0, 0.0, 1.0],
        ]
    )


def _read_rigid(position: Any, turn: Any) -> Rigid | None:
    """From a Vector3 or a Point, and a Quaternion; None unless they are finite and a rotation."""
    square = turn.x * turn.x + turn.y * turn.y + turn.z * turn.z + turn.w * turn.w
    if not (abs(square - 1) <= _UNIT and math.isfinite(position.x + position.y + position.z)):
        return None
    norm = math.sqrt(square)
    return position.x, position.y, position.z, turn.x / norm, turn.y / norm, turn.z / norm, turn.w / norm


def pose_matrix(pose: Any) -> Floats:
    """A geometry_msgs/Pose as a (4, 4) transform."""
    if (rigid := _read_rigid(pose.position, pose.orientation)) is None:
        raise TransformError("The pose is not finite, or its quaternion is not of unit length.")
    return _matrix(rigid)


@dataclass
class _Link:
    """Where a frame has been in its parent."""

    child: str
    parent: str
    static: bool
    stamps_ns: list[int] = field(default_factory=list)
    transforms: list[Rigid | None] = field(default_factory=list)

    def add(self, stamp: int, transform: Rigid | None) -> None:
        if self.stamps_ns and (self.static or stamp < self.stamps_ns[-1] - _RESTART_NS):
            self.stamps_ns, self.transforms = [], []
        index = bisect.bisect_right(self.stamps_ns, stamp)
        self.stamps_ns.insert(index, stamp)
        self.transforms.insert(index, transform)
        if self.stamps_ns[0] < stamp - _HISTORY_NS:
            del self.stamps_ns[0], self.transforms[0]

    def _sound(self, index: int) -> Rigid:
        if (transform := self.transforms[index]) is None:
            raise TransformError(
                f"TF from {self.parent} to {self.child} is not finite, or its quaternion is not of unit "
                "length. Fix what publishes it."
            )
        return transform

    def at(self, stamp: int, max_age: float) -> Rigid:
        if self.static:
            return self._sound(0)
        stamps = self.stamps_ns
        if stamp >= stamps[-1]:
            if (age := (stamp - stamps[-1]) / 1e9) > max_age:
                raise TransformPendingError(
                    f"TF from {self.parent} to {self.child} is stale: it ends {age:.2f} s too early. Check "
                    "what publishes it, and that both use one clock (use_sim_time)."
                )
            return self._sound(-1)
        after = bisect.bisect_right(stamps, stamp)
        if not after:
            raise TransformPendingError(
                f"TF from {self.parent} to {self.child} begins {(stamps[0] - stamp) / 1e9:.2f} s too late. "
                "If this lasts, check that both use one clock (use_sim_time)."
            )
        start, earlier = self._sound(after - 1), stamps[after - 1]
        if stamp == earlier or start == (end := self._sound(after)):
            return start
        if (gap := (stamps[after] - earlier) / 1e9) > MAX_GAP:
            raise TransformError(
                f"TF from {self.parent} to {self.child} has a gap of {gap:.1f} s, in which it moved; the "
                f"limit is {MAX_GAP:g} s. Check what publishes it."
            )
        return _between(start, end, (stamp - earlier) / 1e9 / gap)


class TransformBuffer:
    """The last ten seconds of a TF tree."""

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}

    def add(self, message: Any, static: bool = False) -> None:
        """Take in a tf2_msgs/TFMessage, from rclpy or from rosbags."""
        for each in message.transforms:
            child, parent = each.child_frame_id.lstrip("/"), each.header.frame_id.lstrip("/")
            if not child or not parent or child == parent:
                continue
            stamp, link = stamp_ns(each), self._links.get(child)
            if link is None and not static:
                self._forget_before(stamp - _HISTORY_NS)
            if link is None or (link.parent, link.static) != (parent, static):
                link = self._links[child] = _Link(child, parent, static)
            link.add(stamp, _read_rigid(each.transform.translation, each.transform.rotation))

    def _forget_before(self, stamp: int) -> None:
        """Drop frames that are no longer published, such as those of people who have left."""
        self._links = {
            child: link for child, link in self._links.items() if link.static or link.stamps_ns[-1] >= stamp
        }

    def _ancestry(self, frame: str) -> list[str]:
        """A frame, its parent, and so on to the root."""
        frames = [frame]
        while link := self._links.get(frames[-1]):
            if link.parent in frames:
                raise TransformError(f"TF has a loop: {' < '.join([*frames, link.parent])}. Remove one link.")
            frames.append(link.parent)
        return frames

    def lookup(self, target: str, source: str, stamp_ns: int, max_age: float = 0.0) -> Floats:
        """(4, 4) from the `source` frame to the `target` frame at a time.

        Args:
            target: The frame that positions are wanted in.
            source: The frame that they are given in.
            stamp_ns: Transforms on either side of it are interpolated.
            max_age: For this long after a moving frame's newest transform, that one is used [s].

        Raises:
            TransformError: The frames are not connected, or a transform between them is stale.
        """
        paths = [self._ancestry(frame.lstrip("/")) for frame in (target, source)]
        if paths[0][-1] != paths[1][-1]:
            raise TransformPendingError(
                f"TF does not connect {source} to {target}: their trees end at {paths[1][-1]} and "
                f"{paths[0][-1]}. Publish the missing transform, or correct the frame's name."
            )
        shared = set(paths[0]) & set(paths[1])
        in_ancestor = [_IDENTITY, _IDENTITY]
        for side, path in enumerate(paths):
            for frame in path[: len(path) - len(shared)]:
                in_ancestor[side] = _compose(self._links[frame].at(stamp_ns, max_age), in_ancestor[side])
        return _matrix(_compose(_inverse(in_ancestor[0]), in_ancestor[1]))

    def pose(
        self, world_frame: str, sensor: str, stamp_ns: int, floor_height: float = 0.0, max_age: float = 0.0
    ) -> Pose:
        """The checked pose of the `sensor` frame, in a world whose floor is at z = `floor_height` [m]."""
        matrix = self.lookup(world_frame, sensor, stamp_ns, max_age)
        matrix[2, 3] -= floor_height
        return Pose.of(matrix)

"""What a check is shown, and how its findings become a verdict."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from ...core.arrays import Floats
from ...core.errors import UnsuitableInputError
from ...core.pose import Pose

DENSE = 30_000
"""A frame of more points than this is a whole tensor, mostly zero or noise."""
SAMPLE = 128
"""Most points in `Inspection.sample`."""
ABSURD = 1e7
"""A value beyond this is junk in any unit."""
_DENSE_STRIDE = 211
"""A prime, so that the voxels taken do not line up with a tensor's rows."""
_BRIGHT = 0.1
"""Share of the peak above which a whole tensor's voxel is an echo."""
_POSE_JITTER = 0.04
"""[m or rad]."""
_PATIENCE = 5
"""Frames in a row that must show a fault, once the input has been good."""


def echoes(points: Floats) -> Floats:
    """A frame's points; of a whole tensor, the bright ones among an even sample of its voxels."""
    if len(points) <= DENSE:
        return points
    intensities = points[::_DENSE_STRIDE, 3].copy()
    return points.take(_DENSE_STRIDE * (intensities > _BRIGHT * np.fmax.reduce(intensities)).nonzero()[0], 0)


def spread_sample(points: Floats, most: int) -> Floats:
    """At most `most` of the points, taken evenly, without those that have no place."""
    sample = points[:: len(points) // most + 1]
    placed = np.abs(sample[:, :3]) < ABSURD
    return sample if placed.all() else sample[placed.all(1)]


def moving(points: Floats) -> Floats:
    """Those of (point, 4 or 5) points that have a radial velocity."""
    return points.compress(np.abs(points[:, 4]) > 0, 0) if points.shape[1] == 5 else points[:0]


def is_at(pose: Pose, place: Pose) -> bool:
    """Whether a radar has stayed where it was, give or take its odometry's jitter."""
    if pose is place:
        return True
    shifts = pose.x - place.x, pose.y - place.y, pose.mount.height - place.mount.height
    return max(*map(abs, shifts), abs(math.remainder(pose.yaw - place.yaw, math.tau))) < _POSE_JITTER


@dataclass
class Inspection:
    """One frame that the checks look at. What several of them need is worked out once."""

    points: Floats
    """(point, 4 or 5) as in `Frame.points`."""
    pose: Pose
    now: float
    """Seconds of frames so far, without the pauses."""
    anyone_seen: bool
    """In the last frame that stage 1 was given."""
    at_rest: bool
    """Whether the pose has lately stayed the same."""

    @cached_property
    def echoes(self) -> Floats:
        """(point, 4 or 5) See `echoes`."""
        return echoes(self.points)

    @cached_property
    def sample(self) -> Floats:
        """(point, 4 or 5) some of the echoes, with finite positions."""
        return spread_sample(self.echoes, SAMPLE)

    @cached_property
    def ranges(self) -> Floats:
        """(point,) of the sample [m]."""
        xyz = self.sample[:, :3]
        return np.sqrt(np.einsum("ij,ij->i", xyz, xyz))


class Verdict:
    """What one check holds against the input. It stands until a frame shows otherwise."""

    def __init__(self) -> None:
        self.error: UnsuitableInputError | None = None
        """Why the radar is blind, if it is."""
        self.suspicion = ""
        self.trusted = False
        """Whether the input has ever plainly passed the check. Until then, a fault counts at once."""
        self.strikes = 0
        """Faults in a row. While there are any, every frame is inspected."""

    def acquit(self) -> None:
        """The frame is plainly good."""
        self.dismiss()
        self.trusted = True

    def dismiss(self) -> None:
        """Drop whatever is held against the input."""
        self.error, self.suspicion, self.strikes = None, "", 0

    def adjourn(self) -> None:
        """The frame shows nothing either way."""
        self.strikes = 0

    def accuse(self, error: UnsuitableInputError) -> None:
        """The frame shows a fault."""
        self.strikes += 1
        if self.strikes >= _PATIENCE or not self.trusted:
            self.error = error


class Check(Protocol):
    """Looks for one kind of fault."""

    verdict: Verdict

    def inspect(self, frame: Inspection) -> None:
        """Bring the verdict up to date."""

"""Walking along any route, with a stride cut from motion capture or from the scripted walk."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from ...core.arrays import Floats
from ...core.body.rotations import to_matrix, to_rotvec, yaw
from ...core.body.skeleton import JOINT, UPRIGHT
from .motion import RATE, Motion, mannequin, smoothed, sole_depth
from .scripted import walk

Place = Sequence[float] | Floats
"""x and y on the floor [m]."""

_LEGS = [JOINT[f"{side}_{name}"] for side in ("left", "right") for name in ("hip", "knee", "ankle", "foot")]
_STRIDE_FRAMES = (25, 50)
_STRIDE_METRES = (0.7, 1.8)
_MIN_SCISSOR = 0.3
"""Each thigh must get this far ahead of the other [about rad]."""
_MAX_VEER = 0.3
"""Between where a stride goes and where the hips face [rad]."""
_MAX_SEAM = 0.4
"""Between a joint's rotation at the two ends of a stride [rad]."""
_MAX_CROUCH = 0.12
"""Of the pelvis from its standing height [m]."""
_TURN_RATE = 2.6
"""Of someone turning on the spot [rad/s]."""
_SHARP_TURN = 1.7
"""People stop to turn by more than this [rad]."""
_TURN_RADIUS = 0.12
"""Turning moves the feet as walking round a circle of this radius does [m]."""
_EASING_FRAMES = 27
"""Starts, stops and corners are spread over this many frames."""


@dataclass(frozen=True)
class Gait:
    """One stride of both legs that can be looped, for a walker facing +x."""

    rotvecs: Floats
    """(phase, 22, 3) [rad], the root's from `UPRIGHT`. The last phase repeats the first."""
    sway: Floats
    """(phase, 3) the pelvis, from where it would be if it glided at standing height [m]."""
    length: float
    """[m]."""

    @property
    def speed(self) -> float:
        """At which it was walked [m/s]."""
        return self.length * RATE / (len(self.rotvecs) - 1)

    def along(self, path: Floats) -> Motion:
        """Walk a (frame, 3) path of x, y [m] and heading [rad]. Slower steps are shorter."""
        rates = np.gradient(path, axis=0) * RATE
        forward = rates[:, 0] * np.cos(path[:, 2]) + rates[:, 1] * np.sin(path[:, 2])
        effort = np.hypot(np.hypot(rates[:, 0], rates[:, 1]), _TURN_RADIUS * rates[:, 2])
        size = np.minimum((effort / self.speed) ** 0.6, 1.2).astype(np.float32)
        strides = np.cumsum(np.where(forward < -0.05, -effort, effort) / (self.length * size + 1e-6)) / RATE
        phase, share = np.divmod(strides % 1 * (len(self.rotvecs) - 1), 1)
        before, share = phase.astype(int) % (len(self.rotvecs) - 1), share.astype(np.float32)

        standing = self.rotvecs.mean(0)
        standing[_LEGS] *= 0.15
        swings = self.rotvecs - standing
        swung = swings[before] + np.diff(swings, axis=0)[before] * share[:, None, None]
        rel_rotmats = to_matrix(standing + swung * size[:, None, None])
        turns = yaw(path[:, 2])
        rel_rotmats[:, 0] = turns @ UPRIGHT @ rel_rotmats[:, 0]
        sway = (self.sway[before] + np.diff(self.sway, axis=0)[before] * share[:, None]) * size[:, None]
        pelvis = (turns @ sway[..., None])[..., 0]
        pelvis[:, :2] += path[:, :2]
        pelvis[:, 2] += standing_height()
        return Motion(rel_rotmats, pelvis)


@cache
def standing_height() -> float:
    """Of the mannequin's pelvis [m]."""
    return float(sole_depth(mannequin().rest)[0])


def _looped(stride: Motion) -> Gait | None:
    """A stride as a gait, if it is upright, straight and ends as it began."""
    travel = stride.pelvis[-1] - stride.pelvis[0]
    length, bearing = math.hypot(travel[0], travel[1]), math.atan2(travel[1], travel[0])
    left = stride.rel_rotmats[:, 0, :, 0].mean(0)
    if (
        not _STRIDE_METRES[0] < length < _STRIDE_METRES[1]
        or abs(math.remainder(math.atan2(-left[0], left[1]) - bearing, math.tau)) > _MAX_VEER
        or np.abs(stride.pelvis[:, 2] - standing_height()).max() > _MAX_CROUCH
    ):
        return None
    ahead = stride.turned(0, np.zeros(2), -bearing)
    ahead.rel_rotmats[:, 0] = UPRIGHT.T @ ahead.rel_rotmats[:, 0]
    rotvecs = to_rotvec(ahead.rel_rotmats)
    seam = rotvecs[-1] - rotvecs[0]
    if np.abs(seam).max() > _MAX_SEAM:
        return None
    ramp = np.linspace(-0.5, 0.5, len(stride), dtype=np.float32)[:, None]
    sway = ahead.pelvis - ramp * (ahead.pelvis[-1] - ahead.pelvis[0])
    sway -= (*sway[:, :2].mean(0), standing_height())
    return Gait(rotvecs - ramp[..., None] * seam, sway, length)


def gaits_in(clip: Motion) -> list[Gait]:
    """Every plain walking stride of a clip."""
    thighs = clip.rel_rotmats[:, [JOINT["left_hip"], JOINT["right_hip"]], 2, 1]
    scissor = thighs[:, 1] - thighs[:, 0]
    passings = np.flatnonzero((scissor[:-1] < 0) & (scissor[1:] >= 0))
    strides = [
        _looped(clip[start : end + 1])
        for start, end in pairwise(passings)
        if _STRIDE_FRAMES[0] <= end - start <= _STRIDE_FRAMES[1]
        and min(scissor[start:end].max(), -scissor[start:end].min()) > _MIN_SCISSOR
    ]
    return [gait for gait in strides if gait]


@cache
def scripted_gait() -> Gait:
    """For scenes without motion capture."""
    return gaits_in(walk(4))[0]


def route(start: Place, heading: float, places: Sequence[Place], speed: float, backwards: bool) -> Floats:
    """(frame, 3) x, y [m] and heading [rad] of someone who walks through places, from rest to rest."""
    x, y = start
    margin = _EASING_FRAMES / 2 / RATE
    keys = [(margin, x, y, heading)]
    for to_x, to_y in places:
        if not (distance := math.hypot(to_x - x, to_y - y)):
            continue
        turn = math.remainder(math.atan2(to_y - y, to_x - x) + math.pi * backwards - heading, math.tau)
        heading += turn
        pause = abs(turn) / _TURN_RATE if len(keys) == 1 or abs(turn) > _SHARP_TURN else 0
        keys += [(pause + 1e-3, x, y, heading), (distance / speed, to_x, to_y, heading)]
        x, y = to_x, to_y
    seconds, *columns = np.array(keys).T
    times = np.arange(0, seconds.sum() + margin + 1 / RATE, 1 / RATE)
    corners = np.stack([np.interp(times, seconds.cumsum(), column) for column in columns], 1)
    return smoothed(corners, _EASING_FRAMES)

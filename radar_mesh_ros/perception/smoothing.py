"""Steadying a track's estimates without making them late."""

import math

import numpy as np

from ..core.arrays import Floats, Records
from ..core.body.skeleton import BETAS, JOINTS
from ..core.pose import Pose
from .outputs import Estimate
from .placement import from_floor, to_floor

_SHAPE_FRAMES = 200
"""Shape and gender are averaged over a track, forgetting at this many frames."""
_CHANGE_OF_MIND = 0.4
"""Log odds by which the other gender must lead before the shape is read as theirs."""
_STEADYING_SECONDS = 0.07
_PELVIS_INERTIA = 0.6
"""The share of that steadying which the pelvis gets."""
_LEAST_LOGIT = 0.01
"""Keeps the gender on its side of even odds."""
_BRISK_TURN = 0.8
"""A joint that turns about this far in one frame is followed at once [rad]."""

MEMORY = np.dtype(
    [
        ("frames", "f4", (1,)),
        ("shape", "f4", (BETAS + 1,)),
        ("gender_sign", "f4", (1,)),
        ("rel_rotmats", "f4", (JOINTS, 3, 3)),
        ("pelvis", "f4", (2, 3)),
    ]
)
"""What is kept of one track; zeros at its start. `pelvis` is its last position and velocity."""


def carry_over(memory: np.void, before: Pose, after: Pose) -> None:
    """Move one track's record of type `MEMORY` from one pose's floor frame to another's."""
    root, pelvis = memory["rel_rotmats"][0], memory["pelvis"]
    cos, sin = math.cos(before.yaw - after.yaw), math.sin(before.yaw - after.yaw)
    (x, y, z), (along_x, along_y, up) = pelvis.tolist()
    root[:] = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]], np.float32) @ root
    velocity = cos * along_x - sin * along_y, sin * along_x + cos * along_y, up
    pelvis[:] = (*to_floor(after, from_floor(before, x, y)), z), velocity


def _steadied(new: Floats, old: Floats, inertia: Floats) -> Floats:
    """(person, 22, 3, 3) rotations, turned back from `new` by up to a (person, 1) share of the way to `old`.

    Starting from the new ones keeps rounding errors from piling up. Only small turns are damped, so
    Rodrigues' formula can take the axis from the skew part, which is far quicker than a general blend.
    """
    change = (new - old).reshape(-1, JOINTS, 9)
    chord = np.minimum(np.sqrt(np.einsum("pjk,pjk->pj", change, change) / 2 + 1e-12), _BRISK_TURN)
    angle = 2 * np.arcsin(chord / 2)
    back = (angle * (1 - chord / _BRISK_TURN) * inertia)[..., None, None]
    turn = new.swapaxes(2, 3) @ old
    cross = (turn - turn.swapaxes(2, 3)) / (2 * np.sin(angle))[..., None, None]
    steadied: Floats = new + new @ (np.sin(back) * cross + (1 - np.cos(back)) * (cross @ cross))
    return steadied


def smooth(estimate: Estimate[Floats], memory: Records, elapsed: Floats) -> Estimate[Floats]:
    """Damp small changes, which are mostly noise, and let large ones through.

    Args:
        estimate: (person, ...) the network's.
        memory: (person,) of type `MEMORY`, which is brought up to date.
        elapsed: (person, 1) seconds since each one's last estimate; 0 if that no longer counts.
    """
    frames, shape, sign, last_rotmats, last = (memory[name] for name in MEMORY.names or ())
    np.minimum(frames + 1, 2 * _SHAPE_FRAMES, out=frames)
    # Later frames weigh more: the first estimates of a track are its worst.
    shape += (np.concatenate([estimate.betas, estimate.gender_logit], 1) - shape) * (2 / (frames + 1))
    logit = shape[:, BETAS:]
    np.copysign(1, logit + _CHANGE_OF_MIND * sign, out=sign)

    inertia = np.exp(elapsed / -_STEADYING_SECONDS) * (elapsed > 0)
    last_rotmats[:] = rel_rotmats = _steadied(estimate.rel_rotmats, last_rotmats, inertia)
    expected = last[:, 0] + (last[:, 1] + estimate.velocity) * (elapsed / 2)
    pelvis = estimate.pelvis + (expected - estimate.pelvis) * (_PELVIS_INERTIA * inertia)
    last[:, 0], last[:, 1] = pelvis, estimate.velocity
    gender_logit = sign * np.maximum(sign * logit, _LEAST_LOGIT)
    return Estimate(
        rel_rotmats, pelvis, shape[:, :BETAS].copy(), gender_logit, estimate.velocity, estimate.log_radius
    )

"""Regions whose echoes are not people: a robot's own arm, a fan, a curtain."""

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Floats
from ..core.errors import FrameError

MAX_CAPSULES = 256
BLUR = 0.2
"""Least that is added to each capsule's radius, for the radar's blur [m]."""


def as_capsules(ignore: ArrayLike) -> Floats:
    """Check a user's capsules, and return them as float32 (capsule, 7): two ends and a radius [m]."""
    try:
        with np.errstate(over="ignore"):
            capsules = np.asarray(ignore, np.float32)
    except (TypeError, ValueError) as error:
        raise FrameError(f"ignore must be an (N, 7) array of numbers: {error}") from error
    if capsules.shape in ((0,), (7,)):
        capsules = capsules.reshape(-1, 7)
    if capsules.ndim != 2 or capsules.shape[1] != 7 or len(capsules) > MAX_CAPSULES:
        raise FrameError(
            f"ignore has shape {capsules.shape}. Give (N, 7), with N up to {MAX_CAPSULES}: each capsule's "
            "two ends and its radius, in metres in the sensor frame."
        )
    if not (np.isfinite(capsules).all() and (capsules[:, 6] >= 0).all()):
        raise FrameError("ignore has a value that is not finite, or a negative radius.")
    return capsules


def without(points: Floats, capsules: Floats) -> Floats:
    """The (point, 4 or 5) points that lie outside every capsule and its blur."""
    kept = np.ones(len(points), bool)
    with np.errstate(over="ignore", invalid="ignore"):
        for capsule in capsules:
            offsets, axis = points[:, :3] - capsule[:3], capsule[3:6] - capsule[:3]
            along = (offsets @ axis / max(axis @ axis, 1e-9)).clip(0, 1)
            kept &= np.linalg.norm(offsets - along[:, None] * axis, axis=1) > capsule[6] + BLUR
    return points[kept]

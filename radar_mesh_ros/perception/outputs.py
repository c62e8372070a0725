"""The layout of stage 2's output, shared by the networks, their losses and the recoverer."""

from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Generic

from ..core.body.skeleton import BETAS, JOINTS, Array

_ENDS = list(accumulate([0, JOINTS * 9, 3, BETAS, 1, 3, JOINTS]))
_PARTS = [slice(start, end) for start, end in pairwise(_ENDS)]


@dataclass(frozen=True)
class Estimate(Generic[Array]):
    """A body in the floor frame. Every field has the same leading axes."""

    rel_rotmats: Array
    """(..., 22, 3, 3)."""
    pelvis: Array
    """(..., 3) [m]."""
    betas: Array
    """(..., beta)."""
    gender_logit: Array
    """(..., 1)."""
    velocity: Array
    """(..., 3) of the pelvis [m/s]."""
    log_radius: Array
    """(..., 22) of each joint's 90% error radius [m], before calibration."""

    @classmethod
    def unpack(cls, flat: Array) -> "Estimate[Array]":
        """Split a network's (..., value) output, which holds the fields in order."""
        rotations, *rest = (flat[..., part] for part in _PARTS)
        return cls(rotations.reshape(*flat.shape[:-1], JOINTS, 3, 3), *rest)

"""Steadying a track's estimates without making them late."""

import math

import numpy as np

from ..arrays import Floats
from ..body.rotations import blend
from ..body.skeleton import BETAS
from .outputs import Estimate

_SHAPE_FRAMES = 200
"""Shape and gender are averaged over a track, forgetting at this many frames."""
_CHANGE_OF_MIND = 0.4
"""Log odds by which the other gender must lead before the mesh changes template."""
_STEADYING_SECONDS = 0.07
_BRISK_TURN = 0.8
"""A joint that turns about this far in one frame is followed at once [rad]."""


class Smoother:
    """Damps small changes, which are mostly noise, and lets large ones through."""

    def __init__(self) -> None:
        self._frames = 0
        self._shape: Floats = np.zeros(BETAS + 1, np.float32)
        self._gender_sign = 0.0
        self._last: Estimate[Floats] | None = None

    def __call__(self, estimate: Estimate[Floats], elapsed: float) -> Estimate[Floats]:
        """One person's next estimate, `elapsed` seconds after the last; 0 if that no longer counts."""
        self._frames = min(self._frames + 1, 2 * _SHAPE_FRAMES)
        shape = np.concatenate([estimate.betas, estimate.gender_logit])
        # Later frames weigh more: the first estimates of a track are its worst.
        self._shape = self._shape + (shape - self._shape) * np.float32(2 / (self._frames + 1))
        if not self._gender_sign or self._gender_sign * self._shape[BETAS] < -_CHANGE_OF_MIND:
            self._gender_sign = math.copysign(1, self._shape[BETAS])
        gender_logit = self._gender_sign * np.maximum(self._gender_sign * self._shape[BETAS:], 0.01)
        rel_rotmats, pelvis = estimate.rel_rotmats, estimate.pelvis
        if self._last and elapsed:
            share = 1 - math.exp(-elapsed / _STEADYING_SECONDS)
            change = (rel_rotmats - self._last.rel_rotmats).reshape(-1, 9)
            turns = np.sqrt((change * change).sum(1) / 2)
            # From the new rotation back towards the old, so that rounding errors do not pile up.
            rel_rotmats = blend(
                rel_rotmats, self._last.rel_rotmats, (1 - share) * np.maximum(1 - turns / _BRISK_TURN, 0)
            )
            expected = self._last.pelvis + (self._last.velocity + estimate.velocity) * (elapsed / 2)
            pelvis = expected + (pelvis - expected) * (0.4 + 0.6 * share)
        self._last = Estimate(
            rel_rotmats,
            pelvis,
            self._shape[:BETAS],
            gender_logit,
            estimate.velocity,
            estimate.log_radius,
        )
        return self._last

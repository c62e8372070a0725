"""Regions whose echoes are not people: a robot's own arm, a fan, a curtain."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Bools, Floats, Ints
from ..core.errors import FrameError
from .detection import Detection, Sweep

MAX_CAPSULES = 256
BLUR = 0.2
"""Least that is added to each capsule's radius, for the radar's blur [m]."""
_BLUR_ANGLE = 0.09
"""The blur grows with range, as a beam of this half width does [rad]."""
_WIDEST_BLUR = 0.35
"""Any more would hide a person who stands beside the capsule [m]."""
_SQUASH = 0.65
"""Distances along the sensor's z count for less, as elevation is what radars measure worst."""
_SQUASHING = np.array([[1], [1], [_SQUASH]], np.float32)
_FARTHEST = 1000.0
"""[m]."""
_MOST_PAIRS = 2**18
"""Of capsules and points that are measured at once."""
_POINTLIKE = 1e-9
"""Added to squared lengths, so that a capsule may be a ball [m^2]."""
_DOUBTFUL, _BELIEVABLE = 0.6, 0.95
"""The first probability keeps a person, but starts none. The second starts one, though not in one frame."""
_STRAY_REACH = 1.2
"""How far outside a capsule its stray points gather [m]."""
_FEWEST, _STRAY_SHARE = 3, 0.25
"""A person there has so many points, plus this share of those that were dropped."""
_BODY = 0.45
"""They lie this near the pelvis, along the floor [m]."""
_SAMPLE = 400
"""Points that are counted at most."""


def _checked(ignore: ArrayLike) -> Floats:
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
    if len(capsules) and not (np.abs(capsules).max() < _FARTHEST and capsules[:, 6].min() >= 0):
        raise FrameError(
            f"ignore has a negative radius, or a value that is not finite or over {_FARTHEST:g}. Give metres."
        )
    return capsules


class IgnoredRegions:
    """One frame's capsules, grown by the radar's blur.

    Args:
        capsules: As `Pipeline.step` takes them.
    """

    def __init__(self, capsules: ArrayLike) -> None:
        self._capsules: list[tuple[list[float], list[float], float]] = []
        """Each one's start, axis and radius [m], in the sensor frame with z squashed."""
        self._dropped = 0
        for *ends, radius in _checked(capsules).tolist():
            start, end = ends[:3], ends[3:]
            blur = _BLUR_ANGLE * max(math.hypot(*start), math.hypot(*end))
            start[2], end[2] = start[2] * _SQUASH, end[2] * _SQUASH
            axis = [last - first for first, last in zip(start, end, strict=True)]
            self._capsules.append((start, axis, radius + min(max(blur, BLUR), _WIDEST_BLUR)))

    def without(self, points: Floats) -> Floats:
        """The (point, 4 or 5) points that are clear of every capsule."""
        if not self._capsules:
            return points
        near = self._within_bounds(points)
        if not len(near):
            return points
        clear, block = np.ones(len(points), bool), _MOST_PAIRS // len(self._capsules)
        for start in range(0, len(near), block):
            indices = near[start : start + block]
            clear[indices] = self._clear(points.take(indices, 0)[:, :3].T * _SQUASHING)
        self._dropped = len(points) - int(np.count_nonzero(clear))
        return points.compress(clear, 0)

    def _within_bounds(self, points: Floats) -> Ints:
        """Which of the points are in the box around all the capsules."""
        near = np.ones(len(points), bool)
        for index, scale in enumerate((1, 1, _SQUASH)):
            ends = [
                (start[index] + step, radius)
                for start, axis, radius in self._capsules
                for step in (0, axis[index])
            ]
            values = points[:, index] * np.float32(scale)
            near &= values > min([end - radius for end, radius in ends])
            near &= values < max([end + radius for end, radius in ends])
        return near.nonzero()[0]

    def _clear(self, positions: Floats) -> Bools:
        """Whether each of (3, point) squashed positions is outside every capsule."""
        starts, axes, radii = (np.array(part, np.float32) for part in zip(*self._capsules, strict=True))
        lengths = (axes * axes).sum(1, keepdims=True) + np.float32(_POINTLIKE)
        along = axes @ positions - (axes * starts).sum(1, keepdims=True)
        shares = np.minimum(np.maximum(along / lengths, 0), 1)
        squares = (
            (positions * positions).sum(0) - 2 * starts @ positions - shares * (2 * along - shares * lengths)
        )
        clear: Bools = (squares > (radii * radii - (starts * starts).sum(1))[:, None]).all(0)
        return clear

    def discounted(self, detection: Detection, sweep: Sweep) -> Detection:
        """A detection in the sweep that `without` gave, made less probable if it may be the machine's.

        Some of a machine's points have wild angles, and land outside any blur. They are few beside those
        that were dropped, where a person's are not.
        """
        if detection.probability <= _DOUBTFUL:
            return detection
        centre = sweep.pose.to_sensor(np.array(detection.centre, np.float32))
        gap = self._gap(*centre.tolist())
        if gap > _STRAY_REACH:
            return detection
        most = _DOUBTFUL
        if gap > 0:
            sample = sweep.points[:: (stride := len(sweep.points) // _SAMPLE + 1), :3]
            with np.errstate(over="ignore", invalid="ignore"):
                offsets = (sample - centre) @ sweep.pose.mount.rotation[:2].T
                own = stride * np.count_nonzero(np.einsum("pi,pi->p", offsets, offsets) < _BODY**2)
            most = _BELIEVABLE if own >= _FEWEST + _STRAY_SHARE * self._dropped else _DOUBTFUL
        return replace(detection, probability=min(detection.probability, most))

    def _gap(self, x: float, y: float, z: float) -> float:
        """How far a place [m, sensor frame] is outside the nearest capsule; negative inside."""
        gap = math.inf
        for (x0, y0, z0), (dx, dy, dz), radius in self._capsules:
            ox, oy, oz = x - x0, y - y0, z * _SQUASH - z0
            share = (ox * dx + oy * dy + oz * dz) / (dx * dx + dy * dy + dz * dz + _POINTLIKE)
            share = min(max(share, 0), 1)
            gap = min(gap, math.hypot(ox - share * dx, oy - share * dy, oz - share * dz) - radius)
        return gap

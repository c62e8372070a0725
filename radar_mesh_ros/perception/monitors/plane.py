"""The plane that walkers' echoes sweep out, which is parallel to the floor."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats
from .walkers import GLIMPSE, Sighting

_BEAM_ERROR = math.radians(2), math.radians(15)
"""An antenna's pattern draws echoes towards its boresight, which tilts the plane: side and above."""
_STEEP = 0.48, 0.78
"""Sines of the angle down to the walkers, between which the view from the side becomes one from above."""
_ACROSS = 0.8
"""A walk whose direction has more than this along the sensor's y shows no pitch."""
_TRUNK, _BODY = 0.7, 1.2
"""Extents of the echoes between which the whole body comes into view [m]."""
_BROAD = 0.2
"""Least standard deviation of the walkers' places along a direction, to tell the slope along it [m]."""
_LEAST_SCATTER, _WILD = 0.05, 0.5
"""Bounds of a sighting's error in height, as the estimate's own error counts it [m]."""
_SHOULDERS = 0.45
"""From the middle of a trunk to the top of its echoes [m]."""
_VAGUE = math.radians(9)
_ALIKE = 3
"""So many glimpses in a row see the same part of the body, and count as one."""
_LEGS_ECHOES = 500
"""Fewer echoes do not show where the legs are."""


class Walk:
    """Sightings as arrays, in the sensor frame."""

    def __init__(self, sightings: Sequence[Sighting]) -> None:
        self.centres = np.array([each.centre for each in sightings])
        """(sighting, 3) [m]."""
        self.glimpses = len({round(each.time / GLIMPSE) for each in sightings})
        """How many of them do not overlap in time."""
        self.counts = np.array([len(each.echoes) for each in sightings])
        self.owners = np.repeat(np.arange(len(sightings)), self.counts)
        """(echo,) the sighting of each."""
        self.echoes = np.concatenate([each.echoes for each in sightings])
        """(echo, 4) as in `Sighting`."""

    def profiles(self, up: Floats) -> Floats:
        """(3, sighting) the bottom, the middle and the top of each one's echoes along `up` [m]."""
        spacing = 4 * self.owners  # keeps each sighting's echoes together in one sort
        ordered = np.sort(self.echoes[:, :3] @ up + spacing) - spacing
        ranks = np.outer((0.05, 0.5, 0.95), self.counts - 1).round().astype(int)
        profiles: Floats = ordered[np.cumsum(self.counts) - self.counts + ranks] + self.centres @ up
        return profiles

    def legs_below(self, up: Floats) -> float:
        """Positive if Doppler spreads more at the bottom than at the top, as swinging legs make it."""
        doppler = self.echoes[:, 3]
        if len(doppler) < _LEGS_ECHOES or not doppler.any():
            return 0.0
        spread = np.abs(doppler - (np.bincount(self.owners, doppler) / self.counts)[self.owners])
        spread -= spread.mean()
        heights = self.echoes[:, :3] @ up
        return -float(spread @ heights / (np.linalg.norm(spread) * np.linalg.norm(heights) + 1e-9))


@dataclass(frozen=True)
class Plane:
    """The one that a walk sweeps out, in the sensor frame."""

    normal: Floats
    """(3,)."""
    middle: Floats
    """(3,) of the walk [m]."""
    axes: Floats
    """(1 or 2, 3) the directions in it that the walk explored."""
    covariance: Floats
    """(axis, axis) of the slopes along them."""
    steepness: float
    """From 0 where the walkers are seen from the side, to 1 from above. Above 0, the normal points up."""

    def slope_error(self, direction: Floats) -> float:
        """Of the slope along a (3,) unit direction in the plane [rad]; infinite if it was not explored."""
        along = self.axes @ direction
        explored = float(along @ along)
        return (
            math.sqrt(along @ self.covariance @ along) / explored if explored > 1 - _ACROSS**2 else math.inf
        )

    def error_under_radar(self) -> float:
        """Of the plane's height where the radar is, from that of its slope [m]."""
        way = self.middle - (self.middle @ self.normal) * self.normal
        lever = float(np.linalg.norm(way))
        return lever * self.slope_error(way / lever) if lever > _BROAD else 0.0


def fit_plane(walk: Walk, expected: Floats, is_declared: bool, glint: float) -> Plane:
    """The plane of a walk.

    Args:
        walk: Its sightings.
        expected: (3,) up in the sensor frame, which settles what the walk does not show.
        is_declared: Whether a user said so, rather than it being usual.
        glint: As `RadarKind.glint`.
    """
    up, axes = _first_guess(walk.centres, expected, is_declared)
    plane = _level(walk, up, axes, glint)
    can_assume = is_declared or abs(axes[0, 1]) < _ACROSS / 2  # A roll can be, and a pitch cannot.
    error = math.sqrt(plane.covariance[-1, -1])
    if len(axes) == 2 and can_assume and not plane.steepness and error > _VAGUE:
        # A slope across the walk that is no better than a guess gives way to the expected one.
        upright = _square_to(axes[0], expected, is_declared)
        if abs(upright @ plane.normal) > math.cos(min(2 * error, 1.0)):
            return _level(walk, upright, axes[:1], glint)
    return plane


def _square_to(line: Floats, expected: Floats, is_declared: bool) -> Floats:
    """(3,) the likeliest up, of those that are square to a (3,) line that people walk along."""
    if not is_declared:  # No roll, unless the walk is straight across.
        expected = np.array([-line[2], 0, line[0]]) if abs(line[1]) < _ACROSS else np.array([0, 0, 1.0])
    up = expected - (expected @ line) * line
    if np.linalg.norm(up) < 1e-3:
        up = np.cross(line, np.eye(3)[np.abs(line).argmin()])
    normal: Floats = up / np.linalg.norm(up)
    return normal


def _first_guess(centres: Floats, expected: Floats, is_declared: bool) -> tuple[Floats, Floats]:
    """(3,) the plane's normal, roughly, and the (1 or 2, 3) directions in it that the walk explored."""
    offsets = centres - np.median(centres, 0)
    weights: Floats = np.ones(len(centres))
    for _ in range(3):
        variances, vectors = np.linalg.eigh(offsets.T * weights @ offsets / weights.sum())
        across = offsets @ vectors[:, 0]
        weights = _robust_weights(across - np.median(across))
    thin, narrow, wide = np.sqrt(np.abs(variances))
    normal, beside, along = vectors.T
    # Along a line, the echoes' scatter in height would pass for a second direction of the walk.
    least, ratio = (2 * _BROAD, 2.5) if is_declared else (_BROAD, 1.7)
    if narrow > max(least, ratio * thin):
        return normal, np.array([along, beside])
    up = expected if is_declared and wide <= 2.5 * narrow else _square_to(along, expected, is_declared)
    level = offsets - np.outer(offsets @ up, up)
    variances, vectors = np.linalg.eigh(np.cov(level.T, aweights=weights, bias=True))
    return up, vectors.T[:0:-1] if variances[1] > _BROAD**2 else vectors.T[2:]


def _level(walk: Walk, up: Floats, axes: Floats, glint: float) -> Plane:
    """The plane, from a rough (3,) normal and the (1 or 2, 3) directions that the walk explored."""
    middle = np.median(walk.centres, 0)
    depression = float(middle @ up / np.linalg.norm(middle))
    steepness = _ramp(abs(depression), *_STEEP)
    if steepness:  # From above, not from below.
        up = -math.copysign(1, depression) * up
    bottom, median, top = walk.profiles(up)
    extents = top - bottom
    usual = max(float(np.sort(extents)[3 * len(extents) // 4]), 1e-3)
    # The ends of a whole body are steadier than its brightest part, and a glimpse of part of one says little.
    whole = _ramp(usual, _TRUNK, _BODY)
    levels = median + whole * ((top + bottom) / 2 - median)
    levels += steepness * (top - levels)
    complete = np.minimum(extents / usual, 1) ** (3 * whole) + 1e-3
    weights = complete
    for _ in range(4):
        middle = weights @ walk.centres / weights.sum()
        places = (walk.centres - middle) @ axes.T
        inverse = np.linalg.inv(places.T * weights @ places + 1e-3 * np.eye(len(axes)))
        slopes = inverse @ (places.T * weights @ levels)
        residuals = levels - weights @ levels / weights.sum() - places @ slopes
        weights = complete * _robust_weights(residuals)
    # Nearer walkers shine higher up, towards the antenna, and that is no slope of the floor.
    over_trunk = -(middle @ (up - slopes @ axes)) - (weights @ top / weights.sum() - middle @ up - _SHOULDERS)
    climbs = glint * over_trunk / np.linalg.norm(walk.centres, axis=1).clip(1)
    normal = up - (slopes - inverse @ (places.T * weights @ climbs)) @ axes
    scatter = max(complete @ np.minimum(residuals**2, _WILD**2) / complete.sum(), _LEAST_SCATTER**2)
    variance = _ALIKE * scatter * len(levels) / max(walk.glimpses - len(axes) - 2, 1)
    beam_error = np.interp(max(steepness, _ramp(abs(up[0]), *_STEEP)), (0, 1), _BEAM_ERROR)
    covariance = variance * inverse + beam_error**2 * np.eye(len(axes))
    return Plane(normal / np.linalg.norm(normal), middle, axes, covariance, steepness)


def _robust_weights(residuals: Floats) -> Floats:
    """Cauchy's, at three times the median size of (sighting,) residuals [m]."""
    scale = 3 * max(float(np.sort(np.abs(residuals))[len(residuals) // 2]), 0.03)
    return 1 / (1 + (residuals / scale) ** 2)


def _ramp(value: float, low: float, high: float) -> float:
    """From 0 at `low` to 1 at `high`."""
    return min(max((value - low) / (high - low), 0.0), 1.0)

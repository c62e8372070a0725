"""A radar's mounting, from the people who walk before it.

Walkers stay at one height, so their echoes sweep out a plane that is parallel to the floor. Its normal
gives the pitch and the roll. Their heads are about as high as any adult's, which gives the height.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Bools, Floats
from ...core.pose import MAX_MOUNT_HEIGHT, Mount
from .walkers import GLIMPSE, Sighting, WalkerFinder

FEWEST_SIGHTINGS = 6
STATURE = 1.72
"""Of the average adult [m]."""
_TOP = 0.885, 0.975
"""Share of a walker's stature under which 97% of their echoes lie: seen from the side, and from above."""
_BOTTOM = 0.04
"""Height under which 3% of them lie, where the radar sees down to the feet [m]."""
_WHOLE = 0.3
"""The whole body is in view if the floors that its top and its bottom imply are this near [m]."""
_TOP_ERROR, _WHOLE_ERROR, _STATURE_ERROR = (0.11, 0.2), 0.07, 0.09
"""Standard deviations of the floor under the walkers [m]: by either method, and by who walks."""
_BEAM_ERROR = math.radians(2), math.radians(15)
"""An antenna's pattern draws echoes towards its boresight, which tilts the plane: side and above."""
_FLICKER = 0.25
"""Standard deviation of the floor by one sighting [m]."""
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
_ALIKE = 3
"""So many glimpses in a row see the same part of the body, and count as one."""
_UPRIGHT_BIAS = 0.14
"""How strongly the limbs must show that a radar is the other way up than was thought."""
_LEGS_ECHOES = 500
_LOWEST = 0.15
"""No radar that sees people is nearer the floor [m]."""
_USUAL_UP = np.array([-0.45, 0, 0.89])
"""Radars are mostly upright, and look down rather than up."""
_RADIAL = 0.25
"""Least speed along the ray at which a walker shows Doppler's sign [m/s]."""
_SIGN_VOTES, _SIGN_SHARE = 7, 0.85
_PHASES = 4


@dataclass(frozen=True)
class MountingEstimate:
    """The mounting that walkers imply. Each error is one standard deviation."""

    mount: Mount
    height_error: float
    """[m]."""
    pitch_error: float
    """[rad]; infinite if the walk does not show the pitch, which is then assumed."""
    roll_error: float
    """[rad]; likewise."""
    seconds: float
    """Of walking behind the estimate."""
    floor: Floats
    """(3,) the floor under the middle of the walk [m, sensor frame]. It is known better than the rest."""
    floor_error: float
    """Of that point's height [m]."""
    extent: float
    """From the bottom of the walkers' echoes to their top [m]."""
    way_up_is_known: bool
    """If not, the radar may also be the other way up, at `inverted_height`."""
    inverted_height: float
    """[m]."""


class _Walk:
    """Sightings as arrays, in the sensor frame."""

    def __init__(self, sightings: Sequence[Sighting]) -> None:
        self.centres = np.array([each.centre for each in sightings])
        """(sighting, 3) [m]."""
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
class _Plane:
    """The one that a walk sweeps out, in the sensor frame."""

    normal: Floats
    """(3,)."""
    middle: Floats
    """(3,) of the walk [m]."""
    axes: Floats
    """(1 or 2, 3) the directions in it that the walk explored."""
    covariance: Floats
    """(axis, axis) of the slopes along them."""

    def slope_error(self, direction: Floats) -> float:
        """Of the slope along a (3,) unit direction in the plane [rad]; infinite if it was not explored."""
        along = self.axes @ direction
        return math.sqrt(along @ self.covariance @ along) if along @ along > 0.5 else math.inf

    def error_under_radar(self) -> float:
        """Of the plane's height where the radar is, from that of its slope [m]."""
        way = self.middle - (self.middle @ self.normal) * self.normal
        lever = float(np.linalg.norm(way))
        return lever * self.slope_error(way / lever) if lever > _BROAD else 0.0


def estimate_mounting(
    sightings: Sequence[Sighting], prior: Mount | None = None, stature: float | None = None
) -> MountingEstimate | None:
    """The mounting, or None if there are too few sightings.

    Args:
        sightings: By one radar, which was mounted the same way throughout.
        prior: Settles only what the walk does not show. By default, an upright radar.
        stature: Of the walker [m], where it is known.
    """
    if len(sightings) < FEWEST_SIGHTINGS:
        return None
    walk = _Walk(sightings)
    expected = prior.rotation[2].astype(float) if prior else _USUAL_UP
    up, axes = _first_guess(walk.centres, expected, prior is not None)
    middle = np.median(walk.centres, 0)
    depression = float(middle @ up / np.linalg.norm(middle))
    steepness = _ramp(abs(depression), *_STEEP)
    if steepness:  # From above, not from below.
        up = -math.copysign(1, depression) * up
    plane = _level(walk, up, axes, steepness)
    heights = np.sort((walk.echoes[:, :3] + (walk.centres - plane.middle)[walk.owners]) @ plane.normal)
    bottom, top = heights[[int(0.03 * len(heights)), int(0.97 * len(heights))]].tolist()

    # The plane has two sides. The legs, the prior and the need to be above the floor choose between them.
    legs = (1 - steepness) * walk.legs_below(plane.normal)
    swing = plane.error_under_radar()
    ways = []
    for sign, low, high in ((1, bottom, top), (-1, -top, -bottom)):
        depth, error = _floor_depth(low, high, steepness, stature)
        height = depth - sign * float(plane.middle @ plane.normal)
        underground = height + min(swing, 1.0) * (2 if prior else 0) < _LOWEST
        merit = sign * (legs + steepness + _UPRIGHT_BIAS * float(plane.normal @ expected)) - underground
        ways.append((merit, sign, height, depth, error))
    (_, sign, height, depth, floor_error), (_, _, inverted_height, _, _) = sorted(ways, reverse=True)
    up = sign * plane.normal
    floor_error = math.hypot(floor_error, _FLICKER / math.sqrt(len(sightings)))

    pitch, roll = math.asin(min(max(-up[0], -1), 1)), math.atan2(up[1], up[2])
    mount = Mount(min(max(height, 0.0), MAX_MOUNT_HEIGHT), pitch, roll)
    ahead, left, _ = mount.rotation
    return MountingEstimate(
        mount,
        height_error=math.hypot(floor_error, swing),
        pitch_error=plane.slope_error(ahead),
        roll_error=plane.slope_error(left),
        seconds=GLIMPSE * len({round(each.time / GLIMPSE) for each in sightings}),
        floor=plane.middle - depth * up,
        floor_error=floor_error,
        extent=top - bottom,
        way_up_is_known=steepness > 0 or inverted_height < _LOWEST or sign * legs > _UPRIGHT_BIAS,
        inverted_height=inverted_height,
    )


def _first_guess(centres: Floats, expected: Floats, is_declared: bool) -> tuple[Floats, Floats]:
    """(3,) the plane's normal, roughly, and the (1 or 2, 3) directions in it that the walk explored."""
    offsets = centres - np.median(centres, 0)
    weights = np.ones(len(centres))
    for _ in range(3):
        variances, vectors = np.linalg.eigh(offsets.T * weights @ offsets / weights.sum())
        across = offsets @ vectors[:, 0]
        weights = _robust_weights(across - np.median(across))
    thin, narrow, wide = np.sqrt(np.abs(variances))
    normal, beside, along = vectors.T
    # Along a line, the echoes' scatter in height would pass for a second direction of the walk.
    if narrow > max(2 * _BROAD, 2.5 * thin) or (not is_declared and narrow > max(_BROAD, 1.7 * thin)):
        return normal, np.array([along, beside])
    if not is_declared:  # No roll, unless the walk is straight across.
        expected = np.array([-along[2], 0, along[0]]) if abs(along[1]) < _ACROSS else np.array([0, 0, 1.0])
    if wide > 2.5 * narrow or not is_declared:
        expected = expected - (expected @ along) * along
    if (length := np.linalg.norm(expected)) < 1e-3:
        return beside, along[None]
    up = expected / length
    level = offsets - np.outer(offsets @ up, up)
    variances, vectors = np.linalg.eigh(np.cov(level.T, aweights=weights, bias=True))
    return up, vectors.T[:0:-1] if variances[1] > _BROAD**2 else vectors.T[2:]


def _level(walk: _Walk, up: Floats, axes: Floats, steepness: float) -> _Plane:
    """The plane, from a rough (3,) normal and the (1 or 2, 3) directions that the walk explored."""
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
    normal = up - slopes @ axes
    scatter = max(complete @ np.minimum(residuals**2, _WILD**2) / complete.sum(), _LEAST_SCATTER**2)
    variance = _ALIKE * scatter * len(levels) / (len(levels) - len(axes) - 2)
    beam_error = _between(_BEAM_ERROR, max(steepness, _ramp(abs(up[0]), *_STEEP)))
    covariance = variance * inverse + beam_error**2 * np.eye(len(axes))
    return _Plane(normal / np.linalg.norm(normal), middle, axes, covariance)


def _robust_weights(residuals: Floats) -> Floats:
    """Cauchy's, at three times the median size of (sighting,) residuals [m]."""
    scale = 3 * max(float(np.sort(np.abs(residuals))[len(residuals) // 2]), 0.03)
    return 1 / (1 + (residuals / scale) ** 2)


def _floor_depth(bottom: float, top: float, steepness: float, stature: float | None) -> tuple[float, float]:
    """How far the floor is under a level, and its error, from the echoes' heights over that level [m]."""
    by_top, by_bottom = _between(_TOP, steepness) * (stature or STATURE) - top, _BOTTOM - bottom
    unknown = 0.0 if stature else _STATURE_ERROR
    if abs(by_top - by_bottom) < _WHOLE and steepness < 1:
        return (by_top + by_bottom) / 2, math.hypot(_WHOLE_ERROR, unknown)
    return by_top, math.hypot(_between(_TOP_ERROR, steepness), unknown)


def _ramp(value: float, low: float, high: float) -> float:
    """From 0 at `low` to 1 at `high`."""
    return min(max((value - low) / (high - low), 0.0), 1.0)


def _between(ends: tuple[float, float], share: float) -> float:
    return ends[0] + share * (ends[1] - ends[0])


def doppler_sign(sightings: Sequence[Sighting]) -> int:
    """1 if Doppler is positive for walkers who recede, -1 if it is negative, and 0 if that is not plain."""
    if len(sightings) < _SIGN_VOTES:
        return 0
    walk = _Walk(sightings)
    doppler = np.bincount(walk.owners, np.sign(walk.echoes[:, 3])) / walk.counts
    velocities = np.array([each.velocity for each in sightings])
    receding = (velocities * walk.centres).sum(1) / np.linalg.norm(walk.centres, axis=1)
    # A walker faster than any Doppler that the radar has reported is aliased.
    unaliased: Bools = np.abs(receding) < 0.8 * np.abs(walk.echoes[:, 3]).max()
    votes = np.sign(doppler * receding)[unaliased & (np.abs(receding) > _RADIAL) & (np.abs(doppler) > 0.3)]
    if len(votes) < _SIGN_VOTES or abs(votes.mean()) < 2 * _SIGN_SHARE - 1:
        return 0
    return int(np.sign(votes.mean()))


def sight_walkers(frames: Iterable[tuple[Floats, float]]) -> list[Sighting]:
    """Every sighting in (point, 4 or 5) frames with their times [s], from glimpses that overlap."""
    finders = [WalkerFinder() for _ in range(_PHASES)]
    sightings: list[Sighting] = []
    start = None
    for points, now in frames:
        start = now if start is None else start
        for finder in finders[: 1 + int(max(now - start, 0) * _PHASES / GLIMPSE + 0.01)]:
            sightings += finder.add(points, now)
    return sightings

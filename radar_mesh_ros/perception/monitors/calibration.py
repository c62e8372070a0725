"""A radar's mounting, from the people who walk before it.

Walkers stay at one height, so their echoes sweep out a plane that is parallel to the floor. Its normal
gives the pitch and the roll. Their heads are about as high as any adult's, which gives the height.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats
from ...core.pose import MAX_MOUNT_HEIGHT, Mount
from .plane import Walk, fit_plane
from .radars import RadarKind
from .walkers import GLIMPSE, Sighting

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
_FLICKER = 0.25
"""Standard deviation of the floor by one sighting [m]."""
_UPRIGHT_BIAS = 0.14
"""How strongly the limbs must show that a radar is the other way up than was thought."""
_LOWEST = 0.15
"""No radar that sees people is nearer the floor [m]."""
_USUAL_UP = np.array([-0.45, 0, 0.89])
"""Radars are mostly upright, and look down rather than up."""
_RADIAL = 0.25
"""Least speed along the ray at which a walker shows Doppler's sign [m/s]."""
_SIGN_VOTES, _SIGN_SHARE = 7, 0.85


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


def estimate_mounting(
    sightings: Sequence[Sighting], radar: RadarKind, prior: Mount | None = None, stature: float | None = None
) -> MountingEstimate | None:
    """The mounting, or None if there are too few sightings.

    Args:
        sightings: By one radar, which was mounted the same way throughout.
        radar: Its kind.
        prior: Settles only what the walk does not show. By default, an upright radar.
        stature: Of the walker [m], where it is known.
    """
    if len(sightings) < FEWEST_SIGHTINGS:
        return None
    walk = Walk(sightings)
    glimpses = walk.glimpses
    expected = prior.rotation[2].astype(float) if prior else _USUAL_UP
    plane = fit_plane(walk, expected, prior is not None, radar.glint)
    steepness = plane.steepness
    heights = np.sort((walk.echoes[:, :3] + (walk.centres - plane.middle)[walk.owners]) @ plane.normal)
    bottom, top = heights[[int(0.03 * len(heights)), int(0.97 * len(heights))]].tolist()

    # The plane has two sides. The legs, the prior and the need to be above the floor choose between them.
    legs = (1 - steepness) * walk.legs_below(plane.normal)
    swing = plane.error_under_radar()
    ways = []
    for sign, low, high in ((1, bottom, top), (-1, -top, -bottom)):
        depth, error = _floor_depth(low, high, steepness, stature, radar.feet)
        height = depth - sign * float(plane.middle @ plane.normal)
        underground = height + min(swing, 1.0) * (2 if prior else 0) < _LOWEST
        merit = sign * (legs + steepness + _UPRIGHT_BIAS * float(plane.normal @ expected)) - underground
        ways.append((merit, sign, height, depth, error))
    (_, sign, height, depth, floor_error), (_, _, inverted_height, _, _) = sorted(ways, reverse=True)
    up = sign * plane.normal
    floor_error = math.hypot(floor_error, _FLICKER / math.sqrt(glimpses))

    pitch, roll = math.asin(min(max(-up[0], -1), 1)), math.atan2(up[1], up[2])
    mount = Mount(min(max(height, 0.0), MAX_MOUNT_HEIGHT), pitch, roll)
    ahead, left, _ = mount.rotation
    pitch_error = plane.slope_error(ahead)
    # One line shows one slope, which is put down to the pitch if it can be.
    shows_roll = len(plane.axes) == 2 or math.isinf(pitch_error)
    return MountingEstimate(
        mount,
        height_error=math.hypot(floor_error, swing),
        pitch_error=pitch_error,
        roll_error=plane.slope_error(left) if shows_roll else math.inf,
        seconds=GLIMPSE * glimpses,
        floor=plane.middle - depth * up,
        floor_error=floor_error,
        extent=top - bottom,
        way_up_is_known=steepness > 0 or inverted_height < _LOWEST or sign * legs > _UPRIGHT_BIAS,
        inverted_height=inverted_height,
    )


def _floor_depth(
    bottom: float, top: float, steepness: float, stature: float | None, feet: float
) -> tuple[float, float]:
    """How far the floor is under a level, and its error, from the echoes' heights over that level [m]."""
    by_top, by_bottom = (
        float(np.interp(steepness, (0, 1), _TOP)) * (stature or STATURE) - top,
        _BOTTOM - bottom,
    )
    unknown = 0.0 if stature else _STATURE_ERROR
    if abs(by_top - by_bottom) < _WHOLE and steepness < 1:
        return by_top + feet * (by_bottom - by_top), math.hypot(_WHOLE_ERROR, unknown)
    return by_top, math.hypot(np.interp(steepness, (0, 1), _TOP_ERROR), unknown)


def doppler_sign(sightings: Sequence[Sighting]) -> int:
    """1 if Doppler is positive for walkers who recede, -1 if it is negative, and 0 if that is not plain."""
    if len(sightings) < _SIGN_VOTES:
        return 0
    walk = Walk(sightings)
    doppler = np.bincount(walk.owners, np.sign(walk.echoes[:, 3])) / walk.counts
    velocities = np.array([each.velocity for each in sightings])
    receding = (velocities * walk.centres).sum(1) / np.linalg.norm(walk.centres, axis=1)
    # A walker faster than any Doppler that the radar has reported is aliased.
    unaliased = np.abs(receding) < 0.8 * np.abs(walk.echoes[:, 3]).max()
    votes = np.sign(doppler * receding)[unaliased & (np.abs(receding) > _RADIAL) & (np.abs(doppler) > 0.3)]
    if len(votes) < _SIGN_VOTES or abs(votes.mean()) < 2 * _SIGN_SHARE - 1:
        return 0
    return int(np.sign(votes.mean()))

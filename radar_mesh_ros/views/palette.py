"""What every view shares: its colours, and which points it draws."""

import colorsys

import numpy as np

from ..core.arrays import Floats, Ints

SPARSE = 300
"""A frame with no more points than this is drawn whole, in larger dots."""
_FARTHEST = 100.0
"""[m]."""
_HEAT = np.array([(20, 30, 110), (20, 120, 230), (60, 220, 190), (245, 225, 60), (235, 60, 35)])


def person_colour(identity: int) -> tuple[float, float, float]:
    """Red, green and blue from 0 to 1. Successive ids are far apart in hue."""
    return colorsys.hsv_to_rgb((0.95 + identity * 0.618) % 1, 0.55, 1.0)


def strongest(points: Floats, most: int = 6000) -> Floats:
    """No more than `most` of `Frame.points` that can be drawn, weakest first."""
    points = points[(np.abs(points[:, :3]) < _FARTHEST).all(1) & np.isfinite(points[:, 3])]
    return points[points[:, 3].argsort()[-most:]]


def rank_colours(count: int) -> Ints:
    """(point, 3) bytes for the points of `strongest`. Intensity has no scale, so its rank is shown."""
    return heat(np.linspace(0, 1, count) ** 2)


def heat(shares: Floats) -> Ints:
    """(..., 3) bytes, from dark blue for 0 to red for 1."""
    stops = np.linspace(0, 1, len(_HEAT))
    return np.stack([np.interp(shares, stops, channel) for channel in _HEAT.T], -1).astype(np.uint8)

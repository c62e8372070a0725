"""A frame's points in the world, with what tells a person's from a wall's."""

import math
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats, Ints
from ..detection import Sweep
from ..monitors.radars import RADARS

COLUMNS = (
    "x", "y", "z", "level", "velocity", "moving", "has_doppler",
    "place_lately", "place_long", "range_lately", "range_long", "range",
)  # fmt: skip
"""Of each point. The position is in the world [m]; `velocity` is radial and over the floor [m/s]. The four
before `range` [m] are the shares of earlier frames with a point at its place, and at its range."""
X, Y, Z, LEVEL, VELOCITY, MOVING, HAS_DOPPLER = range(7)
XY, FAMILIARITY, PLACE_LONG, RANGE = slice(0, 2), slice(7, 11), 8, 11

_RANGES = (0.15, 11.0)
"""Nearer points are leakage between the antennas [m]."""
_HEIGHTS = (-0.8, 3.2)
"""Points further under the floor or above it have a wild elevation [m]."""
_MOST_POINTS = 2000
"""Of a fuller frame, the brightest are read."""
_FASTEST = 5.0
"""Radial velocities are clipped to this [m/s]."""
_CLEARLY_MOVING = 0.2
"""[m/s]."""
_DOPPLER_LEAK = 0.25
"""The share of the sensor's own speed that angle errors leave in a fixed reflector's Doppler."""

_FAMILIARITY_SECONDS = np.array([0.7, 8.0])
_PLACE, _RANGE_STEP, _NEIGHBOURHOOD = 0.08, 0.03, 0.5
"""A place is a cube of the first size. A range is a step of the second, in a column of the third [m]."""
_SLOTS = 2**16
_PRIMES = np.array([73_856_093, 19_349_663, 83_492_791])


@dataclass(frozen=True)
class WorldPoints:
    """The usable points of one frame."""

    table: Floats
    """(point, column) as in `COLUMNS`."""
    source: Ints
    """(point,) each one's row in the frame."""


class PointMemory:
    """Reads one radar's frames in turn, and remembers where points have been."""

    def __init__(self) -> None:
        self._has_doppler = False
        self._now = 0.0
        self._shares = np.zeros((2 * _SLOTS, len(_FAMILIARITY_SECONDS)))
        self._updated = np.zeros(2 * _SLOTS)

    def read(self, sweep: Sweep) -> WorldPoints:
        """The next frame's points that lie in the field."""
        points, pose = sweep.points, sweep.pose
        with np.errstate(over="ignore", invalid="ignore"):
            rays = points[:, :3] @ pose.rotation.T
            ranges = np.sqrt(np.einsum("pi,pi->p", rays, rays))
            heights = rays[:, 2] + pose.mount.height
            usable = (points[:, 0] > 0) & (ranges > _RANGES[0]) & (ranges < _RANGES[1])
            usable &= (heights > _HEIGHTS[0]) & (heights < _HEIGHTS[1]) & np.isfinite(points[:, 3])
        source = usable.nonzero()[0]
        if len(source) > _MOST_POINTS:
            source = source[np.argpartition(-points[source, 3], _MOST_POINTS)[:_MOST_POINTS]]
        points, rays, ranges = points[source], rays[source], ranges[source]

        table = np.zeros((len(source), len(COLUMNS)), np.float32)
        table[:, :3] = rays + pose.antenna
        table[:, LEVEL] = np.sqrt(RADARS["points"].shares(points[:, 3]))
        table[:, RANGE] = ranges
        # A driver without Doppler may still send the field, filled with zeros.
        if points.shape[1] == 5 and (self._has_doppler or (np.abs(points[:, 4]) > 0).any()):
            self._has_doppler = True
            self._add_doppler(table, points[:, 4] + rays @ sweep.sensor_velocity / ranges, sweep)
        table[:, FAMILIARITY] = self._familiarity(table, sweep.elapsed)
        return WorldPoints(table, source)

    @staticmethod
    def _add_doppler(table: Floats, velocities: Floats, sweep: Sweep) -> None:
        known = np.isfinite(velocities)
        velocities = np.where(known, np.maximum(np.minimum(velocities, _FASTEST), -_FASTEST), 0)
        excess = np.abs(velocities) - _DOPPLER_LEAK * math.hypot(*sweep.sensor_velocity.tolist())
        table[:, VELOCITY] = velocities
        table[:, MOVING] = np.maximum(np.minimum(excess / _CLEARLY_MOVING, 1), 0)
        table[:, HAS_DOPPLER] = known

    def _familiarity(self, table: Floats, elapsed: float) -> Floats:
        """(point, 4) the columns of `FAMILIARITY`, from two hash tables of fading shares of frames."""
        steps = np.empty((len(table), 2, 3), np.float32)
        steps[:, 0] = table[:, :3] / _PLACE
        steps[:, 1, :2] = table[:, XY] / _NEIGHBOURHOOD
        steps[:, 1, 2] = table[:, RANGE] / _RANGE_STEP
        # Offset by a third, so that a firmware's own lattice does not lie on the borders.
        slots = (np.floor(steps + 1 / 3).astype(np.int64) @ _PRIMES) % (_SLOTS - 1) + (0, _SLOTS)
        fading = -1 / _FAMILIARITY_SECONDS
        earlier = self._shares[slots] * np.exp((self._now - self._updated[slots])[..., None] * fading)
        watched = 1.0001 - np.exp(self._now * fading)
        kept = np.exp(elapsed * fading)
        self._now += elapsed
        self._shares[slots] = earlier * kept + (1 - kept)
        self._updated[slots] = self._now
        return (earlier / watched).reshape(-1, 4)

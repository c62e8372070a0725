"""What the localiser reads: the recent points of each occupied square of the floor.

Points are gathered over time rather than by frame, so the frame rate matters little.
"""

import math

import numpy as np

from ...core.arrays import Floats
from ..detection import Sweep
from .points import COLUMNS, FAMILIARITY, HAS_DOPPLER, LEVEL, MOVING, RANGE, VELOCITY, XY, Z

CELL = 0.3
"""[m]."""
MOST_CELLS = 80
MEMORY_SECONDS = np.array([0.12, 0.5, 2.0], np.float32)
"""Each cell's points are summed three times, fading with these time constants."""
STATISTICS = (
    "frames", "points", "moving", "velocity", "speed", "level", *COLUMNS[FAMILIARITY],
    "x", "y", "z", "range", "moving_x", "moving_y", "xx", "yy", "zz", "range_range", "xy",
)  # fmt: skip
"""Of a cell, for each time constant: how many frames had points there, how many points, then their means
and covariances. x and y are from the cell's middle, and `range` is less the middle's distance [m]."""
SITUATION = ("mount_height", "elapsed", "watched", "sensor_speed", "has_doppler")
"""What the localiser is told of the whole frame. `watched` is how long frames have come [s]."""

_FRAMES, _POINTS, _MOVING, _VELOCITY, _SPEED, _LEVEL = range(6)
_FAMILIARITY, _PLACE_LONG = slice(6, 10), STATISTICS.index("place_long")
_POSITION, _MOVING_XY, _PRODUCTS = slice(10, 14), slice(14, 16), slice(16, 21)
_X, _Y, _Z, _RANGE = range(10, 14)
_FACTORS = [_X, _Y, _Z, _RANGE, _X], [_X, _Y, _Z, _RANGE, _Y]
_SLOWEST = -1
_FORGOTTEN = 0.3
"""A cell whose slowest count of frames has faded below this is dropped: 2.4 s after a lone point."""
_ROW = 2**20
"""Cells along each side of the world, which reaches 150 km from its origin."""
_SETTLED_SECONDS = 8.0


class CellMemory:
    """The fading sums of every cell that has had points lately."""

    def __init__(self) -> None:
        self._keys = np.zeros(0, np.int64)
        self._sums: Floats = np.zeros((0, len(MEMORY_SECONDS), len(STATISTICS)), np.float32)
        self._watched = 0.0
        self._has_doppler = False

    def add(self, table: Floats, sweep: Sweep) -> None:
        """Take the next frame's (point, column) `WorldPoints.table`."""
        indices = np.floor(table[:, XY] / CELL)
        middles = (indices + 0.5) * CELL
        values = np.empty((len(table), len(STATISTICS)), np.float32)
        values[:, [_FRAMES, _POINTS]] = 1
        values[:, [_MOVING, _VELOCITY, _LEVEL, _Z]] = table[:, [MOVING, VELOCITY, LEVEL, Z]]
        values[:, _SPEED] = np.abs(table[:, VELOCITY])
        values[:, _FAMILIARITY] = table[:, FAMILIARITY]
        values[:, _X : _Y + 1] = offsets = table[:, XY] - middles
        values[:, _RANGE] = table[:, RANGE] - np.hypot(*(middles - sweep.pose.antenna[:2]).T)
        values[:, _MOVING_XY] = offsets * table[:, MOVING, None]
        values[:, _PRODUCTS] = values[:, _FACTORS[0]] * values[:, _FACTORS[1]]

        alive = self._sums[:, _SLOWEST, _FRAMES] > _FORGOTTEN
        old, new = self._keys[alive], (indices.astype(np.int64) + _ROW // 2) @ (_ROW, 1)
        self._keys = np.unique(np.concatenate([old, new]))
        places = self._keys.searchsorted(new)[:, None] * len(STATISTICS) + np.arange(len(STATISTICS))
        totals = np.bincount(places.ravel(), values.ravel(), len(self._keys) * len(STATISTICS))
        frame = totals.astype(np.float32).reshape(-1, 1, len(STATISTICS))
        frame[..., _FRAMES] = frame[..., _FRAMES] > 0
        sums = frame.repeat(len(MEMORY_SECONDS), 1)
        sums[self._keys.searchsorted(old)] += (
            self._sums[alive] * np.exp(-sweep.elapsed / MEMORY_SECONDS)[:, None]
        )
        self._sums = sums
        self._watched += sweep.elapsed
        self._has_doppler = self._has_doppler or bool(table[:, HAS_DOPPLER].any())

    def inputs(self, sweep: Sweep) -> dict[str, Floats]:
        """The localiser's, after `add`, without a batch axis. There may be no cells.

        `cells` is (cell, time constant, statistic), `places` (cell, 2) their middles [m from the antenna,
        along the world's axes], and `situation` as in `SITUATION`.
        """
        keys, sums = self._keys, self._sums
        if len(keys) > MOST_CELLS:
            kept = np.argpartition(-self._interest(), MOST_CELLS)[:MOST_CELLS]
            keys, sums = keys[kept], sums[kept]
        cells = sums / (sums[..., _POINTS, None] + np.float32(1e-3))
        cells[..., : _POINTS + 1] = sums[..., : _POINTS + 1]
        cells[..., _PRODUCTS] -= cells[..., _FACTORS[0]] * cells[..., _FACTORS[1]]
        middles = (np.stack(np.divmod(keys, _ROW), 1) + (0.5 - _ROW // 2)) * CELL
        situation = (
            sweep.pose.mount.height,
            sweep.elapsed,
            min(self._watched, _SETTLED_SECONDS),
            math.hypot(*sweep.sensor_velocity.tolist()),
            self._has_doppler,
        )
        return {
            "cells": cells,
            "places": (middles - sweep.pose.antenna[:2]).astype(np.float32),
            "situation": np.array(situation, np.float32),
        }

    def _interest(self) -> Floats:
        """(cell,) highest for recent points that move or are new, however few they are."""
        recent = self._sums[:, 1]
        stirring = (2 * recent[:, _MOVING] - recent[:, _PLACE_LONG]) / (recent[:, _POINTS] + 1e-3) + 1.1
        return np.sqrt(recent[:, _FRAMES]) * stirring

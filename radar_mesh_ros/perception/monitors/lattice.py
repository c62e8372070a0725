"""Telling a tensor's voxels from a cloud's points, by where they lie."""

import numpy as np

from ...core.arrays import Floats
from ...core.grid import Grid

_PROBES = 16
"""Points whose neighbours are looked at."""
_SAME_STEP = 0.08
"""Relative difference within which two steps are the same; half precision rounds by as much."""
_STEP = min(Grid().voxel)
"""Every side of the usual voxel is a multiple of this [m]."""
_FINEST = 0.018
"""No tensor's voxels are closer together [m]."""
_ROUNDING = 0.0012
"""[m]."""


def share_in_rows(xyz: Floats) -> float:
    """The share of (point, 3) positions that lie midway between their nearest neighbour and another.

    That is most of an echo's voxels, whatever the lattice's pitch, unit or orientation.
    """
    return float(np.isfinite(_steps(xyz)).mean())


def lattice_step(xyz: Floats) -> float | None:
    """The distance between neighbours among (point, 3) positions; None unless they fill a lattice."""
    steps = np.sort(_steps(xyz))
    return float(steps[0]) if np.isfinite(steps[len(steps) // 5]) else None


def _steps(xyz: Floats) -> Floats:
    """(probe,) the distance to the nearest neighbour, where there is another opposite; else infinity."""
    columns = np.ascontiguousarray(xyz.T)
    probes = xyz[:: len(xyz) // _PROBES + 1]
    squares = _squared_distances(probes, columns)
    squares[squares == 0] = np.inf
    mirrored = 2 * probes - xyz[squares.argmin(1)]
    steps = squares.min(1)
    misses = _squared_distances(mirrored, columns).min(1)
    return np.where(misses < _SAME_STEP**2 * steps, np.sqrt(steps), np.inf)


def _squared_distances(probes: Floats, columns: Floats) -> Floats:
    """(probe, point) between (probe, 3) and (3, point) positions."""
    offsets = columns - probes[:, :, None]
    squares: Floats = np.einsum("ijk,ijk->ik", offsets, offsets)
    return squares


def is_off_any_lattice(xyz: Floats) -> bool:
    """Whether (point, 3) positions [m] cannot be scattered voxels, as a nearly empty tensor has."""
    steps = np.square(xyz[1:] - xyz[0], dtype=float).sum(1) / _STEP**2
    if np.abs(steps - steps.round()).max(initial=0) < 0.03:  # The usual lattice, however it is turned.
        return False
    gaps = np.diff(np.sort(xyz[:, 1]))
    return bool(((gaps > _ROUNDING) & (gaps < _FINEST)).any())

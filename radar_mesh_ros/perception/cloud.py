"""Cleaning a frame, and freeing it of its intensity scale."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Bools, Floats, Ints
from ..core.errors import FrameError
from ..core.frames import check_point_count
from ..core.grid import ROUNDING, Grid, within
from ..core.pose import Mount
from .design import Design
from .monitors.radars import RADARS

_DENSE, _STRIDE = 30_000, 41
"""In a tensor of more points than this, the faint ones are dropped before anything else is done."""
_FASTEST = 5.0
"""Radial velocities are clipped to this [m/s]."""


@dataclass(frozen=True)
class Cloud:
    """The usable points of one frame. Points run along the last axis, where NumPy is fastest."""

    rows: Floats
    """(5, point) x y z [m, sensor frame], level from 0 to 1, velocity [m/s] or NaN."""
    voxels: Ints
    """(3, point) indices in the grid."""

    @property
    def levels(self) -> Floats:
        """(point,) the square root of the intensity's share of the peak, or of its rank."""
        return self.rows[3]


def as_points(points: ArrayLike) -> Floats:
    """Check a user's frame, and return it as float32 (point, 4 or 5)."""
    try:
        with np.errstate(over="ignore", invalid="ignore"):
            array = np.asarray(points, np.float32)
    except (TypeError, ValueError) as error:
        raise FrameError(f"points must be a plain array of numbers, (N, 4) or (N, 5): {error}") from error
    if array.shape == (0,):
        return array.reshape(0, 4)
    if array.ndim != 2 or array.shape[1] not in (4, 5):
        raise FrameError(
            f"points has shape {array.shape}. Give (N, 4) x y z intensity, or (N, 5) with velocity."
        )
    check_point_count(len(array), "frame")
    return array


@lru_cache(maxsize=16)
def _lattice(mount: Mount, grid: Grid) -> tuple[Floats, Floats]:
    """The (3, 3) matrix and (3, 1) offset whose floor is `Grid.nearest`, for the sensor frame."""
    scaling = mount.rotation / np.array(grid.voxel, np.float32)[:, None]
    return scaling, grid.index(mount.antenna[:, None]) + ROUNDING


def to_voxels(xyz: Floats, mount: Mount, design: Design) -> Ints:
    """(3, point) grid indices of (3, point) positions [m, sensor frame]."""
    scaling, offset = _lattice(mount, design.grid)
    indices = scaling @ xyz
    indices += offset
    return np.floor(indices, out=indices).astype(np.int32)


def _inspect(points: Floats, mount: Mount, design: Design) -> tuple[Floats, Ints, Bools, float]:
    """(5, point) rows, their (3, point) voxels, which of them are usable, and the peak of those."""
    rows = np.empty((5, len(points)), np.float32)
    rows[: points.shape[1]] = points.T
    with np.errstate(over="ignore", invalid="ignore"):
        voxels = to_voxels(rows[:3], mount, design)
    usable = within(voxels, design.grid.shape) & (rows[0] > 0)
    usable &= np.isfinite(rows[:4]).all(0)
    return rows, voxels, usable, (rows[3] if usable.all() else rows[3].compress(usable)).max(initial=0)


def thinned(points: Floats, mount: Mount, design: Design) -> Floats:
    """A frame's points, without most of those that `clean` would drop from a dense tensor."""
    faintest = RADARS[design.radar].faintest
    if faintest is None or len(points) <= _DENSE:
        return points
    # A sample's peak is at most the frame's, so this drops nothing that would have been kept.
    return points.compress(points[:, 3] > faintest * _inspect(points[::_STRIDE], mount, design)[3], 0)


def clean(points: Floats, mount: Mount, design: Design) -> Cloud:
    """Drop what is not finite, not ahead of the antenna or not in the grid, and level the rest."""
    rows, voxels, usable, peak = _inspect(thinned(points, mount, design), mount, design)
    radar = RADARS[design.radar]
    if radar.faintest is not None:
        usable &= rows[3] > radar.faintest * peak
    if not usable.all():
        rows, voxels = rows.compress(usable, 1), voxels.compress(usable, 1)
    rows[3] = np.sqrt(radar.shares(rows[3]))
    # A driver without Doppler may still send the field, filled with zeros.
    has_doppler = points.shape[1] == 5 and np.any(np.abs(rows[4]) > 0)
    rows[4] = rows[4].clip(-_FASTEST, _FASTEST) if has_doppler else np.nan
    return Cloud(rows, voxels)

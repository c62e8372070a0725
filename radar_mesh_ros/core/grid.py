"""The voxel grid that a model sees, and a person's region of interest (RoI) in it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .arrays import Bools, Floats, Ints

ROI_SHAPE = (32, 32, 24)
"""Voxels along x, y and z."""
ROUNDING = 0.51
"""The extra hundredth keeps a lattice that lies on voxel borders from rounding both ways."""


def within(indices: Ints, shape: Sequence[int]) -> Bools:
    """Which of (3, point) int32 indices lie in a box. Unsigned, one comparison also rejects negative ones."""
    x, y, z = indices.view(np.uint32)
    inside: Bools = (x < shape[0]) & (y < shape[1]) & (z < shape[2])
    return inside


@dataclass(frozen=True)
class Grid:
    """A box of voxels in the floor frame. The default is M4Human's."""

    origin: tuple[float, float, float] = (0.5, -3.0, 0.0)
    """Centre of the first voxel [m]."""
    voxel: tuple[float, float, float] = (0.05, 0.05, 0.1)
    """Voxel size [m]."""
    shape: tuple[int, int, int] = (111, 121, 31)

    @cached_property
    def _columns(self) -> tuple[Floats, Floats]:
        return np.array(self.origin, np.float32)[:, None], np.array(self.voxel, np.float32)[:, None]

    def count_near(self, voxels: Ints, x: float, y: float, radius: float) -> int:
        """How many (3, point) indices lie within `radius` of a floor position, along x and y [m]."""
        near = np.abs(voxels[0] - round((x - self.origin[0]) / self.voxel[0])) <= round(
            radius / self.voxel[0]
        )
        near &= np.abs(voxels[1] - round((y - self.origin[1]) / self.voxel[1])) <= round(
            radius / self.voxel[1]
        )
        return int(np.count_nonzero(near))

    def index(self, xyz: Floats) -> Floats:
        """Fractional voxel indices (3, point) of positions (3, point) [m, floor frame]."""
        origin, voxel = self._columns
        return (xyz - origin) / voxel

    def position(self, index: Floats | Ints) -> Floats:
        """Positions (3, point) [m, floor frame] of voxel indices (3, point)."""
        origin, voxel = self._columns
        return index.astype(np.float32) * voxel + origin

    def nearest(self, xyz: Floats) -> Ints:
        """Indices (3, point) of the voxels that hold positions (3, point) [m, floor frame]."""
        return np.floor(self.index(xyz) + np.float32(ROUNDING)).astype(np.int32)

    def voxel_at(self, place: Sequence[float]) -> list[int]:
        """As `nearest`, but quicker for one x y z."""
        axes = zip(place, self.origin, self.voxel, strict=True)
        return [math.floor((value - first) / size + ROUNDING) for value, first, size in axes]

    def place_of(self, index: Sequence[float]) -> list[float]:
        """As `position`, but quicker for one voxel."""
        return [first + size * at for at, first, size in zip(index, self.origin, self.voxel, strict=True)]

    def roi_corner(self, centre: Floats) -> Ints:
        """First voxel (3,) of the RoI around a (3,) position [m, floor frame].

        The RoI may overhang the grid's sides, so the person stays central, but not its floor.
        """
        x, y, z = (at - size // 2 for at, size in zip(self.voxel_at(centre.tolist()), ROI_SHAPE, strict=True))
        return np.array([x, y, min(max(z, 0), self.shape[2] - ROI_SHAPE[2])], np.int32)

    def margin(self, xy: Sequence[float] | Floats) -> float:
        """Distance [m] from a floor position to the nearest side of the grid; negative outside."""
        return min(
            min(float(value) - low, low + step * (count - 1) - float(value))
            for value, low, step, count in zip(xy[:2], self.origin, self.voxel, self.shape, strict=False)
        )

"""The part of the floor that a method watches, and whose far and side edges people leave by."""

import math
from dataclasses import dataclass
from typing import Protocol

from ..core.grid import Grid


class Field(Protocol):
    """An outline on the floor, in the floor frame."""

    def margin(self, x: float, y: float) -> float:
        """Distance [m] from a place to the nearest far or side edge; negative beyond it."""


@dataclass(frozen=True)
class BoxField:
    """The floor of a voxel grid."""

    grid: Grid

    def margin(self, x: float, y: float) -> float:
        """See `Field`. The near side is no edge."""
        (near, right, _), (depth, width, _), (along, across, _) = (
            self.grid.origin,
            self.grid.voxel,
            self.grid.shape,
        )
        return min(near + depth * (along - 1) - x, y - right, right + width * (across - 1) - y)


@dataclass(frozen=True)
class RoundField:
    """Everything within a distance of the radar."""

    radius: float
    """[m]."""

    def margin(self, x: float, y: float) -> float:
        """See `Field`."""
        return self.radius - math.hypot(x, y)

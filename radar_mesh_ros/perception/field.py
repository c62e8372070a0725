"""The part of the floor that a radar watches, and whose far and side edges people leave by."""

import math
from dataclasses import dataclass
from typing import Protocol

from ..core.grid import Grid
from ..core.pose import Mount

_EDGE_BAND = 0.45
"""People fade before they reach a field's edge, by up to this much [m]."""
_ON_OUTLINE = 0.12
"""[m]."""
_NEAR = 1.2
"""Whatever lies within this distance along the floor is the near side, and no edge [m]."""
_TORSO = 1.0
"""The height that most of a walker's echo comes from [m]."""
_STEEP = math.radians(75)
"""A radar that points further down than this has no front, so that all its edges are far ones."""
_FURTHER = 1.0
"""A place is no edge once people have been followed this much further out [m]."""
_WIDER = math.radians(15)
"""Or this much further to the side [rad]."""


class Field(Protocol):
    """The outline beyond which a method finds nobody, in the floor frame."""

    @property
    def extent(self) -> dict[str, float]:
        """Its measures by name [m], to draw it by."""

    @property
    def least_range(self) -> float:
        """How far along the floor every radar for this method sees a walker [m]."""

    @property
    def least_angle(self) -> float:
        """How far to the side of its boresight every such radar does [rad]."""

    def margin(self, x: float, y: float) -> float:
        """Distance [m] from a place to the nearest far or side edge; negative beyond it."""


@dataclass(frozen=True)
class BoxField:
    """The floor of a voxel grid, which the radar is taken to fill."""

    grid: Grid
    least_range = math.inf
    least_angle = math.radians(60)

    @property
    def extent(self) -> dict[str, float]:
        """See `Field`."""
        (near, right, _), (depth, width, _) = self.grid.origin, self.grid.voxel
        far, left = near + depth * (self.grid.shape[0] - 1), right + width * (self.grid.shape[1] - 1)
        return {"field_near": near, "field_far": far, "field_right": right, "field_left": left}

    def margin(self, x: float, y: float) -> float:
        """See `Field`."""
        _, far, right, left = self.extent.values()
        return min(far - x, y - right, left - y)


@dataclass(frozen=True)
class RoundField:
    """Everything within a distance of a radar whose own range and beam are unknown."""

    radius: float
    """[m]."""
    least_range = 5.0
    least_angle = math.radians(45)

    @property
    def extent(self) -> dict[str, float]:
        """See `Field`."""
        return {"field_radius": self.radius}

    def margin(self, x: float, y: float) -> float:
        """See `Field`."""
        return self.radius - math.hypot(x, y)


def _sideways(x: float, y: float, mount: Mount) -> float:
    """The angle [rad] by which a torso lies off the upright plane through the boresight."""
    return math.atan2(abs(y), math.hypot(max(x, 0), mount.height - _TORSO))


class Coverage:
    """Where one radar's sight of walkers ends.

    No radar reports its range or beam. So its edges start at the least that any radar has, and move
    out as people are followed beyond them. Places are in the floor frame.
    """

    def __init__(self, field: Field) -> None:
        self._field = field
        self._farthest = 0.0
        self._widest = 0.0

    def note(self, x: float, y: float, mount: Mount) -> None:
        """Somebody was plainly seen here."""
        distance = math.hypot(x, y)
        self._farthest = max(self._farthest, distance)
        if distance > _NEAR:
            self._widest = max(self._widest, _sideways(x, y, mount))

    def is_near(self, x: float, y: float) -> bool:
        """Whether a place is on the near side, where people vanish because they are close."""
        return math.hypot(x, y) < _NEAR

    def is_on_outline(self, x: float, y: float) -> bool:
        """Whether a place is where the detections of somebody who walks out of the field come to a halt."""
        return self._field.margin(x, y) < _ON_OUTLINE

    def depth(self, x: float, y: float, mount: Mount) -> float:
        """How far inside the band of the nearest edge a place lies [m]; negative in the band and beyond."""
        field, distance = self._field, math.hypot(x, y)
        depth = min(field.margin(x, y) - _EDGE_BAND, self._range(mount) - distance)
        if mount.pitch < _STEEP:
            angle = max(field.least_angle, self._widest - _WIDER)
            depth = min(depth, (angle - _sideways(x, y, mount)) * distance)
        return depth

    def _range(self, mount: Mount) -> float:
        """Where the far edge begins [m]. A beam that points down meets the floor."""
        least = self._field.least_range
        if (depression := mount.pitch - self._field.least_angle) > 0:
            least = min(least, max((mount.height - _TORSO) / math.tan(depression), _NEAR))
        return max(least, self._farthest - _FURTHER)

"""The one table from a model's design to the objects that run it."""

from dataclasses import dataclass
from typing import Protocol

from ..core.pose import Mount
from .design import Design
from .detection import Describer, Detector
from .field import BoxField, Field, RoundField
from .grid_detector import GridDetector, PointSegments, Segments, VoxelSegments
from .model import Model
from .roi import GridDescriber, PaperDescriber
from .runtime import Runtime
from .views import FadingSlices, Projections, RoomViews

SPARSE_RANGE = 10.0
"""[m]."""


class Method(Protocol):
    """How one family of networks is fed and read."""

    @property
    def ghost_odds(self) -> float:
        """By how many log odds its detector overrates an echo that came by way of a wall."""

    def detector(self, model: Model, runtime: Runtime) -> Detector:
        """Stage 1, for one radar."""

    def describer(self, design: Design) -> Describer:
        """Stage 2's inputs, for one track."""

    def field(self, design: Design) -> Field:
        """Where people can be found at all."""


@dataclass(frozen=True)
class GridMethod:
    """Networks that read a box of voxels in front of the radar."""

    views_type: type[RoomViews]
    segments_type: type[Segments]
    describer_type: type[GridDescriber]
    ghost_odds = 0.0

    def views(self, design: Design, mount: Mount) -> RoomViews:
        """What makes the localiser's inputs."""
        return self.views_type(design, mount)

    def detector(self, model: Model, runtime: Runtime) -> Detector:
        """See `Method`."""
        return GridDetector(model, runtime, self.views_type, self.segments_type)

    def describer(self, design: Design) -> Describer:
        """See `Method`."""
        return self.describer_type(design)

    def field(self, design: Design) -> Field:
        """See `Method`."""
        return BoxField(design.grid)


class SparseMethod:
    """Networks that read a point cloud, wherever the radar gives points."""

    ghost_odds = 1.5

    def detector(self, model: Model, runtime: Runtime) -> Detector:
        """See `Method`."""
        from .sparse.detector import SparseDetector

        return SparseDetector(model, runtime)

    def describer(self, design: Design) -> Describer:
        """See `Method`."""
        from .sparse.describer import SparseDescriber

        return SparseDescriber()

    def field(self, design: Design) -> Field:
        """See `Method`."""
        return RoundField(SPARSE_RANGE)


GRID_METHODS = {
    "default": GridMethod(FadingSlices, PointSegments, GridDescriber),
    "paper": GridMethod(Projections, VoxelSegments, PaperDescriber),
}
"""By preset."""
_METHODS: dict[tuple[str, str], Method] = {
    **{("grid", preset): method for preset, method in GRID_METHODS.items()},
    ("sparse", "default"): SparseMethod(),
}


def method_of(design: Design) -> Method:
    """What runs a design."""
    return _METHODS[design.architecture, design.preset]

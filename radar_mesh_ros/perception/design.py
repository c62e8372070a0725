"""What a model's networks are, and so what they must be fed."""

from dataclasses import dataclass, field
from typing import Literal

from ..core.grid import Grid

Radar = Literal["tensor", "points", "pseudo"]
_KNOWN = (("grid", "default"), ("grid", "paper"), ("sparse", "default"))


@dataclass(frozen=True)
class Design:
    """The choices that training and inference must share."""

    preset: Literal["default", "paper"]
    radar: Radar
    """`tensor`: thousands of voxels, scaled by their peak. `points`: dozens, known by their rank.
    `pseudo`: any number of points, known by their rank and read as a tensor."""
    cutoff: float = 0.1
    """Stage 1 passes on the voxels whose confidence is above this."""
    grid: Grid = field(default_factory=Grid)
    motion: bool = True
    """Whether stage 2 has its motion branch."""
    hre: bool = True
    """Whether there is a segmenter. Without one, stage 2 is given all that lies in the RoI."""
    architecture: Literal["grid", "sparse"] = "grid"
    """`grid`: the networks read a box of voxels. `sparse`: they read the points, wherever those lie."""

    def __post_init__(self) -> None:
        if (self.architecture, self.preset) not in _KNOWN:
            raise ValueError(
                f"no method has the architecture {self.architecture} and the preset {self.preset}"
            )

    @property
    def paper(self) -> bool:
        """Whether the networks are the paper's."""
        return self.preset == "paper"

    @property
    def top_points(self) -> int:
        """How many of a person's points stage 2 reads as points; 0 if it reads only their volume."""
        return 512 if self.paper else 64 if self.radar == "points" else 0

    @property
    def reads_volume(self) -> bool:
        """Whether stage 2 reads the RoI as a volume."""
        return self.paper or self.radar != "points"

"""What every method's networks are given, and what they answer."""

import math
from dataclasses import dataclass
from typing import Protocol

from ..core.arrays import Floats
from ..core.pose import Pose
from .reflection import Reflection

DETECTION_FLOOR = 0.2
"""Less probable detections are ignored."""
MAX_DETECTIONS = 16
"""Most detections of one frame that the tracker looks at."""

Place = tuple[float, float, float]
"""x y z [m, world]."""


@dataclass(frozen=True)
class Sweep:
    """One checked frame, and where the radar was."""

    points: Floats
    """float32 (point, 4 or 5) as in `Frame.points`, with raw Doppler, less those in ignored regions.
    Values that are not finite are still there."""
    pose: Pose
    elapsed: float
    """Since the last sweep [s]."""
    sensor_velocity: Floats
    """(3,) of the antenna [m/s, world]. A fixed reflector's Doppler is minus its part along the ray."""


@dataclass(frozen=True)
class Detection:
    """A place where somebody may be."""

    centre: Place
    """The pelvis."""
    probability: float
    fresh: bool
    """Whether this frame has points there. If not, the detector is going by its memory."""

    @property
    def log_odds(self) -> float:
        """Of `probability`, kept finite."""
        probability = min(self.probability, 0.9999)
        return math.log(probability / (1 - probability))


class Detector(Protocol):
    """Stage 1's networks, for one radar."""

    @property
    def sees_furniture(self) -> bool:
        """Whether fixed objects can look like people, as they do in a tensor."""

    def detect(self, sweep: Sweep) -> list[Detection]:
        """Where people may be, likeliest first."""

    def segment(self, centres: Floats) -> list[tuple[Floats, Floats]]:
        """`Reflection.anchor` and `Reflection.rows` in the last sweep, of (k, 3) pelvises [m, world]."""

    def forget(self) -> None:
        """Start again, as if no frame had been seen."""


class Describer(Protocol):
    """Makes stage 2's inputs for one track, frame after frame."""

    def __call__(self, reflection: Reflection, pose: Pose) -> dict[str, Floats]:
        """The inputs by name, without a batch axis. `context` holds `elapsed` at `ELAPSED`."""

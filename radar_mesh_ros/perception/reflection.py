"""What stage 1 hands to stage 2."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats
from ..core.body.person import State

ROWS = ("x", "y", "z", "level", "velocity", "confidence")
"""Of `Reflection.rows`."""
XYZ = slice(0, 3)
LEVEL, VELOCITY, CONFIDENCE = (ROWS.index(name) for name in ROWS[3:])
NO_POINTS = np.zeros((len(ROWS), 0), np.float32)

CONTEXT = ("origin_x", "origin_y", "origin_z", "mount_height", "elapsed", "shift_x", "shift_y")
"""What stage 2 is told beside the reflections. `elapsed` is 0 in a track's first frame."""
ELAPSED = CONTEXT.index("elapsed")


@dataclass(frozen=True)
class Reflection:
    """Stage 1's output for one person."""

    id: int
    state: State
    confidence: float
    age_ms: int
    """Since the track began."""
    anchor: Floats
    """(3,) near the pelvis: the middle of the region that the points are taken from [m, sensor frame]."""
    rows: Floats
    """(6, point) x y z [m, sensor frame], level from 0 to 1, radial velocity [m/s] or NaN, and the
    confidence that the point is this person's."""
    reach: float = 0.0
    """How far from the anchor a held person may have gone [m]."""

"""The points around each person, as seen along the line of sight, where a radar blurs everyone alike."""

from collections.abc import Iterator

import numpy as np

from ...core.arrays import Floats, Ints
from .points import COLUMNS, RANGE, XY, Z

CROP_RADIUS = 1.3
"""Along the floor from the pelvis [m]."""
CROP_COLUMNS = ("depth", "side", *COLUMNS[Z:RANGE], "lead", "distance")
"""What the segmenter reads of a point. `depth` and `side` are from the pelvis, `lead` is how much nearer
it lies to that pelvis than to any other, and `distance` is the pelvis's from the radar [m]."""
_CLEAR_LEAD = 1.0


def along_line_of_sight(vectors: Floats, sight: Floats) -> Floats:
    """(..., 2) level vectors as depth and side, where the line of sight is along (..., 2) `sight`."""
    angle = np.arctan2(sight[..., 1], sight[..., 0])
    cos, sin, x, y = np.cos(angle), np.sin(angle), vectors[..., 0], vectors[..., 1]
    return np.stack([cos * x + sin * y, cos * y - sin * x], -1)


def crops(table: Floats, centres: Floats, antenna: Floats) -> Iterator[tuple[Ints, Floats]]:
    """For each person, which of the points are near them, and those points' (point, `CROP_COLUMNS`).

    Args:
        table: (point, column) `WorldPoints.table`, of one frame or of many.
        centres: (person, point or 1, 2) each pelvis at each point's time [m, world].
        antenna: (point or 1, 2) the radar then [m, world].
    """
    offsets = table[:, XY] - centres
    gaps = np.hypot(offsets[..., 0], offsets[..., 1])
    sights = np.broadcast_to(centres - antenna, offsets.shape)
    for person, own in enumerate(gaps):
        inside = (own < CROP_RADIUS).nonzero()[0]
        leads = gaps[:, inside] - own[inside]
        leads[person] = _CLEAR_LEAD
        sight = sights[person, inside]
        place = along_line_of_sight(offsets[person, inside], sight)
        columns = [place, table[inside, Z:RANGE], leads.min(0), np.hypot(sight[:, 0], sight[:, 1])]
        yield inside, np.column_stack(columns).astype(np.float32, copy=False)

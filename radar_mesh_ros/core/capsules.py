"""Capsules: rows of seven numbers, which are two ends and a radius [m]."""

import numpy as np

from .arrays import Floats


def capsule_offsets(points: Floats, capsules: Floats) -> Floats:
    """(point, capsule, 3) from each of (point, 3) points to the nearest place on each capsule's axis [m]."""
    starts, axes = capsules[:, :3], capsules[:, 3:6] - capsules[:, :3]
    from_starts = points[:, None] - starts
    along = (from_starts * axes).sum(2) / np.maximum((axes * axes).sum(1), 1e-12)
    return np.clip(along, 0, 1)[..., None] * axes - from_starts

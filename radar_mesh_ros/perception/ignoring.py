"""Regions whose echoes are not people: a robot's own arm, a fan, a curtain."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Bools, Floats
from ..core.errors import FrameError
from ..core.pose import Pose
from .detection import Detection

MAX_CAPSULES = 256
BLUR = 0.2
"""Least that is added to each capsule's radius, for the radar's blur [m]."""
_BLUR_ANGLE = 0.09
"""The blur grows with range, as a beam of this half width does [rad]."""
_WIDEST_BLUR = 0.35
"""Any more would hide a person who stands beside the capsule [m]."""
_SQUASH = np.array([1, 1, 0.65], np.float32)
"""Distances along the sensor's z count for less, as elevation is what radars measure worst."""
_FARTHEST = 1000.0
"""[m]."""
_MOST_PAIRS = 2**18
"""Of capsules and points that are measured at once."""
_DOUBTFUL = 0.5


def as_capsules(ignore: ArrayLike) -> Floats:
    """Check a user's capsules, and return them as float32 (capsule, 7): two ends and a radius [m]."""
    try:
        with np.errstate(over="ignore"):
            capsules = np.asarray(ignore, np.float32)
    except (TypeError, ValueError) as error:
        raise FrameError(f"ignore must be an (N, 7) array of numbers: {error}") from error
    if capsules.shape in ((0,), (7,)):
        capsules = capsules.reshape(-1, 7)
    if capsules.ndim != 2 or capsules.shape[1] != 7 or len(capsules) > MAX_CAPSULES:
        raise FrameError(
            f"ignore has shape {capsules.shape}. Give (N, 7), with N up to {MAX_CAPSULES}: each capsule's "
            "two ends and its radius, in metres in the sensor frame."
        )
    if not ((np.abs(capsules) < _FARTHEST).all() and (capsules[:, 6] >= 0).all()):
        raise FrameError(
            f"ignore has a negative radius, or a value that is not finite or over {_FARTHEST:g}. Give metres."
        )
    return capsules


def outside(xyz: Floats, capsules: Floats) -> Bools:
    """Whether each of (point, 3) positions [m, sensor frame] is clear of every capsule and its blur."""
    clear = np.ones(len(xyz), bool)
    if not len(capsules):
        return clear
    ends = capsules[:, :6].reshape(-1, 2, 3)
    ranges = np.sqrt((ends * ends).sum(2).max(1))
    radii = capsules[:, 6] + np.minimum(np.maximum(_BLUR_ANGLE * ranges, BLUR), _WIDEST_BLUR)
    ends, positions = ends * _SQUASH, np.ascontiguousarray(xyz.T) * _SQUASH[:, None]
    low, high = (ends.min(1) - radii[:, None]).min(0), (ends.max(1) + radii[:, None]).max(0)
    (near,) = ((positions > low[:, None]) & (positions < high[:, None])).all(0).nonzero()
    block = _MOST_PAIRS // len(capsules)
    for start in range(0, len(near), block):
        indices = near[start : start + block]
        squares = _squared_distances(positions.take(indices, 1), ends)
        clear[indices] = (squares > (radii * radii)[:, None]).all(0)
    return clear


def _squared_distances(positions: Floats, ends: Floats) -> Floats:
    """(segment, point) from (3, point) positions to (segment, 2, 3) line segments."""
    starts, axes = ends[:, 0], ends[:, 1] - ends[:, 0]
    lengths = (axes * axes).sum(1, keepdims=True) + np.float32(1e-9)
    along = axes @ positions - (axes * starts).sum(1, keepdims=True)
    shares = np.minimum(np.maximum(along / lengths, 0), 1)
    to_starts = (positions * positions).sum(0) - 2 * starts @ positions + (starts * starts).sum(1)[:, None]
    squares: Floats = to_starts - shares * (2 * along - shares * lengths)
    return squares


def discounted(detections: list[Detection], capsules: Floats, pose: Pose) -> list[Detection]:
    """The detections, with those inside a capsule too doubtful to start a person, but not to keep one."""
    if not detections:
        return detections
    clear = outside(pose.to_sensor(np.array([each.centre for each in detections], np.float32)), capsules)
    return [
        each if is_clear else replace(each, probability=min(each.probability, _DOUBTFUL))
        for each, is_clear in zip(detections, clear.tolist(), strict=True)
    ]

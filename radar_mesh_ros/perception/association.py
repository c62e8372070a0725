"""Which detection belongs to which track, and which may be an echo of another."""

import math
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from ..core.arrays import Ints
from ..core.pose import Pose
from .detection import Detection
from .track import LIKELY, Track

_GATE = 0.7
"""Farthest a detection may be from where its track is expected [m]. It grows while unseen."""
_GATE_GROWTH = 0.5
"""[m/s]."""
_WIDEST_GATE = 1.1
_WEAK_GATE = 0.45
"""The gate of a detection that is not likely, which would otherwise lead people astray [m]."""
_DOUBT_COST = 1.0
"""A detection of probability 0 counts as this much further away than a certain one [m]."""
_MATCH_WORTH = 2.2
"""More than any match costs [m]."""

_BESIDE = 0.9
"""A detection this near a surer one may be another part of the same body [m]."""
_NEARER = 0.4
"""A ghost's path is the longer one, so it never seems this much nearer than its source [m]."""
_SUSPECT, _IN_STEP = 0.3, 0.12
"""The credit of a track that may be somebody's ghost; and if its range also changes as theirs does."""
_SAME_RATE = 0.45
"""[m/s]."""


@cache
def hungarian() -> Callable[..., tuple[Ints, Ints]]:
    """SciPy's solver. It takes half a second to import, which only a running tracker should pay."""
    from scipy.optimize import linear_sum_assignment

    solver: Callable[..., tuple[Ints, Ints]] = linear_sum_assignment
    return solver


def distinct(detections: Sequence[Detection]) -> list[Detection]:
    """The detections, less the unlikely ones that are from memory or lie beside a likely one."""
    likely = [each.centre[:2] for each in detections if each.probability >= LIKELY]
    return [
        each
        for each in detections
        if each.probability >= LIKELY
        or (each.fresh and all(math.dist(each.centre[:2], other) > _BESIDE for other in likely))
    ]


def associate(tracks: Sequence[Track], detections: Sequence[Detection], now: float) -> dict[Track, Detection]:
    """The pairing that is best for all the tracks together."""
    worths = {}
    for row, track in enumerate(tracks):
        gate = min(_GATE + (now - track.last_seen) * _GATE_GROWTH, _WIDEST_GATE)
        for column, detection in enumerate(detections):
            distance = track.distance(detection.centre)
            if distance < (gate if detection.probability >= LIKELY else _WEAK_GATE):
                worths[row, column] = _MATCH_WORTH - distance - (1 - detection.probability) * _DOUBT_COST
    pairs = list(worths)
    if len(set(dict(pairs).values())) < len(pairs):  # Something is contested.
        matrix = np.zeros((len(tracks), len(detections)))
        matrix[tuple(zip(*pairs, strict=True))] = list(worths.values())
        rows, columns = hungarian()(matrix, maximize=True)
        pairs = [pair for pair in zip(rows.tolist(), columns.tolist(), strict=True) if pair in worths]
    return {tracks[row]: detections[column] for row, column in pairs}


def _range_and_rate(track: Track, pose: Pose) -> tuple[float, float]:
    """Along the floor from the radar [m], and how fast the track's own motion changes that [m/s]."""
    x, y = track.centre[0] - pose.x, track.centre[1] - pose.y
    distance = math.hypot(x, y) + 1e-6
    return distance, (x * track.velocity[0] + y * track.velocity[1]) / distance


def credit(track: Track, people: Sequence[Track], pose: Pose) -> float:
    """How far a track's detections count for it, 0 to 1, while `people` are seen.

    An echo by way of a wall is always further from the radar than its source, and comes and goes with it.
    """
    distance, rate = _range_and_rate(track, pose)
    least = 1.0
    for other in people:
        if other is track:
            continue
        other_distance, other_rate = _range_and_rate(other, pose)
        beside = track.distance(other.centre) < _BESIDE and other.born < track.born
        if beside or other_distance - distance < _NEARER:
            in_step = abs(rate - other_rate) < _SAME_RATE < abs(other_rate)
            least = min(least, _IN_STEP if in_step else _SUSPECT)
    return least

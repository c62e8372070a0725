"""Where people walked, worked out from a whole recording's moving points."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.ndimage import gaussian_filter, gaussian_filter1d

from ...core.arrays import Bools, Floats, Ints
from ...core.pose import Mount, Pose
from ...perception.detection import Sweep
from ...perception.sparse.points import HAS_DOPPLER, MOVING, PLACE_LONG, XY, PointMemory

_STEP_SECONDS = 0.25
_CELL = 0.2
"""[m]."""
_BLUR = 0.25
"""Of a person's points around their middle [m]."""
_MOVES = np.array([(x, y) for x in range(-2, 3) for y in range(-2, 3)])
"""Cells that someone may cross in a step: up to 1.6 m/s along each axis."""
_MOVE_COSTS = 0.04 * (_MOVES**2).sum(1)
_STAY_COST = 0.1
"""Of each step in view. A step with a typical person's points earns 1."""
_DOOR_COST = 1.5
"""Of coming or going, so that a pause of up to 7 s is no absence."""
_OWN_RADIUS = 0.7
"""[m]."""
_SHORTEST_WALK = 1.0
"""A visit that spans less than this may be a fan's or a curtain's [m]."""
_CLEAR, _FEWEST_STEPS = 0.4, 6
"""A visit lasts from its first step that earns so much to its last, has so many, and earns as much on
average. A ghost earns less."""
_AWAY = -1


def _evidence(stamps: Floats, clouds: Sequence[Floats], mount: Mount) -> tuple[Ints, Floats, Floats]:
    """Each point's frame, its (point, 2) place [m, floor frame], and how much it speaks of motion."""
    memory, pose, still = PointMemory(), Pose(mount), np.zeros(3, np.float32)
    periods = np.diff(stamps, prepend=stamps[0] - 0.1).clip(1e-3).tolist()
    tables = [
        memory.read(Sweep(points, pose, period, still)).table
        for points, period in zip(clouds, periods, strict=True)
    ]
    table = np.concatenate(tables)
    moving = table[:, MOVING] ** 2 if table[:, HAS_DOPPLER].any() else 1
    frames = np.repeat(np.arange(len(stamps)), list(map(len, tables)))
    return frames, table[:, XY], moving * (1 - table[:, PLACE_LONG]).clip(0) ** 2


def _best_path(earnings: Floats) -> Ints:
    """(step, 2) the cells of the path that earns most of (step, x, y) `earnings`, or `_AWAY` (Viterbi)."""
    steps, *shape = earnings.shape
    scores, away = np.zeros(shape, np.float32), 0.0
    came_by = np.empty(earnings.shape, np.int8)
    left_from = np.full(steps, _AWAY)
    for step, earned in enumerate(earnings):
        padded = np.pad(scores, 2, constant_values=-np.inf)
        options = [
            padded[2 - x : 2 - x + shape[0], 2 - y : 2 - y + shape[1]] - cost
            for (x, y), cost in zip(_MOVES, _MOVE_COSTS, strict=True)
        ]
        stacked = np.array([*options, np.full(shape, away - _DOOR_COST)])
        if scores.max() - _DOOR_COST > away:
            away, left_from[step] = scores.max() - _DOOR_COST, scores.argmax()
        came_by[step] = stacked.argmax(0)
        scores = stacked.max(0) + earned - _STAY_COST
    path = np.full((steps, 2), _AWAY)
    cell = np.array(np.unravel_index(scores.argmax(), shape)) if scores.max() > away else None
    for step in reversed(range(steps)):
        if cell is None:
            cell = None if left_from[step] == _AWAY else np.array(np.unravel_index(left_from[step], shape))
        else:
            path[step], move = cell, came_by[step, cell[0], cell[1]]
            cell = cell - _MOVES[move] if move < len(_MOVES) else None
    return path


def runs(values: np.ndarray) -> list[range]:
    """The stretches over which (frame,) values stay the same."""
    edges = [0, *(np.flatnonzero(values[1:] != values[:-1]) + 1).tolist(), len(values)]
    return [range(start, end) for start, end in pairwise(edges)]


def hindsight_paths(stamps: Floats, clouds: Sequence[Floats], mount: Mount, people: int = 1) -> Floats:
    """(person, frame, 2) where up to so many walkers are [m, floor frame]; NaN while they are not in view.

    The sensor must stand still. The paths are computed, not measured: they follow the points' middle.
    """
    paths = np.full((people, len(stamps), 2), np.nan, np.float32)
    frames, places, weights = _evidence(stamps, clouds, mount)
    if not (weights > 0).any():
        return paths
    times = (stamps - stamps[0]) / _STEP_SECONDS
    corner = places[weights > 0].min(0) - _CELL
    cells = np.rint((places - corner) / _CELL).astype(int).clip(0)
    shape = (int(times[-1]) + 1, *(cells[weights > 0].max(0) + 2))
    flat = np.ravel_multi_index((times[frames].astype(int), *cells.T), shape, mode="clip")
    typical = 0.0
    for path in paths:
        density = np.bincount(flat, weights, np.prod(shape)).astype(np.float32).reshape(shape)
        density = gaussian_filter(density, (0, _BLUR / _CELL, _BLUR / _CELL), mode="constant")
        typical = typical or float(np.percentile(density.max((1, 2)), 70)) + 1e-3
        earnings = np.log2(1 + density / typical).clip(0, 1.5)
        best = _best_path(earnings)
        earned = np.where(best[:, 0] == _AWAY, 0, earnings[np.arange(len(best)), best[:, 0], best[:, 1]])
        for stretch in runs(best[:, 0] == _AWAY):
            if len(clear := np.flatnonzero(earned[stretch] > _CLEAR)) < _FEWEST_STEPS:
                continue
            visit = stretch[clear[0] : clear[-1] + 1]
            way = gaussian_filter1d(best[visit] * _CELL + corner, 1.2, axis=0, mode="nearest")
            if np.ptp(way, axis=0).max() > _SHORTEST_WALK and earned[visit].mean() > _CLEAR:
                during = (times >= visit.start) & (times < visit.stop)
                path[during] = np.column_stack(
                    [np.interp(times[during] - 0.5, visit, axis) for axis in way.T]
                )
        weights = weights * ~(np.hypot(*(places - path[frames]).T) < _OWN_RADIUS)
    return paths


def hindsight_path(stamps: Floats, clouds: Sequence[Floats], mount: Mount) -> tuple[Floats, Bools]:
    """One walker's (frame, 2) path with its gaps bridged, and (frame,) where it is no such gap."""
    (path,) = hindsight_paths(stamps, clouds, mount)
    if not (known := np.isfinite(path[:, 0])).any():
        return np.zeros_like(path), known
    return np.column_stack([np.interp(stamps, stamps[known], axis[known]) for axis in path.T]), known

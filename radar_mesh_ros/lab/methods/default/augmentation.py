"""Varying what is learnt from, so that the networks cannot learn it by heart."""

from dataclasses import replace

import numpy as np

from ....core.arrays import Floats
from ....core.grid import Grid
from ....io.recordings.scenes import Scene
from ....perception.reflection import ELAPSED
from ....perception.roi import POINT_FEATURES, VOLUME_SHAPE
from ..grid.tracks import Tracks
from ..grid.volumes import Volumes

_DOPPLER = [POINT_FEATURES.index(name) for name in ("velocity", "has_velocity")]
_FEWEST_POINTS = 25
_PACE_SPREAD = 0.4
"""Of the pace's logarithm."""
_PACE_FRAMES = 8
"""How often the pace is drawn anew."""
_SIDE = VOLUME_SHAPE[2]
_LAST = _SIDE - 1
"""A mask too: the RoI is square, and its side a power of two."""


def time_warped(tracks: Tracks, rng: np.random.Generator) -> Tracks:
    """Tracks of points at a wandering pace, by repeating and skipping frames.

    Otherwise the network learns the rhythm of the few people it knows, and runs ahead of a stranger.
    """
    knots = np.arange(0, 2 * len(tracks) + _PACE_FRAMES, _PACE_FRAMES)
    pace = np.exp(np.interp(np.arange(2 * len(tracks)), knots, rng.normal(0, _PACE_SPREAD, len(knots))))
    places = pace.cumsum() - pace[0]
    frames = places[places <= len(tracks) - 1].round().astype(int)
    columns = {name: column[frames] for name, column in tracks.columns.items()}
    pace = pace[: len(frames), None]
    columns["velocity"] *= pace
    columns["points"][..., _DOPPLER[0]] *= pace

    elapsed, context = tracks.columns["context"][:, ELAPSED], columns["context"]
    going_on = np.diff((elapsed == 0).cumsum()[frames]) == 0
    # A track's first frame has no interval of its own, and may be repeated.
    context[1:, ELAPSED] = np.where(elapsed > 0, elapsed, np.median(elapsed))[frames[1:]] * going_on
    context[1:, ELAPSED + 1 :] = np.diff(context[:, :2], axis=0) * going_on[:, None]
    return Tracks(columns)


def _vary_points(points: Floats, rng: np.random.Generator) -> None:
    """Lose some (frame, point, feature) points, shake the rest, and sometimes lose Doppler or intensity."""
    if rng.random() < 0.08:
        points[..., POINT_FEATURES.index("level")] = np.sqrt(0.5)  # the level of equal ranks
    points[..., :4] += rng.standard_normal(points[..., :4].shape, np.float32) * rng.uniform(
        0, [0.015, 0.03, 0.04, 0.08]
    )
    points *= points[..., -1:] * (rng.random(points[..., :1].shape) > rng.uniform(-0.2, 0.5))
    points[..., _DOPPLER] *= rng.random() > 0.15


def _vary_volumes(tracks: Tracks, volumes: Volumes, grid: Grid, rng: np.random.Generator) -> Tracks:
    """Move the RoI by up to a voxel, change the contrast, and sometimes lose the faintest voxels."""
    context = tracks.columns["context"].copy()
    # A move lasts some frames, as the localiser's errors do.
    moves = rng.integers(-1, 2, (len(tracks), 2))[np.cumsum(rng.random(len(tracks)) < 0.15) - 1]
    metres = (moves * grid.voxel[:2]).astype(np.float32)
    context[:, :2] += metres
    context[1:, ELAPSED + 1 :] += np.diff(metres, axis=0) * (context[1:, ELAPSED, None] > 0)

    places, values = volumes.places, volumes.values
    counts = np.diff(volumes.ends, prepend=0)
    x, y = (
        (index & _LAST) - np.repeat(move.astype(np.uint16), counts)
        for index, move in zip((places // _SIDE, places), moves.T, strict=True)
    )
    kept = ((x | y) < _SIDE) & (values > rng.uniform(-1, 0.4))
    # What leaves the RoI wraps round, and is zero.
    places = places // _SIDE**2 * _SIDE**2 + (x & _LAST) * _SIDE + (y & _LAST)
    values = values ** np.float32(np.exp(rng.normal(0, 0.15))) * np.float32(rng.uniform(0.9, 1.08)) * kept
    return Tracks(tracks.columns | {"context": context}, Volumes(places, values, volumes.ends))


def varied(tracks: Tracks, grid: Grid, rng: np.random.Generator) -> Tracks:
    """As a slightly different radar, stage 1 and person might have given them."""
    if tracks.volumes:
        return _vary_volumes(tracks, tracks.volumes, grid, rng)
    if rng.random() < 0.7:
        tracks = time_warped(tracks, rng)
    _vary_points(tracks.columns["points"], rng)
    return tracks


def sparser(scene: Scene, rng: np.random.Generator) -> Scene:
    """Half of the time, with as few points as another radar's CFAR might give: down to a TI's."""
    share = min(_FEWEST_POINTS * len(scene) / max(len(scene.points), 1), 1) ** max(rng.uniform(-1, 1), 0)
    kept = np.flatnonzero(rng.random(len(scene.points)) < share)
    return replace(scene, points=scene.points[kept], offsets=kept.searchsorted(scene.offsets))

"""Freshly simulated frames to time."""

import itertools

import numpy as np

from ...core.arrays import Floats
from ...core.body.model import load_body
from ...core.grid import Grid
from ..simulation.scripted import improvise
from ..simulation.settings import BENCHMARK, draw
from ..simulation.staging import Stage
from .timing import MOUNT, RATE

_FRAMES = 120
_SPOTS = np.array([(3.2, 0.3), (2.4, -1.3), (4.2, -0.9), (3.6, 1.8)])


def room(radar: str, people: int, seed: int, voxels: tuple[float, float] = (0, np.inf)) -> list[Floats]:
    """Each frame's points, from the first random room whose mean number of points is within `voxels`."""
    stage, stamps = Stage(radar, load_body()), np.arange(_FRAMES) / RATE
    for attempt in itertools.count():
        rng = np.random.default_rng([seed, attempt])
        settings = draw(BENCHMARK | {"height": (MOUNT.height, MOUNT.height)}, rng)
        motions = [
            improvise(stamps[-1], rng).at(stamps).placed(0, spot, rng.uniform(2, 4))
            for spot in _SPOTS[:people]
        ]
        scene = stage.record([stage.cast(motion, rng) for motion in motions], stamps, settings, 2, rng, {})
        if voxels[0] <= len(scene.points) / len(scene) <= voxels[1]:
            break
    return [frame.points for frame in scene.frames()]


def densified(frames: list[Floats]) -> list[Floats]:
    """The frames as a radar without a threshold sends them: every voxel, the empty ones faint."""
    grid, rng = Grid(), np.random.default_rng(0)
    lattice = MOUNT.to_sensor(grid.position(np.indices(grid.shape).reshape(3, -1)).T)
    dense = []
    for points in frames:
        tensor = rng.random(grid.shape, np.float32) * 0.02 * points[:, 3].max(initial=1e-3)
        tensor[tuple(grid.nearest(MOUNT.to_floor(points[:, :3]).T))] = points[:, 3]
        dense.append(np.column_stack([lattice, tensor.ravel()]))
    return dense

"""A person's region of interest: cropping it, and what stage 2 is given of it."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.body.person import State
from ..core.grid import ROI_SHAPE, Grid
from ..core.pose import Mount
from .cloud import Cloud, to_voxels
from .design import Design
from .views import brightest

VOLUME_SHAPE = (ROI_SHAPE[2], ROI_SHAPE[0], ROI_SHAPE[1])
"""An RoI as the networks hold it: z, x, y."""
POINT_FEATURES = ("x", "y", "z", "level", "confidence", "velocity", "has_velocity", "present")
CONTEXT = ("origin_x", "origin_y", "origin_z", "mount_height", "elapsed", "shift_x", "shift_y")
"""What stage 2 is told beside the reflections. `elapsed` is 0 in a track's first frame."""
ELAPSED = CONTEXT.index("elapsed")
CONTEXT_FLIP, POINT_FLIP = (
    np.array([-1 if name.split("_")[-1] == "y" else 1 for name in names], np.float32)
    for names in (CONTEXT, POINT_FEATURES)
)
"""The factors that swap left and right."""
CENTROIDS = 128
"""The paper's points start with this many in farthest-point order."""

_LIMITS = np.array(ROI_SHAPE, np.uint32)[:, None]


@dataclass(frozen=True)
class Reflection:
    """Stage 1's output for one person."""

    id: int
    state: State
    confidence: float
    age_ms: int
    """Since the track began."""
    anchor: Floats
    """(3,) the voxel that the RoI is centred on [m, sensor frame]."""
    rows: Floats
    """(6, point) as `Cloud.rows`, then the confidence that the point is this person's."""


def flat_index(local: Ints) -> Ints:
    """(point,) places in a flattened volume of (3, point) indices from the RoI's corner."""
    return (local[2] * ROI_SHAPE[0] + local[0]) * ROI_SHAPE[1] + local[1]


def local_index(flat: Ints) -> Ints:
    """The inverse of `flat_index`."""
    z, x, y = np.unravel_index(flat, VOLUME_SHAPE)
    return np.stack([x, y, z])


def crop(voxels: Ints, corner: Ints) -> tuple[Ints, Ints]:
    """Which of (3, point) int32 grid indices lie in an RoI, and their places in its flat volume."""
    local = voxels - corner[:, None]
    inside = np.flatnonzero((local.view(np.uint32) < _LIMITS).all(0))
    return inside, flat_index(local).take(inside)


def roi_volume(cloud: Cloud, corner: Ints) -> tuple[Floats, Ints, Ints]:
    """The segmenter's (z, x, y) input, then what `crop` returns."""
    inside, flat = crop(cloud.voxels, corner)
    return brightest(VOLUME_SHAPE, flat, cloud.levels.take(inside)), inside, flat


def roi_origin(grid: Grid, corner: Ints) -> Floats:
    """(3,) the middle of an RoI's lowest layer [m, floor frame]. Stage 2 works relative to it."""
    return grid.position(corner[:, None] + (_LIMITS - 1) * [[0.5], [0.5], [0]])[:, 0]


def farthest_first(xyz: Floats, count: int = CENTROIDS) -> Ints:
    """An order of (point, 3) positions in which each of the first `count` is far from those before."""
    gaps = np.full(len(xyz), np.inf)
    chosen = [0]
    for _ in range(count - 1):
        gaps = np.minimum(gaps, ((xyz - xyz[chosen[-1]]) ** 2).sum(1))
        gaps[chosen[-1]] = -1
        chosen.append(int(gaps.argmax()))
    return np.concatenate([chosen, np.setdiff1d(np.arange(len(xyz)), chosen)])


def _top_points(rows: Floats, origin: Floats, mount: Mount, design: Design) -> Floats:
    """(top point, feature) in the order of `POINT_FEATURES`, padded with zeros."""
    order = np.argsort(-rows[5] if design.paper else -rows[5] * rows[3], kind="stable")[: design.top_points]
    if design.paper and len(order):
        order = np.resize(order, design.top_points)
    best = rows[:, order]
    points = np.zeros((design.top_points, len(POINT_FEATURES)), np.float32)
    known = np.isfinite(best[4])
    filled = points[: len(order)]
    filled[:, :3] = mount.to_floor(best[:3].T) - origin
    filled[:, 3:] = np.array([best[3], best[5], np.where(known, best[4], 0), known, np.ones(len(order))]).T
    return points[farthest_first(points[:, :3])] if design.paper else points


class Describer:
    """Makes stage 2's inputs for one track, frame after frame."""

    MAX_PAUSE_MS = 1000
    """After a longer wait, what the network remembers is of no use."""

    def __init__(self, design: Design) -> None:
        self._design = design
        self._last: tuple[int, Floats] | None = None

    def __call__(self, reflection: Reflection, mount: Mount) -> dict[str, Floats]:
        """`context`, and `volume` and `points` as the design reads them."""
        design, rows = self._design, reflection.rows
        corner = design.grid.roi_corner(mount.to_floor(reflection.anchor))
        origin = roi_origin(design.grid, corner)
        motion = [0.0, 0.0, 0.0]
        if self._last and 0 < (pause := reflection.age_ms - self._last[0]) <= self.MAX_PAUSE_MS:
            motion = [pause / 1000, *(origin - self._last[1])[:2]]
        self._last = reflection.age_ms, origin
        inputs: dict[str, Floats] = {"context": np.array([*origin, mount.height, *motion], np.float32)}
        if design.reads_volume:
            inside, flat = crop(to_voxels(rows[:3], mount, design), corner)
            values = rows[5] if design.paper else rows[5] * rows[3]
            inputs["volume"] = brightest(VOLUME_SHAPE, flat, values.take(inside))
        if design.top_points:
            inputs["points"] = _top_points(rows, origin, mount, design)
        return inputs

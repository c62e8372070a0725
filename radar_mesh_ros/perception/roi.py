"""A person's region of interest: cropping it, and what stage 2 is given of it."""

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.grid import ROI_SHAPE, Grid, within
from ..core.pose import Mount, Pose
from .cloud import Cloud, to_voxels
from .design import Design
from .placement import from_floor, to_floor
from .reflection import CONFIDENCE, CONTEXT, LEVEL, VELOCITY, XYZ, Reflection
from .views import brightest

VOLUME_SHAPE = (ROI_SHAPE[2], ROI_SHAPE[0], ROI_SHAPE[1])
"""An RoI as the networks hold it: z, x, y."""
POINT_FEATURES = ("x", "y", "z", "level", "confidence", "velocity", "has_velocity", "present")
CONTEXT_FLIP, POINT_FLIP = (
    np.array([-1 if name.split("_")[-1] == "y" else 1 for name in names], np.float32)
    for names in (CONTEXT, POINT_FEATURES)
)
"""The factors that swap left and right."""
CENTROIDS = 128
"""The paper's points start with this many in farthest-point order."""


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
    (inside,) = within(local, ROI_SHAPE).nonzero()
    return inside, flat_index(local).take(inside)


def roi_volume(cloud: Cloud, corner: Ints) -> tuple[Floats, Ints, Ints]:
    """The segmenter's (z, x, y) input, then what `crop` returns."""
    inside, flat = crop(cloud.voxels, corner)
    return brightest(VOLUME_SHAPE, flat, cloud.levels.take(inside)), inside, flat


def roi_origin(grid: Grid, corner: Ints) -> Floats:
    """(3,) the middle of an RoI's lowest layer [m, floor frame]. Stage 2 works relative to it."""
    x, y, z = corner.tolist()
    return np.array(grid.place_of((x + (ROI_SHAPE[0] - 1) / 2, y + (ROI_SHAPE[1] - 1) / 2, z)), np.float32)


def farthest_first(xyz: Floats, count: int = CENTROIDS) -> Ints:
    """An order of (point, 3) positions in which each of the first `count` is far from those before."""
    gaps = np.full(len(xyz), np.inf)
    chosen = [0]
    for _ in range(count - 1):
        gaps = np.minimum(gaps, ((xyz - xyz[chosen[-1]]) ** 2).sum(1))
        gaps[chosen[-1]] = -1
        chosen.append(int(gaps.argmax()))
    return np.concatenate([chosen, np.setdiff1d(np.arange(len(xyz)), chosen)])


class GridDescriber:
    """A `Describer` of the RoI as a volume, or as its weightiest points."""

    MAX_PAUSE_MS = 1000
    """After a longer wait, what the network remembers is of no use."""

    def __init__(self, design: Design) -> None:
        self._design = design
        self._last: tuple[int, Floats, Pose] | None = None
        """The last frame's age [ms], RoI origin [m, its floor frame] and pose."""

    def __call__(self, reflection: Reflection, pose: Pose) -> dict[str, Floats]:
        """`context`, and `volume` and `points` as the design reads them."""
        design, rows, mount = self._design, reflection.rows, pose.mount
        corner = design.grid.roi_corner(mount.to_floor(reflection.anchor))
        origin = roi_origin(design.grid, corner)
        motion = self._motion(reflection.age_ms, origin, pose)
        inputs: dict[str, Floats] = {
            "context": np.array([*origin.tolist(), mount.height, *motion], np.float32)
        }
        if design.reads_volume:
            inside, flat = crop(to_voxels(rows[XYZ], mount, design), corner)
            inputs["volume"] = brightest(VOLUME_SHAPE, flat, self._weights(rows).take(inside))
        if design.top_points:
            inputs["points"] = self._points(rows, origin, mount)
        return inputs

    def _motion(self, age_ms: int, origin: Floats, pose: Pose) -> list[float]:
        """Seconds since the last frame, and how far the RoI has moved over the floor along x and y [m]."""
        last, self._last = self._last, (age_ms, origin, pose)
        if last is None or not 0 < (pause := age_ms - last[0]) <= self.MAX_PAUSE_MS:
            return [0.0, 0.0, 0.0]
        _, before, pose_before = last
        if pose_before is not pose:
            x, y, z = before.tolist()
            before = np.array([*to_floor(pose, from_floor(pose_before, x, y)), z], np.float32)
        return [pause / 1000, *(origin - before).tolist()[:2]]

    def _weights(self, rows: Floats) -> Floats:
        """(point,) how much each point says about the person."""
        return rows[CONFIDENCE] * rows[LEVEL]

    def _chosen(self, rows: Floats) -> Ints:
        """The points that stage 2 reads."""
        return np.argsort(-self._weights(rows), kind="stable")[: self._design.top_points]

    def _points(self, rows: Floats, origin: Floats, mount: Mount) -> Floats:
        """(top point, feature) in the order of `POINT_FEATURES`, padded with zeros."""
        best = rows[:, self._chosen(rows)]
        points = np.zeros((self._design.top_points, len(POINT_FEATURES)), np.float32)
        filled, known = points[: best.shape[1]], np.isfinite(best[VELOCITY])
        velocities = np.where(known, best[VELOCITY], 0)
        filled[:, :3] = mount.to_floor(best[XYZ].T) - origin
        filled[:, 3:] = np.array([best[LEVEL], best[CONFIDENCE], velocities, known, np.ones(len(known))]).T
        return points


class PaperDescriber(GridDescriber):
    """The paper's inputs: confidences alone, and a full set of points in farthest-point order."""

    def _weights(self, rows: Floats) -> Floats:
        return rows[CONFIDENCE]

    def _chosen(self, rows: Floats) -> Ints:
        order = super()._chosen(rows)
        return np.resize(order, self._design.top_points) if len(order) else order

    def _points(self, rows: Floats, origin: Floats, mount: Mount) -> Floats:
        points = super()._points(rows, origin, mount)
        return points[farthest_first(points[:, :3])]

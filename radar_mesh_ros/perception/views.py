"""What the localiser sees of the whole room."""

import math

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.grid import Grid
from ..core.pose import Mount, Pose
from .cloud import Cloud
from .design import Design
from .placement import from_floor, to_floor
from .warping import Warp

CELL = 4
"""Voxels along each side of one cell of the localiser's heat map."""
BANDS = 8
"""Height bands of the default localiser, three voxels each; the last takes all that is higher."""
MEMORY_SECONDS = (0.3, 1.5)
"""Time constants of the two fading images that show what has moved and what has always been there."""
IMAGES = 2 + len(MEMORY_SECONDS)
"""The frame itself, those two, and a fading image of how much each cell changes from frame to frame."""
RESTLESS_SECONDS = 0.7
_TRACE = np.float32(1e-12)
"""What the images fade to. On the way to 0 they would become denormal, which is slow to compute with."""


def padded_shape(grid: Grid) -> tuple[int, int, int]:
    """The grid's shape, rounded up so that it can be halved three times."""
    x, y, z = (-(-count // 8) * 8 for count in grid.shape)
    return x, y, z


def cell_centres(grid: Grid) -> Floats:
    """(2, x cell, y cell) the middle of each heat-map cell [m, floor frame]."""
    x, y, _ = padded_shape(grid)
    cells = np.indices((x // CELL, y // CELL, 1))
    return grid.position(cells.reshape(3, -1) * CELL + (CELL - 1) / 2)[:2].reshape(2, x // CELL, y // CELL)


def brightest(shape: tuple[int, ...], flat: Ints, values: Floats) -> Floats:
    """An array of `shape` that holds the largest of the values at each flat index, otherwise 0."""
    array = np.zeros(math.prod(shape), np.float32)
    np.maximum.at(array, flat, values)
    return array.reshape(shape)


def _fade(image: Floats, toward: Floats, time_constants: float) -> None:
    step = toward - image
    step *= np.float32(1 - math.exp(-time_constants))
    image += step


class RoomViews:
    """Makes the localiser's inputs, frame after frame."""

    def __init__(self, design: Design, mount: Mount) -> None:
        self._grid = design.grid
        self._shape = padded_shape(design.grid)

    def forget(self) -> None:
        """Start again, as if no frame had been seen."""

    def move(self, before: Pose, after: Pose) -> None:
        """Note that the radar has a new pose."""

    def __call__(self, cloud: Cloud, elapsed: float) -> dict[str, Floats]:
        """Inputs with a batch axis of one, `elapsed` seconds after the last. The next call reuses them."""
        raise NotImplementedError


class Projections(RoomViews):
    """The paper's three maximum projections of one frame."""

    def __call__(self, cloud: Cloud, elapsed: float) -> dict[str, Floats]:
        """See `RoomViews`."""
        x, y, z = cloud.voxels
        nx, ny, nz = self._shape
        return {
            "top": brightest((1, 1, nx, ny), x * ny + y, cloud.levels),
            "side": brightest((1, 1, nx, nz), x * nz + z, cloud.levels),
            "front": brightest((1, 1, ny, nz), y * nz + z, cloud.levels),
        }


class FadingSlices(RoomViews):
    """Height bands seen from above, of this frame and fading from the last few, which follow the world."""

    def __init__(self, design: Design, mount: Mount) -> None:
        super().__init__(design, mount)
        x, y, _ = self._shape
        self._height = np.array([[mount.height]], np.float32)
        self._images = np.zeros((IMAGES, BANDS, x // 2, y // 2), np.float32)
        self._warp = Warp(self._images.reshape(-1, x // 2, y // 2))
        self._started = False

    def forget(self) -> None:
        """See `RoomViews`."""
        self._images[:] = 0
        self._started = False

    def move(self, before: Pose, after: Pose) -> None:
        """See `RoomViews`."""
        self._height[:] = after.mount.height
        if self._started and (before.x, before.y, before.yaw) != (after.x, after.y, after.yaw):
            self._warp(self._motion(before, after))

    def _motion(self, before: Pose, after: Pose) -> Floats:
        """(2, 3) the affine map from a pixel's row and column to where its place lay before."""
        (x, y, _), (depth, width, _) = self._grid.place_of((0.5, 0.5, 0)), self._grid.voxel
        then_x, then_y = to_floor(before, from_floor(after, x, y))
        cos, sin = math.cos(after.yaw - before.yaw), math.sin(after.yaw - before.yaw)
        rows = (
            (cos, -sin * width / depth, (then_x - x) / (2 * depth)),
            (sin * depth / width, cos, (then_y - y) / (2 * width)),
        )
        return np.array(rows, np.float32)

    def __call__(self, cloud: Cloud, elapsed: float) -> dict[str, Floats]:
        """See `RoomViews`."""
        x, y, z = cloud.voxels
        nx, ny, _ = self._shape
        now, *memories, restless = self._images
        flat = (np.minimum(z // 3, BANDS - 1) * (nx // 2) + (x >> 1)) * (ny // 2) + (y >> 1)
        frame = np.bincount(flat, cloud.levels, now.size).astype(np.float32).reshape(now.shape)
        if self._started:
            now -= frame
            np.abs(now, out=now)
            now += _TRACE
            _fade(restless, now, elapsed / RESTLESS_SECONDS)
        np.add(frame, _TRACE, out=now)
        self._started = True
        for image, seconds in zip(memories, MEMORY_SECONDS, strict=True):
            _fade(image, now, elapsed / seconds)
        return {"slices": self._images.reshape(1, -1, nx // 2, ny // 2), "height": self._height}

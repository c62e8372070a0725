"""What the localiser sees of the whole room."""

import math

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.grid import Grid
from ..core.pose import Mount, Pose
from .cloud import Cloud
from .design import Design
from .placement import from_floor, to_floor

CELL = 4
"""Voxels along each side of one cell of the localiser's heat map."""
BANDS = 8
"""Height bands of the default localiser, three voxels each; the last takes all that is higher."""
MEMORY_SECONDS = (0.3, 1.5)
"""Time constants of the two fading images that show what has moved and what has always been there."""
IMAGES = 2 + len(MEMORY_SECONDS)
"""The frame itself, those two, and a fading image of how much each cell changes from frame to frame."""
RESTLESS_SECONDS = 0.7
_DARK = 0.01
"""A pixel whose summed levels have all faded below this is empty."""
_CORNERS = np.array([[0, 0, 1, 1], [0, 1, 0, 1]], np.float32)[..., None]
"""(x and y, corner, 1) the four pixels around a place."""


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
    image += np.float32(1e-12)  # or what fades becomes denormal, which is slow to compute with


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
        self._pixels = np.indices((x // 2, y // 2, 1), np.float32).reshape(3, -1)
        """(3, pixel) each one's row and column, and 1."""
        self._pixels[2] = 1
        self._limits = np.array([[x // 2], [y // 2]], np.float32)
        self._started = False

    def forget(self) -> None:
        """See `RoomViews`."""
        self._images[:] = 0
        self._started = False

    def move(self, before: Pose, after: Pose) -> None:
        """See `RoomViews`."""
        self._height[:] = after.mount.height
        if self._started and (before.x, before.y, before.yaw) != (after.x, after.y, after.yaw):
            self._warp(before, after)

    def _warp(self, before: Pose, after: Pose) -> None:
        """Resample the images bilinearly, so that they stay still over the floor. Most of a room is dark."""
        rows, columns = self._images.shape[2:]
        flat = self._images.reshape(IMAGES * BANDS, -1)
        lit = np.zeros((rows + 3, columns + 3), bool)  # with a dark border: one pixel before, two after
        lit[1:-2, 1:-2] = flat.max(0).reshape(rows, columns) > _DARK
        sources = self._sources(before, after)
        np.clip(sources, -1, self._limits, out=sources)
        lowest = np.floor(sources)
        cells = ((lowest[0] + 1) * (columns + 2) + (lowest[1] + 1)).astype(np.intp)
        near_light = lit[:-1] | lit[1:]
        (pixels,) = (near_light[:, :-1] | near_light[:, 1:]).take(cells).nonzero()

        corners = lowest.take(pixels, 1)[:, None] + _CORNERS
        shares = 1 - np.abs(sources.take(pixels, 1)[:, None] - corners)
        shares *= (corners >= 0) & (corners < self._limits[:, None])
        indices = (corners[0] * columns + corners[1]).astype(np.intp)
        warped = np.einsum("icp,cp->ip", flat.take(indices, 1, mode="clip"), shares[0] * shares[1])
        flat.fill(0)
        flat[:, pixels] = warped

    def _sources(self, before: Pose, after: Pose) -> Floats:
        """(2, pixel) where each pixel's place lay in the earlier images [pixels]."""
        (first_x, first_y, _), (width, height, _) = self._grid.place_of((0.5, 0.5, 0)), self._grid.voxel
        steps = [(0, 0), (2 * width, 0), (0, 2 * height)]
        places = [to_floor(before, from_floor(after, first_x + x, first_y + y)) for x, y in steps]
        first, down, across = ((np.array(places) - (first_x, first_y)) / (2 * width, 2 * height)).astype("f4")
        sources: Floats = np.array([down - first, across - first, first]).T @ self._pixels
        return sources

    def __call__(self, cloud: Cloud, elapsed: float) -> dict[str, Floats]:
        """See `RoomViews`."""
        x, y, z = cloud.voxels
        nx, ny, _ = self._shape
        now, *memories, restless = self._images
        flat = (np.minimum(z // 3, BANDS - 1) * (nx // 2) + (x >> 1)) * (ny // 2) + (y >> 1)
        frame = np.bincount(flat, cloud.levels, now.size).astype(np.float32).reshape(now.shape)
        if self._started:
            _fade(restless, np.abs(frame - now), elapsed / RESTLESS_SECONDS)
        now[:], self._started = frame, True
        for image, seconds in zip(memories, MEMORY_SECONDS, strict=True):
            _fade(image, now, elapsed / seconds)
        return {"slices": self._images.reshape(1, -1, nx // 2, ny // 2), "height": self._height}

"""Moving images that are mostly dark, at the cost of their lit pixels."""

import numpy as np

from ..core.arrays import Floats

_DARK = 0.01
"""A pixel whose channels are all under this is empty."""


class Warp:
    """Resamples contiguous (channel, row, column) images bilinearly, in place. Around them it is dark."""

    def __init__(self, images: Floats) -> None:
        channels, rows, columns = images.shape
        self._flat = images.reshape(channels, -1)
        # Places are counted in a frame with a dark border, two pixels wide. What lies beyond is put there.
        self._stride, self._framed_size = columns + 4, (rows + 4) * (columns + 4)
        row, column = np.indices((rows, columns)).reshape(2, -1)
        self._framed = (row + 2) * self._stride + column + 2
        self._pixels = np.array([row, column, np.ones_like(row)], np.float32)
        self._corners = np.array([[0], [1], [self._stride], [self._stride + 1]])

    def __call__(self, sources: Floats) -> None:
        """Give each pixel what lay at the (2, 3) affine map of its row and column."""
        (lit,) = (self._flat.max(0) > _DARK).nonzero()
        framed = self._framed.take(lit)
        # A pixel's channels are put side by side, so that it is one quick copy. The first is dark.
        values = np.zeros((len(lit) + 1, len(self._flat)), np.float32)
        values[1:] = self._flat.take(lit, 1).T
        slots = np.zeros(self._framed_size, np.intp)
        slots[framed] = np.arange(1, len(values))
        touches_light = np.zeros(self._framed_size, bool)
        touches_light[framed - self._corners] = True

        places = sources @ self._pixels + 2
        lowest = np.floor(places)
        row, column = lowest
        cells = (row * self._stride + np.minimum(np.maximum(column, 0), self._stride - 1)).astype(np.intp)
        (reached,) = touches_light.take(cells, mode="clip").nonzero()
        beyond = (places - lowest).take(reached, 1)
        down, across = np.array([1 - beyond, beyond]).swapaxes(0, 1)
        corners = values.take(slots.take(cells.take(reached) + self._corners), 0)
        self._flat.fill(0)
        self._flat[:, reached] = np.einsum("cpi,cp->pi", corners, (down[:, None] * across).reshape(4, -1)).T

"""The default preset's coarse localisation.

It gives (batch, 4, x cell, y cell): the log odds that a pelvis is at that cell, and where exactly it
would be [m, floor frame].
"""

import numpy as np
import torch
from torch import Tensor, nn

from ....core.grid import Grid
from ....perception.views import BANDS, IMAGES, cell_centres
from ..blocks import conv2d, enlarge, fixed
from ..grid.stage1 import PRIOR_LOGIT

_OUTPUT_SCALES = np.array([2, 0.25, 0.25, 0.25])
"""Of the log odds, and of the pelvis's offset from its cell [m]."""


class SliceLocaliser(nn.Module):
    """The room from above, with its height bands and their recent past as channels."""

    cells: Tensor

    def __init__(self, grid: Grid) -> None:
        super().__init__()
        centres = torch.from_numpy(cell_centres(grid))
        rest = torch.ones_like(centres[:1])
        self.register_buffer(
            "cells", torch.cat([PRIOR_LOGIT * rest, centres, 0.9 * rest])[None], persistent=False
        )
        self.scales = fixed(_OUTPUT_SCALES[:, None, None])
        self.stem = conv2d(BANDS * IMAGES, 32, 2)
        self.down = conv2d(32, 48, 2)
        self.place = nn.Conv2d(3, 48, 1)
        self.height = nn.Linear(1, 48)
        self.near = conv2d(48, 48)
        self.whole = nn.Linear(48, 48)
        self.far = conv2d(48, 48, dilation=2)
        self.up = nn.Conv2d(48, 32, 1)
        self.head = nn.Sequential(conv2d(32, 16), nn.Conv2d(16, 4, 1))

    def forward(self, slices: Tensor, height: Tensor) -> Tensor:
        """(batch, band and age, x, y) summed levels, and (batch, 1) mount height [m]."""
        fine = self.stem(slices)
        xy = self.cells[:, 1:3, ::2, ::2] / 3
        place = self.place(torch.cat([xy, xy[:, 1:].abs()], 1))
        coarse = self.near(self.down(fine) + place + self.height(height)[..., None, None])
        # A ghost is known by the brighter original somewhere else in the room.
        coarse = coarse + self.far(coarse + self.whole(coarse.amax((2, 3)))[..., None, None])
        out: Tensor = self.head(fine + enlarge(self.up(coarse), fine))
        return out.float() * self.scales + self.cells

"""The paper's coarse localisation.

It gives (batch, 4, x cell, y cell): the log odds that a pelvis is at that cell, and where exactly it
would be [m, floor frame].
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d

from ....core.grid import Grid
from ....perception.views import CELL, cell_centres, padded_shape
from ..blocks import conv2d
from ..grid.stage1 import PRIOR_LOGIT


class ProjectionLocaliser(nn.Module):
    """A light CNN on each of three projections, averaged over their shared axes.

    Each view gives a heat map. Its soft-argmax within 0.5 m of a cell is that view's centre, so that
    two people do not average into one.
    """

    xy: Tensor
    z: Tensor

    def __init__(self, grid: Grid) -> None:
        super().__init__()
        layers = np.arange(0, padded_shape(grid)[2], CELL, dtype=np.float32) + (CELL - 1) / 2
        self.register_buffer("xy", torch.from_numpy(cell_centres(grid))[None], persistent=False)
        self.register_buffer("z", torch.from_numpy(grid.origin[2] + grid.voxel[2] * layers), persistent=False)
        self.views = nn.ModuleList(
            nn.Sequential(
                conv2d(1, 16, 2), conv2d(16, 32, 2), conv2d(32, 32, dilation=2), nn.Conv2d(32, 1, 1)
            )
            for _ in range(3)
        )

    def forward(self, top: Tensor, side: Tensor, front: Tensor) -> Tensor:
        """(batch, 1, x, y), (batch, 1, x, z) and (batch, 1, y, z) maximum projections."""
        logits = [
            net(view).float() + PRIOR_LOGIT for net, view in zip(self.views, (top, side, front), strict=True)
        ]
        above, aside, ahead = (logit.clamp(-20, 20).exp() for logit in logits)
        from_above = avg_pool2d(above * self.xy, 5, 1, 2) / avg_pool2d(above, 5, 1, 2)
        x, z_aside = self._upright(aside, self.xy[:, :1, :, :1])
        y, z_ahead = (part.mT for part in self._upright(ahead, self.xy[:, 1:, :1].mT))
        centre = [from_above[:, :1] + x, from_above[:, 1:] + y, z_aside + z_ahead]
        return torch.cat([logits[0], *(part / 2 for part in centre)], 1)

    def _upright(self, weights: Tensor, along: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, 1, cell, 1) horizontal and vertical soft-argmax around each cell of an upright view."""
        total, across, up = (
            avg_pool2d(part.sum(3, keepdim=True), (5, 1), 1, (2, 0))
            for part in (weights, weights * along, weights * self.z)
        )
        return across / total, up / total

"""RT-Mesh (Fan et al. 2025), the network of the M4Human benchmark: 2.66 G multiply-adds a frame.

Layers that the original declares and never runs are left out.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import max_pool2d

from ....core.grid import Grid
from ..blocks import fixed, mlp
from ..paper.windowed import WINDOW, Heads
from .inputs import MIDDLE

INPUT_SHAPE = (WINDOW, 1, 121, 111, 31)
"""Frame, value, and the grid's y, x and z: across, then range, as in the original."""
_CROP = (40, 32, 24)
_HEADS = 8


class _Attention(nn.Module):
    """With `gated`, as in the original, its share starts at 0 and is learnt."""

    def __init__(self, width: int, gated: bool) -> None:
        super().__init__()
        self.gate = nn.Parameter(torch.zeros(1)) if gated else 1.0
        self.projections = nn.ModuleList(nn.Conv3d(width, width, 1) for _ in range(3))

    def forward(self, volume: Tensor) -> Tensor:
        query, key, value = (
            layer(volume).flatten(2).unflatten(1, (_HEADS, -1)) for layer in self.projections
        )
        weights = (query.mT @ key / query.shape[2] ** 0.5).softmax(-1)
        return volume + self.gate * (value @ weights.mT).reshape(volume.shape)


def _trunk(channels: int, width: int, gated: bool) -> nn.Sequential:
    halvings = [
        layer
        for a, b in ((channels, 64), (64, 128), (128, 256))
        for layer in (nn.Conv3d(a, b, 3, 2, 1), nn.ReLU())
    ]
    return nn.Sequential(
        *halvings, nn.Conv3d(256, width, 3, 1, 1), _Attention(width, gated), _Attention(width, gated),
        nn.ConvTranspose3d(width, width, 3, 1, 1), nn.Conv3d(width, 256, 1), nn.ReLU(),
    )  # fmt: skip


class RtMesh(nn.Module):
    """A localiser on the whole tensor, then a mesh branch on a crop. With `hre`, a voxel has two values."""

    corners: Tensor

    def __init__(self, hre: bool = False, gated: bool = True) -> None:
        super().__init__()
        values = 1 + hre
        self.localiser, self.coarse = (
            _trunk(values * INPUT_SHAPE[4], 256, gated),
            nn.Linear(256 * 5 * 4, 1024),
        )
        self.centre = nn.Sequential(nn.LayerNorm(1024), mlp(1024, 256), nn.Linear(256, 2))
        self.mesh, self.fine = _trunk(values * WINDOW, 512, gated), nn.Linear(256 * 5 * 4 * 3, 1024)
        self.heads = Heads(1024)
        self.middle = fixed(MIDDLE)
        grid = Grid()
        corners = grid.position(np.array([(0, 0, 0), grid.shape]).T - [0, 1]).T[:, :2]
        self.register_buffer("corners", torch.from_numpy(corners.copy()), persistent=False)

    def forward(self, tensors: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """(batch, *INPUT_SHAPE) to what `Heads` gives, and the (batch, 2) centre [m, floor frame]."""
        heights_as_channels = tensors.permute(0, 2, 5, 1, 3, 4).flatten(1, 2)
        coarse = self.coarse(max_pool2d(self.localiser(heights_as_channels)[:, :, 0], 3).flatten(1))
        shares = self.centre(coarse).float().sigmoid()
        crops = []
        for tensor, (along, across) in zip(
            tensors.flatten(1, 2)[..., : _CROP[2]], shares.detach(), strict=True
        ):
            for axis, share in ((1, across), (2, along)):
                size, length = tensor.shape[axis], _CROP[axis - 1]
                start = (share * (size - 1) - length / 2).long().clamp(0, size - length)
                tensor = tensor.index_select(axis, start + torch.arange(length, device=start.device))
            crops.append(tensor)
        features = coarse + self.fine(self.mesh(torch.stack(crops)).flatten(1))
        body, pose = self.heads(features, self.middle)
        return body, pose, self.corners[0].lerp(self.corners[1], shares)

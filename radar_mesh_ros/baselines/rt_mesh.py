"""RT-Mesh (Fan et al. 2025), the network of the M4Human benchmark: 2.66 G multiply-adds a frame.

Layers that the original declares and never runs are left out.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import max_pool2d

INPUT_SHAPE = (4, 121, 111, 31)
"""Frame, x (right), y (range), z."""
_CROP = (40, 32, 24)
_HEADS = 8


class _Attention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.projections = nn.ModuleList(nn.Conv3d(width, width, 1) for _ in range(3))

    def forward(self, volume: Tensor) -> Tensor:
        query, key, value = (
            layer(volume).flatten(2).unflatten(1, (_HEADS, -1)) for layer in self.projections
        )
        weights = (query.mT @ key / query.shape[2] ** 0.5).softmax(-1)
        return volume + (value @ weights.mT).reshape(volume.shape)


def _trunk(channels: int, width: int) -> nn.Sequential:
    halvings = [
        layer
        for a, b in ((channels, 64), (64, 128), (128, 256))
        for layer in (nn.Conv3d(a, b, 3, 2, 1), nn.ReLU())
    ]
    return nn.Sequential(
        *halvings, nn.Conv3d(256, width, 3, 1, 1), _Attention(width), _Attention(width),
        nn.ConvTranspose3d(width, width, 3, 1, 1), nn.Conv3d(width, 256, 1), nn.ReLU(),
    )  # fmt: skip


def _head(outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.LayerNorm(1024), nn.Linear(1024, 256), nn.ReLU(), nn.Linear(256, outputs))


class RtMesh(nn.Module):
    """A localiser on the whole tensor, then a mesh branch on a crop."""

    def __init__(self) -> None:
        super().__init__()
        self.localiser, self.coarse, self.centre = (
            _trunk(INPUT_SHAPE[3], 256),
            nn.Linear(256 * 5 * 4, 1024),
            _head(2),
        )
        self.mesh, self.fine = _trunk(INPUT_SHAPE[0], 512), nn.Linear(256 * 5 * 4 * 3, 1024)
        self.heads = nn.ModuleList(_head(size) for size in (3, 63, 10, 3, 1))

    def forward(self, tensors: Tensor) -> Tensor:
        """(1, *INPUT_SHAPE) to (1, 80): orientation, pose, betas, translation, gender."""
        coarse = self.coarse(
            max_pool2d(self.localiser(tensors.permute(0, 4, 1, 2, 3))[:, :, 0], 3).flatten(1)
        )
        crop = tensors[..., : _CROP[2]]
        for axis, share in enumerate(self.centre(coarse)[0].sigmoid()):
            start = (share * (INPUT_SHAPE[1 + axis] - _CROP[axis])).long()
            crop = crop.index_select(2 + axis, start + torch.arange(_CROP[axis]))
        features = coarse + self.fine(self.mesh(crop).flatten(1))
        return torch.cat([head(features) for head in self.heads], 1)

"""The default stage 2's shape tokens, as seen along the line of sight, where a radar blurs everyone alike.

Each encoder's `view` takes (batch, ...) inputs and the (batch, 3, 3) axes of that line, as rows in the
floor frame. Its `forward` makes (batch, token) of the view.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import grid_sample

from ....core.body.skeleton import JOINTS
from ....perception.roi import POINT_FEATURES, POINT_FLIP, VOLUME_SHAPE
from ..blocks import conv2d, fixed, mlp

TOKEN = 256
_DEPTHS, _SIDES = VOLUME_SHAPE[1], VOLUME_SHAPE[2] // 2
_POINT_CENTRE = {"z": 1.1, "level": 0.6, "confidence": 0.8}
_POINT_SCALE = {"x": 5, "y": 4, "z": 3, "level": 2, "confidence": 2, "velocity": 2}
"""These bring each of the `POINT_FEATURES` to a spread of about 1 around 0."""


class VolumeEncoder(nn.Module):
    """Convolutions over depth and side, with heights as channels."""

    lattice: Tensor

    def __init__(self) -> None:
        super().__init__()
        depth, side = ((torch.arange(count) + 0.5) * 2 / count - 1 for count in (_DEPTHS, _SIDES))
        self.register_buffer("lattice", torch.cartesian_prod(depth, side), persistent=False)
        self.layers = nn.Sequential(
            conv2d(VOLUME_SHAPE[0], 48, (2, 1)),
            conv2d(48, 80, 2),
            conv2d(80, 96),
            conv2d(96, 128, 2),
            nn.Flatten(),
            nn.Linear(128 * (_DEPTHS // 8) * (_SIDES // 4), TOKEN),
        )

    def view(self, volume: Tensor, axes: Tensor) -> Tensor:
        """(batch, z, x, y) RoIs to (batch, z, depth, side)."""
        where = self.lattice @ axes[:, :2, :2].flip(2)  # grid_sample takes the last axis first
        return grid_sample(volume, where.reshape(-1, _DEPTHS, _SIDES, 2), align_corners=False)

    def mirrored(self, view: Tensor) -> Tensor:
        """Left and right swapped."""
        return view @ torch.eye(_SIDES).flip(0)  # several times faster in ONNX Runtime than flipping it

    def forward(self, view: Tensor) -> Tensor:
        """See the module."""
        token: Tensor = self.layers(view)
        return token


class PointEncoder(nn.Module):
    """A PointNet."""

    def __init__(self) -> None:
        super().__init__()
        self.centre = fixed([_POINT_CENTRE.get(name, 0) for name in POINT_FEATURES])
        self.scale = fixed([_POINT_SCALE.get(name, 1) for name in POINT_FEATURES])
        self.each = mlp(len(POINT_FEATURES), 64, 128)
        self.all = nn.Sequential(mlp(2 * 128 + 1, TOKEN), nn.Linear(TOKEN, TOKEN))

    def view(self, points: Tensor, axes: Tensor) -> Tensor:
        """(batch, point, feature) to the same."""
        return torch.cat([points[..., :3] @ axes.mT, points[..., 3:]], -1)

    def mirrored(self, view: Tensor) -> Tensor:
        """Left and right swapped."""
        return view * torch.from_numpy(POINT_FLIP)

    def forward(self, view: Tensor) -> Tensor:
        """See the module."""
        present = view[..., -1:]
        features = self.each((view - self.centre) * self.scale)
        features = features * present.to(features.dtype)
        count = present.sum(1)
        token: Tensor = self.all(
            torch.cat([features.max(1).values, features.sum(1) / (count + 1), (count + 1).log() / 2], 1)
        )
        return token


class SkeletonEncoder(nn.Module):
    """Reads the truth, to teach the others."""

    def __init__(self) -> None:
        super().__init__()
        self.centre = fixed([0, 0, 1])
        self.layers = nn.Sequential(nn.Flatten(), mlp(3 * JOINTS, TOKEN, TOKEN), nn.Linear(TOKEN, TOKEN))

    def view(self, joints: Tensor, axes: Tensor) -> Tensor:
        """(batch, 22, 3) [m, from the RoI's origin] to the same."""
        return joints @ axes.mT

    def forward(self, view: Tensor) -> Tensor:
        """See the module."""
        token: Tensor = self.layers(4 * (view - self.centre))
        return token

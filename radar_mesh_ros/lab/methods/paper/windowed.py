"""The paper's stage 2: shape and motion branches over four frames, fused by attention."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ....core.body.rotations import to_rotvec
from ....core.body.skeleton import BETAS, JOINTS, UPRIGHT
from ....perception.design import Design
from ....perception.reflection import ELAPSED
from ....perception.roi import VOLUME_SHAPE
from ..blocks import conv3d, enlarge, mlp
from .pointnet2 import PointNet2

WINDOW = 4
_WIDTH = 256
_VOXELS = math.prod(VOLUME_SHAPE)


def from_rotvecs(rotvecs: Tensor) -> Tensor:
    """(..., 3) rotation vectors to (..., 3, 3) matrices, differentiably."""
    angle = (rotvecs.square().sum(-1, keepdim=True) + 1e-12).sqrt()
    x, y, z = (rotvecs / angle).unbind(-1)
    cross = torch.stack([0 * x, -z, y, z, 0 * x, -x, -y, x, 0 * x], -1).unflatten(-1, (3, 3))
    return (
        torch.eye(3, device=x.device)
        + angle.sin()[..., None] * cross
        + (1 - angle.cos())[..., None] * (cross @ cross)
    )


def realigned(volumes: Tensor, shifts: Tensor) -> Tensor:
    """Bring (batch, frame, z, x, y) volumes into RoIs that lie (batch, frame, 3) voxels further on."""
    for axis, along in ((3, 0), (4, 1), (2, 2)):
        size = volumes.shape[axis]
        shape = [size if other == axis else 1 for other in range(5)]
        index = torch.arange(size, device=volumes.device).view(shape) + shifts[..., along, None, None, None]
        volumes = volumes.gather(axis, index.clamp(0, size - 1).expand_as(volumes)) * (
            (index >= 0) & (index < size)
        )
    return volumes


class Heads(nn.Module):
    """Orientation, pose, shape, translation and gender from one token."""

    upright: Tensor

    def __init__(self, width: int = _WIDTH) -> None:
        super().__init__()
        sizes = (3, 3 * (JOINTS - 1), BETAS, 3, 1)
        self.heads = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(width), mlp(width, _WIDTH), nn.Linear(_WIDTH, size)) for size in sizes
        )
        # Not in the paper, so it reads the token without changing what is learnt.
        self.extras = nn.Sequential(nn.LayerNorm(width), mlp(width, 64), nn.Linear(64, 3 + JOINTS))
        self.register_buffer("upright", torch.from_numpy(to_rotvec(UPRIGHT)), persistent=False)

    def forward(self, token: Tensor, origin: Tensor) -> tuple[Tensor, Tensor]:
        """A (batch, value) body laid out as `Estimate`, and its (batch, 21, 3) pose vectors [rad]."""
        with torch.autocast(token.device.type, enabled=False):
            orientation, pose, betas, pelvis, gender = (head(token.float()) for head in self.heads)
            rotvecs = torch.cat([orientation + self.upright, pose], 1).unflatten(1, (JOINTS, 3))
            parts = [
                from_rotvecs(rotvecs).flatten(1),
                origin + pelvis,
                betas,
                gender,
                self.extras(token.float().detach()),
            ]
        return torch.cat(parts, 1), rotvecs[:, 1:]


class Teacher(nn.Module):
    """Sees the whole body's surface. Its token is what the shape branch is taught to give."""

    def __init__(self) -> None:
        super().__init__()
        self.shape = PointNet2(_WIDTH)
        self.heads = Heads()


class MotionBranch(nn.Module):
    """A 3D U-Net on difference volumes. Its decoder gives scene flow, and is only used to train."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.ModuleList(
            [
                conv3d(WINDOW - 1, 16),
                nn.Sequential(conv3d(16, 32, 2), conv3d(32, 32)),
                nn.Sequential(conv3d(32, 64, 2), conv3d(64, 64)),
                nn.Sequential(conv3d(64, 128, 2), conv3d(128, 128)),
            ]
        )
        self.token = nn.Linear(128, _WIDTH)
        self.decoder = nn.ModuleList([conv3d(128, 64), conv3d(64, 32), conv3d(32, 16)])
        self.flow_head = nn.Conv3d(16, 3, 1)

    def forward(self, differences: Tensor) -> tuple[Tensor, list[Tensor]]:
        """(batch, 3, z, x, y) to a (batch, width) motion token and the features of each level."""
        levels = [differences]
        for level in self.encoder:
            levels.append(level(levels[-1]))
        return self.token(levels[-1].mean((2, 3, 4))), levels[1:]

    def flow(self, levels: list[Tensor]) -> Tensor:
        """(batch, 3, z, x, y) each voxel's displacement since the frame before [m]."""
        features = levels[-1]
        for up, skip in zip(self.decoder, levels[-2::-1], strict=True):
            features = enlarge(up(features), skip) + skip
        flow: Tensor = self.flow_head(features)
        return flow


class Window(NamedTuple):
    """All that training needs of one pass."""

    body: Tensor
    pose_rotvecs: Tensor
    shape_tokens: Tensor
    motion_levels: list[Tensor]


class WindowedRecovery(nn.Module):
    """Reflections of four frames in, the body in the last one out."""

    state_size = (WINDOW - 1) * (_WIDTH + _VOXELS + 3)
    voxel: Tensor

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.register_buffer("voxel", torch.tensor(design.grid.voxel), persistent=False)
        self.shape = PointNet2(_WIDTH)
        self.motion = MotionBranch() if design.motion else None
        self.order = nn.Parameter(0.02 * torch.randn(1 + WINDOW, _WIDTH))
        self.place = nn.Linear(3, _WIDTH)
        self.attention = nn.Sequential(
            *(
                nn.TransformerEncoderLayer(_WIDTH, 8, 4 * _WIDTH, 0.1, batch_first=True, norm_first=True)
                for _ in range(2)
            )
        )
        self.heads = Heads()

    def forward(self, inputs: dict[str, Tensor]) -> Window:
        """Run (batch, 4, ...) inputs."""
        tokens = self.shape(inputs["points"].flatten(0, 1)).unflatten(0, (-1, WINDOW))
        return self._fuse(tokens, inputs["volume"], inputs["context"][..., :3])

    def _fuse(self, tokens: Tensor, volumes: Tensor, origins: Tensor) -> Window:
        travel = origins[:, -1:] - origins
        motion, levels = torch.zeros_like(tokens[:, 0]), []  # `order` alone is then the query
        if self.motion:
            earlier = realigned(volumes[:, :-1], (travel[:, :-1] / self.voxel).round().long())
            motion, levels = self.motion(volumes[:, -1:] - earlier)
        sequence = torch.cat([motion[:, None], tokens + self.place(travel)], 1) + self.order
        body, pose = self.heads(self.attention(sequence)[:, 0], origins[:, -1])
        return Window(body, pose, tokens, levels)

    def step(self, inputs: dict[str, Tensor], state: Tensor) -> tuple[Tensor, Tensor]:
        """Encode one frame, and fuse it with the three in (batch, state). A first frame is repeated."""
        context = inputs["context"]
        newest = torch.cat([self.shape(inputs["points"]), inputs["volume"].flatten(1), context[:, :3]], 1)[
            :, None
        ]
        kept = torch.where(context[:, ELAPSED, None, None] > 0, state.unflatten(1, (WINDOW - 1, -1)), newest)
        window = torch.cat([kept, newest], 1)
        tokens, volumes, origins = window.split([_WIDTH, _VOXELS, 3], 2)
        return self._fuse(tokens, volumes.unflatten(2, VOLUME_SHAPE), origins).body, window[:, 1:].flatten(1)

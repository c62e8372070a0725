"""The default stage 2: a shape token per frame, its change as the motion cue, and a GRU.

It works as seen along the line of sight, where a radar blurs everyone alike.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import grid_sample, normalize

from ..body.skeleton import BETAS, JOINTS, UPRIGHT
from ..perception.design import Design
from ..perception.roi import POINT_FEATURES, VOLUME_SHAPE
from .blocks import conv2d, mlp

_TOKEN, _MOTION, _MEMORY, _HEAD = 256, 64, 320, 512
_DEPTHS, _SIDES = VOLUME_SHAPE[1], VOLUME_SHAPE[2] // 2
_OUTPUTS = (JOINTS * 6, 3, BETAS, 1, 3)


def turned(vectors: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """Rotate the first two of the last axis's values anticlockwise; `cos` and `sin` are (..., 1)."""
    x, y = vectors[..., :1], vectors[..., 1:2]
    return torch.cat([cos * x - sin * y, sin * x + cos * y, vectors[..., 2:]], -1)


def from_6d(columns: Tensor) -> Tensor:
    """(..., 3, 3) rotations from (..., 2, 3) rough first and second columns (Zhou et al. 2019)."""
    first, second = normalize(columns[..., 0, :], dim=-1), columns[..., 1, :]
    second = normalize(second - (first * second).sum(-1, keepdim=True) * first, dim=-1)
    return torch.stack([first, second, torch.linalg.cross(first, second)], -1)


class VolumeEncoder(nn.Module):
    """Convolutions over depth and side, with heights as channels."""

    lattice: Tensor

    def __init__(self) -> None:
        super().__init__()
        depth, side = ((torch.arange(count) + 0.5) * 2 / count - 1 for count in (_DEPTHS, _SIDES))
        self.register_buffer("lattice", torch.cartesian_prod(depth, side).flip(1), persistent=False)
        self.layers = nn.Sequential(
            conv2d(VOLUME_SHAPE[0], 48, (2, 1)),
            conv2d(48, 80, 2),
            conv2d(80, 96),
            conv2d(96, 128, 2),
            nn.Flatten(),
            nn.Linear(128 * (_DEPTHS // 8) * (_SIDES // 4), _TOKEN),
        )

    def forward(self, volume: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        """(batch, z, x, y) RoIs at (batch, 1) azimuths, to (batch, token)."""
        where = turned(self.lattice.expand(cos.shape[0], -1, -1), cos[:, None], -sin[:, None])
        seen = grid_sample(volume, where.reshape(-1, _DEPTHS, _SIDES, 2), align_corners=False)
        token: Tensor = self.layers(seen)
        return token


class PointEncoder(nn.Module):
    """A PointNet."""

    def __init__(self) -> None:
        super().__init__()
        self.each = mlp(len(POINT_FEATURES), 64, 128)
        self.all = nn.Sequential(mlp(2 * 128 + 1, _TOKEN), nn.Linear(_TOKEN, _TOKEN))

    def forward(self, points: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        """(batch, point, feature) at (batch, 1) azimuths, to (batch, token)."""
        present = points[..., -1:]
        seen = turned(points, cos[:, None], -sin[:, None]) - points.new_tensor([0, 0, 1.1, 0.6, 0.8, 0, 0, 0])
        features = self.each(seen * points.new_tensor([5, 4, 3, 2, 2, 2, 1, 1]))
        features = features * present.to(features.dtype)
        count = present.sum(1)
        token: Tensor = self.all(
            torch.cat([features.max(1).values, features.sum(1) / (count + 1), (count + 1).log() / 2], 1)
        )
        return token


class RecurrentRecovery(nn.Module):
    """Reflections of successive frames in, a body for each out."""

    state_size = _MEMORY + _TOKEN
    rest_columns: Tensor

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.reads = "volume" if design.reads_volume else "points"
        self.encoder = VolumeEncoder() if design.reads_volume else PointEncoder()
        self.situation = nn.Sequential(mlp(8, 64), nn.Linear(64, _TOKEN))
        self.norm = nn.LayerNorm(_TOKEN)
        self.motion = mlp(_TOKEN + 8, _MOTION)
        self.gates_in = nn.Linear(_TOKEN + _MOTION, 3 * _MEMORY)
        self.gates_back = nn.Linear(_MEMORY, 3 * _MEMORY)
        self.trunk = mlp(_MEMORY + _TOKEN, _HEAD)
        self.body_head = nn.Linear(_HEAD, sum(_OUTPUTS))
        self.radius_head = nn.Linear(_HEAD, JOINTS)
        nn.init.zeros_(self.body_head.weight)
        nn.init.zeros_(self.body_head.bias)
        columns = torch.eye(3).repeat(JOINTS, 1, 1)
        columns[0] = torch.from_numpy(UPRIGHT).T
        columns[0, 0] *= 0.05  # No heading is likelier than another.
        self.register_buffer("rest_columns", columns[:, :2].clone(), persistent=False)

    def forward(self, inputs: dict[str, Tensor], state: Tensor) -> tuple[Tensor, Tensor]:
        """Run (batch, frame, ...) inputs on from a (batch, state) memory.

        Returns:
            (batch, frame, value) bodies laid out as `Estimate`, and the memory after the last frame.
        """
        context = inputs["context"]
        origin, height, elapsed, shift = context.split([3, 1, 1, 2], -1)
        distance = origin[..., :2].norm(dim=-1, keepdim=True).clamp_min(0.1)
        cos, sin = origin[..., :1] / distance, origin[..., 1:2] / distance
        going_on = (elapsed > 0).float()
        scaled = [
            distance / 1.5 - 2,
            cos * 4 - 3,
            origin[..., 2:] * 3,
            height * 2 - 2.6,
            elapsed.clamp_max(0.4) * 10 - 1,
            going_on,
        ]
        situation = torch.cat([*scaled, turned(shift, cos, -sin) * 8], -1)

        shape = self.encoder(inputs[self.reads].flatten(0, 1), cos.flatten(0, 1), sin.flatten(0, 1))
        tokens = self.norm(shape.reshape(*context.shape[:2], _TOKEN).float() + self.situation(situation))
        memory, last = state.split([_MEMORY, _TOKEN], 1)
        change = (tokens - torch.cat([last[:, None], tokens[:, :-1]], 1)) * going_on
        gates = self.gates_in(
            torch.cat([tokens, self.motion(torch.cat([change, situation], -1))], -1)
        ).float()
        memories = []
        for gate, keep in zip(gates.unbind(1), going_on.unbind(1), strict=True):
            memory = self._remember(gate, memory * keep)
            memories.append(memory)
        features = self.trunk(torch.cat([torch.stack(memories, 1), tokens], -1)).float()
        with torch.autocast(context.device.type, enabled=False):
            return self._decode(features, origin, cos, sin), torch.cat([memory, tokens[:, -1]], 1)

    def _remember(self, gates: Tensor, memory: Tensor) -> Tensor:
        """One step of a GRU. torch's own cannot start afresh in the middle of a sequence."""
        sizes = [2 * _MEMORY, _MEMORY]
        (opening, news), (opening_back, news_back) = (
            gates.split(sizes, 1),
            self.gates_back(memory).float().split(sizes, 1),
        )
        reset, update = (opening + opening_back).sigmoid().chunk(2, 1)
        return memory + update * ((news + reset * news_back).tanh() - memory)

    def _decode(self, features: Tensor, origin: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        columns, pelvis, betas, gender, velocity = self.body_head(features).split(_OUTPUTS, -1)
        columns = columns.unflatten(-1, (JOINTS, 2, 3)) + self.rest_columns
        root = turned(columns[..., :1, :, :], cos[..., None, None], sin[..., None, None])
        rotmats = from_6d(torch.cat([root, columns[..., 1:, :, :]], -3))
        pelvis = origin + turned(pelvis * 0.2, cos, sin) + pelvis.new_tensor([0, 0, 0.9])
        log_radius = self.radius_head(features) - 1.8
        return torch.cat(
            [rotmats.flatten(-3), pelvis, betas, gender, turned(velocity, cos, sin), log_radius], -1
        )

    def step(self, inputs: dict[str, Tensor], state: Tensor) -> tuple[Tensor, Tensor]:
        """As `forward`, for one frame and without the frame axis."""
        bodies, state = self.forward({name: value[:, None] for name, value in inputs.items()}, state)
        return bodies[:, 0], state

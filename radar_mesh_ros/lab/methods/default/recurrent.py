"""The default stage 2: a shape token per frame, its change as the motion cue, and a GRU."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ....core.arrays import Floats
from ....core.body.skeleton import BETAS, JOINTS, MIRRORED, UPRIGHT, mirror_pose
from ....perception.design import Design
from ..blocks import fixed, mlp
from .encoders import TOKEN, PointEncoder, SkeletonEncoder, VolumeEncoder

_MOTION = 64
_MEMORY = 320
_HEAD = 512
_SITUATION = {
    "distance": (1 / 1.5, 2),
    "cos_azimuth": (4, 3),
    "origin_height": (3, 0),
    "mount_height": (2, 2.6),
    "elapsed": (10, 1),
    "going_on": (1, 0),
    "moved_away": (8, 0),
    "moved_left": (8, 0),
}
"""What is known of a frame beside its reflections, with the scale and then the offset that normalise it."""
_GOING_ON = list(_SITUATION).index("going_on")
"""The place in a situation that is 0 in a track's first frame, and otherwise 1."""
_LONGEST_ELAPSED = 0.4
"""[s]."""
_PELVIS_HEIGHT = 0.9
_LOG_RADIUS = -1.8
"""An untrained network's guesses [m, and its logarithm]."""
_OUTPUTS = (JOINTS * 6, 3, BETAS, 1, 3, JOINTS)
"""Two columns of each rotation, then the pelvis, betas, gender, velocity and log radii."""


def from_6d(columns: Tensor) -> Tensor:
    """(..., 3, 3) rotations from (..., 2, 3) rough first and second columns (Zhou et al. 2019)."""
    first, second = columns.unbind(-2)
    first = first / (first.norm(dim=-1, keepdim=True) + 1e-12)
    second = second - (first * second).sum(-1, keepdim=True) * first
    second = second / (second.norm(dim=-1, keepdim=True) + 1e-12)
    # The cross product, in far fewer ONNX operations than torch's own.
    cycle = torch.eye(3, device=columns.device).roll(1, 0)
    return torch.stack([first, second, (first * (second @ cycle) - (first @ cycle) * second) @ cycle], -1)


def _mirror_matrix() -> Floats:
    """(output, output) swaps left and right in what the heads give."""
    units = np.split(np.eye(sum(_OUTPUTS), dtype=np.float32), np.cumsum(_OUTPUTS)[:-1], 1)
    columns, pelvis, betas, gender, velocity, radii = units
    rotations = np.pad(columns.reshape(-1, JOINTS, 2, 3).swapaxes(2, 3), [(0, 0)] * 3 + [(0, 1)])
    columns = mirror_pose(rotations)[..., :2].swapaxes(2, 3).reshape(columns.shape)
    flip = np.array([1, -1, 1], np.float32)
    return np.hstack([columns, pelvis * flip, betas, gender, velocity * flip, radii[:, MIRRORED]])


class _LineOfSight(nn.Module):
    """To (batch, 3) floor positions: the (batch, 1) distance [m], and (batch, 3, 3) axes in rows."""

    def __init__(self) -> None:
        super().__init__()
        # A yaw's flattened matrix is its cosine and sine times `spread`, plus `up`.
        self.spread = fixed([[1, 0, 0, 0, 1, 0, 0, 0, 0], [0, 1, 0, -1, 0, 0, 0, 0, 0]])
        self.up = fixed([0] * 8 + [1])

    def forward(self, origin: Tensor) -> tuple[Tensor, Tensor]:
        xy = origin[:, :2]
        distance = xy.norm(dim=-1, keepdim=True).clamp_min(0.1)
        return distance, ((xy / distance) @ self.spread + self.up).reshape(-1, 3, 3)


class Pass(NamedTuple):
    """All that training needs of some frames."""

    bodies: Tensor
    """(batch, frame, value) laid out as `Estimate`."""
    state: Tensor
    """(batch, memory) after the last frame."""
    tokens: Tensor
    """(batch, frame, token)."""


class RecurrentRecovery(nn.Module):
    """Reflections of successive frames in, a body for each out. A `teacher` reads the true joints instead."""

    memory_size = _MEMORY + TOKEN
    state_size = 2 * memory_size

    def __init__(self, design: Design, teacher: bool = False) -> None:
        super().__init__()
        self.reads = "joints" if teacher else "volume" if design.reads_volume else "points"
        self.encoder: Any = {"joints": SkeletonEncoder, "volume": VolumeEncoder, "points": PointEncoder}[
            self.reads
        ]()
        self.situation = nn.Sequential(mlp(len(_SITUATION), 64), nn.Linear(64, TOKEN))
        self.norm = nn.LayerNorm(TOKEN)
        self.motion = mlp(TOKEN + len(_SITUATION), _MOTION) if design.motion else None
        self.gates_in = nn.Linear(TOKEN + _MOTION * design.motion, 3 * _MEMORY)
        self.gates_back = nn.Linear(_MEMORY, 3 * _MEMORY)
        self.trunk = mlp(_MEMORY + TOKEN, _HEAD)
        self.body_head = nn.Linear(_HEAD, sum(_OUTPUTS) - JOINTS)
        self.radius_head = nn.Linear(_HEAD, JOINTS)
        nn.init.zeros_(self.body_head.weight)
        nn.init.zeros_(self.body_head.bias)
        columns = torch.eye(3).repeat(JOINTS, 1, 1)
        columns[0] = torch.from_numpy(UPRIGHT).T
        columns[0, 0] *= 0.05  # No heading is likelier than another.
        self.rest_columns = fixed(columns[:, :2].flatten().numpy())
        self.mirror = fixed(_mirror_matrix())
        self.line_of_sight = _LineOfSight()
        hidden = () if design.motion else ("moved_away", "moved_left")
        self.scales = fixed([0 if name in hidden else scale for name, (scale, _) in _SITUATION.items()])
        self.offsets = fixed([offset for _, offset in _SITUATION.values()])
        self.situation_flip = fixed([-1 if name == "moved_left" else 1 for name in _SITUATION])
        self.rest_pelvis = fixed([0, 0, _PELVIS_HEIGHT])

    def forward(self, inputs: dict[str, Tensor], state: Tensor) -> Pass:
        """Run (batch, frame, ...) inputs on from a (batch, memory) state."""
        context, precise = inputs["context"].flatten(0, 1), torch.autocast(state.device.type, enabled=False)
        with precise:
            view, situation, axes = self._look(inputs[self.reads].flatten(0, 1), context)
        tokens, situation = (
            each.unflatten(0, (len(state), -1)) for each in (self._token(view, situation), situation)
        )
        memory, last = state.split([_MEMORY, TOKEN], 1)
        going_on = situation[..., _GOING_ON, None]
        gates = self._gates(tokens, torch.cat([last[:, None], tokens[:, :-1]], 1), situation, going_on)
        memories = []
        for gate, keep in zip(gates.unbind(1), going_on.unbind(1), strict=True):
            memories.append(memory := self._remember(gate, memory * keep))
        outputs = self._outputs(torch.stack(memories, 1), tokens).flatten(0, 1)
        with precise:
            bodies = self._decode(outputs, context[:, :3], axes).unflatten(0, (len(state), -1))
        return Pass(bodies, torch.cat([memory, tokens[:, -1]], 1), tokens)

    def step(self, inputs: dict[str, Tensor], state: Tensor) -> tuple[Tensor, Tensor]:
        """One frame of (batch, ...) inputs, as it is and mirrored, each with its half of (batch, state).

        The two err differently, so their mean is better than either.
        """
        view, situation, axes = self._look(inputs[self.reads], inputs["context"])
        views = torch.cat([view, self.encoder.mirrored(view)], 1).reshape(-1, *view.shape[1:])
        situation = torch.cat([situation, situation * self.situation_flip], 1).reshape(-1, len(_SITUATION))
        token, going_on = self._token(views, situation), situation[:, _GOING_ON : _GOING_ON + 1]
        memory, last = state.reshape(-1, self.memory_size).split([_MEMORY, TOKEN], 1)
        memory = self._remember(self._gates(token, last, situation, going_on), memory * going_on)
        direct, mirrored = self._outputs(memory, token).reshape(-1, 2 * sum(_OUTPUTS)).chunk(2, 1)
        body = self._decode((direct + mirrored @ self.mirror) / 2, inputs["context"][:, :3], axes)
        return body, torch.cat([memory, token], 1).reshape(-1, self.state_size)

    def _look(self, seen: Tensor, context: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Of (batch, ...) frames: the encoder's view, the (batch, 8) situation, and the line of sight."""
        origin, height, elapsed, shift = context.split([3, 1, 1, 2], -1)
        distance, axes = self.line_of_sight(origin)
        cos, moved = axes[:, 0, :1], (axes[:, :2, :2] * shift[:, None]).sum(2)
        timing = [elapsed.clamp_max(_LONGEST_ELAPSED), (elapsed > 0).float()]
        facts = [distance, cos, origin[:, 2:], height, *timing, moved]
        situation = torch.cat(facts, 1) * self.scales - self.offsets
        return (
            self.encoder.view(seen - origin[:, None] if self.reads == "joints" else seen, axes),
            situation,
            axes,
        )

    def _token(self, view: Tensor, situation: Tensor) -> Tensor:
        token: Tensor = self.norm(self.encoder(view).float() + self.situation(situation))
        return token

    def _gates(self, token: Tensor, last: Tensor, situation: Tensor, going_on: Tensor) -> Tensor:
        if self.motion:
            token = torch.cat([token, self.motion(torch.cat([(token - last) * going_on, situation], -1))], -1)
        gates: Tensor = self.gates_in(token)
        return gates.float()

    def _remember(self, gates: Tensor, memory: Tensor) -> Tensor:
        """One step of a GRU. torch's own cannot start afresh in the middle of a sequence."""
        sizes = [2 * _MEMORY, _MEMORY]
        (opening, news), (opening_back, news_back) = (
            gates.split(sizes, 1),
            self.gates_back(memory).float().split(sizes, 1),
        )
        reset, update = (opening + opening_back).sigmoid().chunk(2, 1)
        return memory + update * ((news + reset * news_back).tanh() - memory)

    def _outputs(self, memory: Tensor, token: Tensor) -> Tensor:
        """Laid out as `_OUTPUTS`, along the line of sight."""
        features = self.trunk(torch.cat([memory, token], -1)).float()
        with torch.autocast(token.device.type, enabled=False):
            return torch.cat([self.body_head(features), self.radius_head(features)], -1)

    def _decode(self, outputs: Tensor, origin: Tensor, axes: Tensor) -> Tensor:
        columns, pelvis, betas, gender, velocity, log_radius = outputs.split(_OUTPUTS, 1)
        root, others = (columns + self.rest_columns).split([6, _OUTPUTS[0] - 6], 1)
        turned = torch.cat([root, pelvis * 0.2, velocity], 1).reshape(-1, 4, 3) @ axes
        root, pelvis, velocity = turned.flatten(1).split([6, 3, 3], 1)
        rotmats = from_6d(torch.cat([root, others], 1).reshape(-1, 2, 3)).reshape(-1, 9 * JOINTS)
        pelvis = origin + pelvis + self.rest_pelvis
        return torch.cat([rotmats, pelvis, betas, gender, velocity, log_radius + _LOG_RADIUS], 1)

"""Stage 2 for a sparse radar: a PointNet on each frame, a GRU over the track, and a body that commits.

A few points seldom show which way someone faces, or which leg is ahead. The mean over those choices is a
flat body that stands still. So the network gives odds for the heading and evidence for the gait's phase, the
track settles on one of each, and the body is posed to suit them.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ....core.body.skeleton import BETAS, JOINTS, MIRRORED, UPRIGHT, mirror_pose
from ....perception.sparse.describer import POINT_FEATURES, TRACK_CONTEXT
from ..blocks import fixed, mlp
from ..default.recurrent import from_6d

HEADINGS = 16
_POINT_WIDTHS = (64, 96, 160)
_TOKEN, _MEMORY, _HEAD = 288, 384, 416
_SITUATION = 9
_GAIT = (1, 1, 2, 2)
"""The log odds of walking, the stride's rate, and the mean of cos and sin of its phase and of twice that."""
_BODY = (JOINTS * 6, 3, BETAS, 1, 3)
"""Two columns of each rotation, then the pelvis, betas, gender and velocity."""
_STATE = (2 * _MEMORY, 2, 1)
"""The GRU's memories of the track and its mirror image, the heading's cos and sin, and the phase [rad]."""
_PELVIS_HEIGHT, _LOG_RADIUS, STRIDE_RATE = 0.9, -1.6, 5.5
"""An untrained network's guesses [m, its logarithm, rad/s]."""
_HEADING_SHARPNESS = 3.0
"""Of the von Mises window in which neighbouring headings' odds are pooled."""
_LOYALTY = 0.3
"""The share by which the last frame's heading is favoured."""
_PHASE_SECONDS = 0.12
"""How soon the gait's phase follows sure evidence."""
_HALF_STRIDE_PULL = 0.3
"""The weight of evidence that cannot tell the left leg from the right."""

ODD_POINTS, ODD_CONTEXT = (
    tuple(float(name in ("side", "origin_y", "turn", "shift_side")) for name in names)
    for names in (POINT_FEATURES, TRACK_CONTEXT)
)
"""1 for the inputs that change sign in a mirror."""


class Belief(NamedTuple):
    """What the network holds of (...) frames, before any choice. Headings are from the line of sight."""

    features: Tensor
    """(..., feature)."""
    heading_logits: Tensor
    """(..., `HEADINGS`)."""
    walking_logit: Tensor
    """(..., 1)."""
    stride_rate: Tensor
    """(..., 1) [rad/s]."""
    phase: Tensor
    """(..., 2) the expected cos and sin."""
    double_phase: Tensor
    """(..., 2) the same of twice the phase."""


def _turn(vectors: Tensor, direction: Tensor) -> Tensor:
    """Turn (..., n, 3) vectors about z by the angle whose (..., 2) cos and sin are given."""
    x, y, z = vectors.split(1, -1)
    cos, sin = direction[..., None, :].split(1, -1)
    return torch.cat([cos * x - sin * y, sin * x + cos * y, z], -1)


def _body_mirror() -> np.ndarray:
    """(value, value) swaps left and right in what `SparseRecovery.pose` gives."""
    sizes = [9 * JOINTS, 3, BETAS + 1, 3]
    rotmats, pelvis, shape, velocity = np.split(
        np.eye(sum(sizes), dtype=np.float32), np.cumsum(sizes)[:-1], 1
    )
    rotmats, flip = mirror_pose(rotmats.reshape(-1, JOINTS, 3, 3)).reshape(rotmats.shape), (1, -1, 1)
    return np.hstack([rotmats, pelvis * flip, shape, velocity * flip])


def _with_image(values: Tensor, image: Tensor) -> Tensor:
    """(2 x batch, ...) each of the (batch, ...) values, and then its mirror image."""
    return torch.stack([values, image], 1).flatten(0, 1)


def _apart(pairs: Tensor) -> tuple[Tensor, ...]:
    """The inverse of `_with_image`, for (2 x batch, value) pairs."""
    return pairs.reshape(-1, 2 * pairs.shape[1]).chunk(2, 1)


def _unit(vectors: Tensor) -> Tensor:
    return vectors / (vectors.square().sum(-1, keepdim=True) + 1e-10).sqrt()


class SparseRecovery(nn.Module):
    """`SparseDescriber`'s inputs in, a body for each frame out. Without `motion`, it is told of none."""

    state_size = sum(_STATE)

    def __init__(self, motion: bool = True) -> None:
        super().__init__()
        self.point_offsets = fixed([0, 0, 1.0, 0.6, 0.7, 0, 0.5, 0])
        self.point_scales = fixed([5, 4, 2.5, 3, 2, 2 * motion, motion, 0])
        self.motion_scales = fixed([8 * motion, 8 * motion, 8 * motion])
        self.each = mlp(len(POINT_FEATURES) + 2, *_POINT_WIDTHS)
        self.token = nn.Sequential(
            nn.Linear(2 * _POINT_WIDTHS[-1] + 1 + _SITUATION, _TOKEN), nn.LayerNorm(_TOKEN), nn.ReLU()
        )
        self.gru = nn.GRU(_TOKEN + _SITUATION, _MEMORY, batch_first=True)
        self.trunk = mlp(_MEMORY + _TOKEN, _HEAD)
        self.belief_head = nn.Linear(_HEAD, HEADINGS + sum(_GAIT))
        self.choices = nn.Linear(5, _HEAD)
        self.posing = nn.ModuleList(nn.Linear(_HEAD, _HEAD) for _ in range(2))
        self.body_head = nn.Linear(_HEAD, sum(_BODY))
        self.doubt = mlp(2 * _HEAD + 1, 64)
        self.radius_head = nn.Linear(64, JOINTS + 1)
        nn.init.zeros_(self.body_head.weight)
        nn.init.zeros_(self.body_head.bias)
        columns = torch.eye(3).repeat(JOINTS, 1, 1)
        columns[0] = torch.from_numpy(UPRIGHT).T
        self.rest_columns = fixed(columns[:, :2].flatten().numpy())
        self.pelvis_offset = fixed([0, 0, _PELVIS_HEIGHT])
        angles = torch.arange(HEADINGS) * math.tau / HEADINGS
        self.directions = fixed(torch.stack([angles.cos(), angles.sin()], 1).numpy())
        self.window = fixed((_HEADING_SHARPNESS * ((angles - angles[:, None]).cos() - 1)).exp().numpy())
        self.point_flip, self.context_flip = (
            fixed(1 - 2 * np.array(ODD_POINTS)),
            fixed(1 - 2 * np.array(ODD_CONTEXT)),
        )
        self.heading_flip = fixed([1, -1])
        self.heading_mirror = fixed(np.eye(HEADINGS)[-np.arange(HEADINGS)])
        self.body_mirror, self.joint_mirror = fixed(_body_mirror()), fixed(np.eye(JOINTS)[MIRRORED])

    def _tokens(self, points: Tensor, context: Tensor) -> tuple[Tensor, Tensor]:
        """(..., token) of (..., point, feature) points, and the (..., feature) situation."""
        with torch.autocast(points.device.type, enabled=False):
            origin, turn, height, elapsed, shift = context.split([2, 1, 1, 1, len(TRACK_CONTEXT) - 5], -1)
            distance = (origin.square().sum(-1, keepdim=True) + 1e-4).sqrt()
            pause = elapsed.clamp_max(0.2)
            moved = (torch.cat([turn, shift], -1) * self.motion_scales).clamp(-4, 4)
            facts = [
                distance / 2 - 1.5,
                (distance + 0.3).log() - 1,
                height - 1.5,
                15 * pause - 1,
                elapsed - pause,
            ]
            situation = torch.cat([*facts, 3 * (elapsed <= 0).float(), moved], -1)
            # Range is what a radar measures best, so each point also has it, from the pelvis's.
            depth, side, z, _, present = points.split([1, 1, 1, len(POINT_FEATURES) - 4, 1], -1)
            distance, height = distance[..., None, :], height[..., None, :]
            ranges = ((depth + distance).square() + side.square() + (z - height).square() + 1e-4).sqrt()
            middle = (distance.square() + (_PELVIS_HEIGHT - height).square()).sqrt()
            scaled = (points - self.point_offsets) * self.point_scales
            inputs = torch.cat([scaled, 5 * (ranges - middle), 2 * (z - height) / ranges], -1)
        each = self.each(inputs)
        each, count = each * present.to(each.dtype), present.sum(-2)
        pooled = [each.amax(-2), each.sum(-2) / (count + 1), (count + 1).log() - 2, situation]
        return self.token(torch.cat(pooled, -1)).float(), situation

    def _believe(self, memory: Tensor, tokens: Tensor) -> Belief:
        features = self.trunk(torch.cat([memory, tokens], -1))
        headings, walking, rate, phase, double = (
            self.belief_head(features).float().split([HEADINGS, *_GAIT], -1)
        )
        return Belief(features, headings, walking, rate + STRIDE_RATE, phase, double)

    def forward(self, points: Tensor, context: Tensor) -> Belief:
        """Of (batch, frame, ...) tracks end to end. The GRU learns to start afresh where `elapsed` is 0."""
        tokens, situation = self._tokens(points, context)
        with torch.autocast(points.device.type, enabled=False):
            memory, _ = self.gru(torch.cat([tokens, situation], -1))
        return self._believe(memory, tokens)

    def choose_heading(self, belief: Belief, last: Tensor | None = None) -> Tensor:
        """(..., 2) cos and sin of the likeliest heading. Near a tie, it keeps to the (..., 2) `last`."""
        odds = belief.heading_logits.softmax(-1)
        pooled = odds @ self.window
        if last is not None:
            pooled = pooled * (1 + _LOYALTY * last @ self.directions.T)
        return _unit((odds * self.window[pooled.argmax(-1)]) @ self.directions)

    def pose(self, belief: Belief, heading: Tensor, walking: Tensor, phase: Tensor) -> tuple[Tensor, Tensor]:
        """The body that suits some choices, and the (..., feature) layer that it was read from.

        Args:
            belief: Of (...) frames.
            heading: (..., 2) cos and sin.
            walking: (..., 1) 1 to walk at the given phase, 0 to leave the limbs to the points alone.
            phase: (..., 1) of the gait [rad].

        Returns:
            (..., value) as `Estimate` without its radii, along the line of sight and from the anchor.
        """
        choices = self.choices(
            torch.cat([heading, walking, walking * phase.cos(), walking * phase.sin()], -1)
        )
        hidden = (
            belief.features + self.posing[1]((self.posing[0](belief.features) + 2 * choices).relu()).relu()
        )
        with torch.autocast(hidden.device.type, enabled=False):
            columns, pelvis, *others = self.body_head(hidden.float()).split(_BODY, -1)
            root, limbs = (
                (columns + self.rest_columns).unflatten(-1, (JOINTS * 2, 3)).split([2, 2 * JOINTS - 2], -2)
            )
            rotmats = from_6d(torch.cat([_turn(root, heading), limbs], -2).unflatten(-2, (JOINTS, 2)))
            return torch.cat([rotmats.flatten(-3), 0.2 * pelvis + self.pelvis_offset, *others], -1), hidden

    def log_radii(self, belief: Belief, heading: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """(..., 22) of a body from `pose`, and (..., 1) to add to all. Doubt of the heading widens them."""
        agreement = ((belief.heading_logits.softmax(-1) @ self.directions) * heading).sum(-1, keepdim=True)
        doubt = self.doubt(torch.cat([belief.features, hidden, 6 * (1 - agreement.detach())], -1))
        joints, level = self.radius_head(doubt).float().split([JOINTS, 1], -1)
        return joints + _LOG_RADIUS, level

    def _remember(self, inputs: Tensor, memory: Tensor) -> Tensor:
        """One step of the GRU, as plain matrix products."""
        gru, sizes = self.gru, [2 * _MEMORY, _MEMORY]
        gates, news = nn.functional.linear(inputs, gru.weight_ih_l0, gru.bias_ih_l0).split(sizes, 1)  # type: ignore[arg-type]
        gates_back, news_back = nn.functional.linear(memory, gru.weight_hh_l0, gru.bias_hh_l0).split(sizes, 1)  # type: ignore[arg-type]
        reset, keep = (gates + gates_back).sigmoid().chunk(2, 1)
        fresh = (news + reset * news_back).tanh()
        return fresh + keep * (memory - fresh)

    def _follow_gait(self, belief: Belief, phase: Tensor, elapsed: Tensor) -> Tensor:
        """A phase-locked loop: run on at the stride's rate, and give way to what evidence there is."""
        phase = phase + belief.stride_rate * elapsed
        (cos, sin), (double_cos, double_sin) = belief.phase.split(1, 1), belief.double_phase.split(1, 1)
        pull = sin * phase.cos() - cos * phase.sin()
        pull = pull + _HALF_STRIDE_PULL * (double_sin * (2 * phase).cos() - double_cos * (2 * phase).sin())
        phase = phase + pull * (1 - (-elapsed / _PHASE_SECONDS).exp())
        return phase - math.tau * (phase / math.tau).floor()

    def _agreed(self, both: Belief) -> Belief:
        """The mean belief of frames and their mirror images, in which the other leg is ahead."""
        (features, _), (logits, image_logits), walking, rate, (phase, image_phase), double = map(_apart, both)
        headings, phase = (logits + image_logits @ self.heading_mirror) / 2, (phase - image_phase) / 2
        return Belief(
            features, headings, torch.add(*walking) / 2, torch.add(*rate) / 2, phase, torch.add(*double) / 2
        )

    def step(self, context: Tensor, points: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """One frame of (batch, ...) tracks: bodies as `Estimate` in the floor frame, and the next state.

        Each is read as it is and mirrored. The two err differently, so their mean is better than either.
        """
        memory, heading, phase = state.split(_STATE, 1)
        tokens, situation = self._tokens(
            _with_image(points, points * self.point_flip), _with_image(context, context * self.context_flip)
        )
        memory = self._remember(torch.cat([tokens, situation], 1), memory.reshape(-1, _MEMORY))
        both = self._believe(memory, tokens)
        belief = self._agreed(both)
        heading = self.choose_heading(belief, heading)
        phase = self._follow_gait(belief, phase, context[:, TRACK_CONTEXT.index("elapsed"), None])
        headings, walking = _with_image(heading, heading * self.heading_flip), walking_share(belief)
        bodies, hidden = self.pose(
            both, headings, _with_image(walking, walking), _with_image(phase, phase + math.pi)
        )
        body, image = _apart(bodies)
        radii, image_radii = _apart(torch.add(*self.log_radii(both, headings, hidden)))

        mean = (body + image @ self.body_mirror) / 2
        rough, pelvis, shape, velocity = mean.split([9 * JOINTS, 3, BETAS + 1, 3], 1)
        rotmats = from_6d(rough.reshape(-1, 3, 3).mT[:, :2]).reshape(-1, 9 * JOINTS)
        root, limbs = rotmats.split([9, 9 * (JOINTS - 1)], 1)
        origin = context[:, :2]
        vectors = torch.cat([root.unflatten(1, (3, 3)).mT, pelvis[:, None], velocity[:, None]], 1)
        root, pelvis, velocity = _turn(vectors, _unit(origin + 1e-4)).split([3, 1, 1], 1)
        pelvis = pelvis[:, 0] + nn.functional.pad(origin, (0, 1))
        parts = [
            root.mT.flatten(1),
            limbs,
            pelvis,
            shape,
            velocity[:, 0],
            (radii + image_radii @ self.joint_mirror) / 2,
        ]
        return torch.cat(parts, 1), torch.cat([memory.reshape(-1, 2 * _MEMORY), heading, phase], 1)


def walking_share(belief: Belief) -> Tensor:
    """(..., 1) how fully the limbs follow the gait: nearly all or nothing."""
    return (3 * belief.walking_logit).sigmoid()

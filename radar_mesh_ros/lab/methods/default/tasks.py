"""Training the default stage 2: long lanes of tracks, cut into batches that hand their memory on."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from ....core.body.model import BodyModel
from ....core.body.skeleton import JOINT
from ....perception.design import Design
from ....perception.outputs import Estimate
from ....perception.reflection import ELAPSED
from ...training.losses import constant, length, mean, posed_joints, radius_loss, rest_joints
from ...training.task import Batch, Corpus, Loaded
from ..grid.tracks import Tracks, load_tracks
from .augmentation import varied
from .recurrent import RecurrentRecovery

_CHUNKS = 8
"""Successive batches of one block, through which the memory runs."""
_LAMBDA_SHAPE = 1.0
_EMPHASIS = tuple(2.0 if name.endswith("wrist") else 1.0 for name in JOINT)
"""Hands are what a robot most needs to know of, and what a radar shows least."""


@cache
def _stiffness(device: torch.device) -> Tensor:
    """(22, 1, 3) how strongly each joint's x, y and z axes are kept at rest when only a skeleton is known.

    Positions say nothing of twist, hands or feet. A hinge keeps its own axis and is otherwise free.
    """
    free = {
        "pelvis": [0, 0, 0],
        "knee": [1, 0, 0],
        "elbow": [0, 1, 0],
        "hip": [0.2, 0, 0],
        "shoulder": [0, 0, 0.02],
        "collar": [0.3] * 3,
    }
    return torch.tensor([free.get(name.split("_")[-1], [0.6] * 3) for name in JOINT], device=device)[:, None]


def body_terms(body: BodyModel, estimate: Estimate[Tensor], batch: Batch) -> dict[str, Tensor]:
    """The weighted losses of (lane, frame) bodies, given the columns of `Tracks` for the same frames."""
    matched, gender = batch["matched"], estimate.gender_logit[..., 0]
    posed, weights = matched * batch["posed"], matched[..., None] * batch["joint_weights"]
    misses = (
        posed_joints(estimate, rest_joints(body, estimate.betas, gender.detach().sigmoid())) - batch["joints"]
    )
    errors = length(misses)
    going_on = (batch["context"][:, 1:, ELAPSED] > 0) * matched[:, :-1]
    turns = length((estimate.rel_rotmats - batch["rel_rotmats"]).flatten(-2))
    strain = (estimate.rel_rotmats - torch.eye(3, device=gender.device)).square() * _stiffness(gender.device)
    return {
        "joints": 10 * mean(errors, weights * constant(_EMPHASIS, errors.device)),
        "jitter": 4 * mean(length(misses.diff(dim=1)), weights[:, 1:] * going_on[..., None]),
        "orientation": 0.25 * mean(turns[..., 0], posed),
        "pose": 0.8 * mean(turns[..., 1:].mean(-1), posed),
        "betas": 0.1 * mean((estimate.betas - batch["betas"]).abs().mean(-1), posed),
        "gender": 0.05
        * mean(binary_cross_entropy_with_logits(gender, batch["gender"], reduction="none"), posed),
        "velocity": 0.3 * mean(length(estimate.velocity - batch["velocity"]), matched),
        "radius": 0.5 * radius_loss(estimate.log_radius, errors, weights),
        "prior": mean(
            0.1 * strain.sum((-3, -2, -1)) + 0.02 * estimate.betas.square().mean(-1), matched - posed
        ),
    }


class Recurrence:
    """Pose, shape, velocity and error radius for every frame of a track."""

    def __init__(
        self,
        network: RecurrentRecovery,
        design: Design,
        body: BodyModel,
        teacher: RecurrentRecovery | None = None,
    ) -> None:
        self.network, self.design, self.body, self.teacher = network, design, body, teacher
        self._memory: Tensor | None = None

    def batches(self, corpus: Corpus[Path], size: int, rng: np.random.Generator) -> Iterator[Loaded]:
        """See `Task`."""
        frames = 16 if self.design.reads_volume else 32
        parts: list[Tracks] = []
        starts, total = [], 0
        for _ in range(max(size // frames, 1)):
            parts.append(self._load(corpus, rng))
            starts.append(total + int(rng.integers(len(parts[-1]))))
            total += len(parts[-1])
            while total < starts[-1] + frames * _CHUNKS:
                parts.append(self._load(corpus, rng))
                total += len(parts[-1])
        tracks = Tracks.joined(parts)
        tracks.columns["context"][starts, ELAPSED:] = 0  # so the memory of the last block is dropped
        for chunk in range(_CHUNKS):
            yield tracks.batch(np.add.outer(starts, np.arange(chunk * frames, (chunk + 1) * frames)))

    def _load(self, corpus: Corpus[Path], rng: np.random.Generator) -> Tracks:
        tracks = load_tracks(corpus.draw(rng), rng)
        if self.network.reads == "joints":
            return Tracks(tracks.columns)
        return varied(tracks, self.design.grid, rng) if corpus.augmented else tracks

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """See `Task`."""
        context = batch["context"]
        blank = context.new_zeros(len(context), self.network.memory_size)
        if self._memory is None:
            self._memory = blank.clone()
        bodies, memory, tokens = self.network(batch, self._memory.clone())
        self._memory.copy_(memory.detach())
        with torch.autocast(context.device.type, enabled=False):
            terms = body_terms(self.body, Estimate.unpack(bodies), batch)
        if self.teacher:
            with torch.no_grad():
                taught = self.teacher(batch, blank).tokens
            terms["distillation"] = _LAMBDA_SHAPE * mean(
                (tokens - taught).square().mean(-1), batch["matched"]
            )
        return terms

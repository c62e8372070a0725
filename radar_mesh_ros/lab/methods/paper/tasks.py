"""Training the paper's stage 2 and its teacher."""

import math
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from ....core.arrays import Floats, Ints
from ....core.body.model import BodyModel
from ....core.body.rotations import to_rotvec
from ....core.body.template import Skin, Template
from ....core.errors import SettingError
from ....perception.design import Design
from ....perception.reflection import ELAPSED
from ....perception.roi import VOLUME_SHAPE, crop, farthest_first, roi_origin
from ...training.losses import SMPL_LABELS, smpl_losses
from ...training.task import Batch, Corpus, Loaded
from ..grid.tracks import Tracks, load_tracks
from .windowed import WINDOW, Teacher, WindowedRecovery

LAMBDA_SHAPE, LAMBDA_MOTION = 10.0, 500.0
_BLOCK_BATCHES = 16
_SKINNED_AT_ONCE = 16


@cache
def _spread(template: Template, count: int) -> Skin:
    """What the teacher sees: evenly spread vertices, in farthest-point order."""
    return template.light_skin.subset(farthest_first(template.light_skin.vertices, count)[:count])


@cache
def _flow_skin(template: Template) -> Skin:
    """Several vertices for each voxel that the surface passes through."""
    return template.skin.coarsened(0.03)


class _WindowTask:
    """A task whose samples are runs of `window` frames, labelled with whole bodies."""

    window = 1

    def __init__(self, teacher: Teacher | None, design: Design, body: BodyModel) -> None:
        self.teacher, self.design, self.body = teacher, design, body

    def batches(self, corpus: Corpus[Path], size: int, rng: np.random.Generator) -> Iterator[Loaded]:
        """See `Task`."""
        tracks = Tracks.joined([load_tracks(corpus.draw(rng), rng) for _ in range(size)])
        if not tracks.columns["posed"].all():
            raise SettingError(
                "The paper preset learns from meshes, and this data has only skeletons. Use --preset default."
            )
        index = np.arange(len(tracks))
        track_start = np.maximum.accumulate(np.where(tracks.columns["context"][:, ELAPSED] == 0, index, 0))
        for last in rng.choice(np.flatnonzero(tracks.columns["matched"]), (_BLOCK_BATCHES, size)):
            frames = np.maximum(last[:, None] + np.arange(1 - self.window, 1), track_start[last, None])
            targets = self.targets(tracks, frames)
            targets["pose_rotvecs"] = to_rotvec(tracks.columns["rel_rotmats"][frames, 1:])
            yield tracks.batch(frames) | {name: torch.from_numpy(value) for name, value in targets.items()}

    def meshes(self, tracks: Tracks, frames: Ints, skin: Callable[[Template], Skin]) -> list[Floats]:
        """For each of (frame,) indices, (vertex, 3) the true surface [m, floor frame]."""
        columns = tracks.columns
        meshes: dict[int, Floats] = {}
        for male in (False, True):
            template, alike = (
                self.body.template(male),
                np.unique(frames[(columns["gender"][frames] > 0.5) == male]),
            )
            for start in range(0, len(alike), _SKINNED_AT_ONCE):
                some = alike[start : start + _SKINNED_AT_ONCE]
                labels = columns["rel_rotmats"][some], columns["betas"][some], columns["joints"][some, 0]
                meshes.update(zip(some, template.vertices(*labels, skin(template)), strict=True))
        return [meshes[frame] for frame in frames]

    def targets(self, tracks: Tracks, frames: Ints) -> dict[str, Floats]:
        """What is derived from the labels of (batch, window) frames."""
        if not self.teacher:
            return {}
        surfaces = np.ones((frames.size, self.design.top_points, 5), np.float32)
        meshes = self.meshes(
            tracks, frames.ravel(), lambda template: _spread(template, self.design.top_points)
        )
        surfaces[..., :3] = meshes - tracks.columns["context"][frames.ravel(), None, :3]
        return {"surface": surfaces.reshape(*frames.shape, -1, 5)}

    def smpl_losses(self, body: Tensor, pose_rotvecs: Tensor, batch: Batch) -> dict[str, Tensor]:
        """On the last frame of each window."""
        return smpl_losses(self.body, body, pose_rotvecs, {name: batch[name][:, -1] for name in SMPL_LABELS})


class Teaching(_WindowTask):
    """Recover the parameters from the whole true surface."""

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """See `Task`."""
        assert self.teacher
        body, pose = self.teacher.heads(
            self.teacher.shape(batch["surface"][:, 0]), batch["context"][:, 0, :3]
        )
        return self.smpl_losses(body, pose, batch)


class Windowing(_WindowTask):
    """Recover them from four frames of reflections, with distillation and scene flow (equation 7)."""

    window = WINDOW

    def __init__(
        self, network: WindowedRecovery, design: Design, body: BodyModel, teacher: Teacher | None = None
    ) -> None:
        super().__init__(teacher and teacher.eval(), design, body)
        self.network = network

    def targets(self, tracks: Tracks, frames: Ints) -> dict[str, Floats]:
        """See the base class."""
        targets = super().targets(tracks, frames)
        if self.network.motion:
            meshes = self.meshes(tracks, frames[:, -2:].ravel(), _flow_skin)
            origins = tracks.columns["context"][frames[:, -1], :3]
            targets["flow"] = np.stack(list(map(self._scene_flow, meshes[::2], meshes[1::2], origins)))
        return targets

    def _scene_flow(self, before: Floats, now: Floats, origin: Floats) -> Floats:
        """(3, z, x, y) the mean displacement [m] of the vertices that are now in each voxel of an RoI."""
        grid = self.design.grid
        corner = origin - roi_origin(grid, np.zeros(3, np.int32)) + grid.origin
        inside, flat = crop(grid.nearest(now.T.copy()), grid.nearest(corner[:, None])[:, 0])
        flow = np.zeros((3, math.prod(VOLUME_SHAPE)), np.float32)
        shares = (now - before).take(inside, 0).T / np.bincount(flat).take(flat).astype(np.float32)
        for axis, share in zip(flow, shares, strict=True):
            np.add.at(axis, flat, share)
        return flow.reshape(3, *VOLUME_SHAPE)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """See `Task`."""
        window = self.network(batch)
        terms = self.smpl_losses(window.body, window.pose_rotvecs, batch)
        if self.teacher:
            with torch.no_grad():
                taught = self.teacher.shape(batch["surface"].flatten(0, 1)).float()
            terms["distillation"] = LAMBDA_SHAPE * mse_loss(window.shape_tokens.flatten(0, 1).float(), taught)
        if motion := self.network.motion:
            terms["flow"] = LAMBDA_MOTION * mse_loss(motion.flow(window.motion_levels).float(), batch["flow"])
        return terms

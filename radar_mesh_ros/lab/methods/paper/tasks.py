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
from ....core.body.skeleton import JOINTS
from ....core.body.template import Skin, Template
from ....perception.design import Design
from ....perception.reflection import ELAPSED
from ....perception.roi import VOLUME_SHAPE, crop, farthest_first, roi_origin
from ...scoring.truth import along_bones
from ...training.losses import SMPL_LABELS, smpl_losses
from ...training.task import Batch, Corpus, Loaded, Sparse
from ..grid.tracks import Tracks, load_tracks
from .windowed import WINDOW, Teacher, WindowedRecovery

LAMBDA_SHAPE = 10.0
LAMBDA_MOTION = 500.0
_BLOCK_BATCHES = 16
_FEWEST_SCENES = 16
"""In a block, or a small batch would meet the same few people step after step."""
_SKINNED_AT_ONCE = 16
_FLOW_SPACING = 0.03
"""Of the vertices that give scene flow: several for each voxel that the surface passes through [m]."""
_POINTS_PER_BONE = 25
"""Stand in for the surface where only a skeleton is known. They are more than the teacher reads."""
_VOXELS = math.prod(VOLUME_SHAPE)


@cache
def _spread(template: Template, count: int) -> Skin:
    """What the teacher sees: evenly spread vertices, in farthest-point order."""
    return template.light_skin.subset(farthest_first(template.light_skin.vertices, count)[:count])


@cache
def _flow_skin(template: Template) -> Skin:
    return template.skin.coarsened(_FLOW_SPACING)


@cache
def _bone_shares(template: Template) -> Floats:
    """(point, 22) points along the bones as mixtures of the joints, in farthest-point order."""
    shares = along_bones(np.eye(JOINTS, dtype=np.float32), _POINTS_PER_BONE)
    return shares[farthest_first(shares @ template.rest)]


class _WindowTask:
    """A task whose samples are runs of `window` frames of one person."""

    window = 1

    def __init__(self, teacher: Teacher | None, design: Design, body: BodyModel) -> None:
        self.teacher, self.design, self.body = teacher, design, body

    def batches(self, corpus: Corpus[Path], size: int, rng: np.random.Generator) -> Iterator[Loaded]:
        """See `Task`."""
        scenes = max(size, _FEWEST_SCENES)
        tracks = Tracks.joined([load_tracks(corpus.draw(rng), rng) for _ in range(scenes)])
        index = np.arange(len(tracks))
        track_start = np.maximum.accumulate(np.where(tracks.columns["context"][:, ELAPSED] == 0, index, 0))
        for last in rng.choice(np.flatnonzero(tracks.columns["matched"]), (_BLOCK_BATCHES, size)):
            frames = np.maximum(last[:, None] + np.arange(1 - self.window, 1), track_start[last, None])
            pose_rotvecs = torch.from_numpy(to_rotvec(tracks.columns["rel_rotmats"][frames, 1:]))
            yield tracks.batch(frames) | self.targets(tracks, frames) | {"pose_rotvecs": pose_rotvecs}

    def surfaces(self, tracks: Tracks, frames: Ints, skin: Callable[[Template], Skin]) -> list[Floats]:
        """For each of (frame,) indices, (point, 3) the true surface, or else the bones [m, floor frame]."""
        columns = tracks.columns
        posed = columns["posed"][frames] > 0
        found = {frame: _bone_shares(self.body.male) @ columns["joints"][frame] for frame in frames[~posed]}
        for male in (False, True):
            template = self.body.template(male)
            alike = np.unique(frames[posed & ((columns["gender"][frames] > 0.5) == male)])
            for start in range(0, len(alike), _SKINNED_AT_ONCE):
                some = alike[start : start + _SKINNED_AT_ONCE]
                labels = columns["rel_rotmats"][some], columns["betas"][some], columns["joints"][some, 0]
                found.update(zip(some, template.vertices(*labels, skin(template)), strict=True))
        return [found[frame] for frame in frames]

    def targets(self, tracks: Tracks, frames: Ints) -> Loaded:
        """What is derived from the labels of (batch, window) frames."""
        if not self.teacher:
            return {}
        count = self.design.top_points
        surfaces = self.surfaces(tracks, frames.ravel(), lambda template: _spread(template, count))
        points = np.ones((frames.size, count, 5), np.float32)  # Intensity and likelihood are 1.
        points[..., :3] = [surface[:count] for surface in surfaces]
        points[..., :3] -= tracks.columns["context"][frames.ravel(), None, :3]
        return {"surface": torch.from_numpy(points.reshape(*frames.shape, -1, 5))}

    def smpl_losses(self, body: Tensor, pose_rotvecs: Tensor, batch: Batch) -> dict[str, Tensor]:
        """The losses on the last frame of each window."""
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

    def targets(self, tracks: Tracks, frames: Ints) -> Loaded:
        """See the base class."""
        targets = super().targets(tracks, frames)
        if self.network.motion:
            surfaces = self.surfaces(tracks, frames[:, -2:].ravel(), _flow_skin)
            origins = tracks.columns["context"][frames[:, -1], :3]
            flows = list(map(self._scene_flow, surfaces[::2], surfaces[1::2], origins))
            targets["flow"] = Sparse.of(flows, (len(flows),), (3, *VOLUME_SHAPE))
        return targets

    def _scene_flow(self, before: Floats, now: Floats, origin: Floats) -> tuple[Ints, Floats]:
        """Places in an RoI's (3, z, x, y), and the mean displacement [m] of the vertices now in each."""
        grid = self.design.grid
        corner = origin - roi_origin(grid, np.zeros(3, np.int32)) + grid.origin
        inside, flat = crop(grid.nearest(now.T.copy()), grid.nearest(corner[:, None])[:, 0])
        places, voxels, counts = np.unique(flat, return_inverse=True, return_counts=True)
        means = [np.bincount(voxels, axis) / counts for axis in (now - before).take(inside, 0).T]
        return np.add.outer(_VOXELS * np.arange(3), places).ravel(), np.concatenate(means, dtype=np.float32)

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

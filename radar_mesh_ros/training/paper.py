"""Training the paper's stage 2 and its teacher."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, l1_loss, mse_loss

from ..arrays import Floats, Ints
from ..body.model import BodyModel
from ..body.rotations import to_rotvec
from ..errors import SettingError
from ..networks.windowed import WINDOW, Teacher, WindowedRecovery
from ..perception.design import Design
from ..perception.outputs import Estimate
from ..perception.roi import ELAPSED, VOLUME_SHAPE, crop, farthest_first, roi_origin
from .losses import length, mean, posed_joints, radius_loss, rest_joints
from .task import Batch, Corpus
from .tracks import Tracks, load_tracks

LAMBDA_SHAPE, LAMBDA_MOTION = 10.0, 500.0
_BLOCK_BATCHES = 16


class _WindowTask:
    """A task whose samples are runs of `window` frames, labelled with whole bodies."""

    window = 1

    def __init__(self, teacher: Teacher, design: Design, body: BodyModel) -> None:
        self.teacher, self.design, self.body = teacher, design, body

    def batches(self, corpus: Corpus, size: int, rng: np.random.Generator) -> Iterator[Batch]:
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
            targets = self.targets(tracks, frames, rng)
            yield tracks.batch(frames) | {name: torch.from_numpy(value) for name, value in targets.items()}

    def mesh(self, tracks: Tracks, frame: int, light: bool) -> Floats:
        """(vertex, 3) the true surface [m, floor frame]."""
        labels = {name: column[frame] for name, column in tracks.columns.items()}
        template = self.body.template(float(labels["gender"]))
        skin = template.light_skin if light else template.skin
        return template.vertices(labels["rel_rotmats"], labels["betas"], labels["joints"][0], skin)

    def targets(self, tracks: Tracks, frames: Ints, rng: np.random.Generator) -> dict[str, Floats]:
        """What is derived from the labels of (batch, window) frames."""
        surfaces = np.ones((frames.size, self.design.top_points, 5), np.float32)
        for surface, frame in zip(surfaces, frames.ravel().tolist(), strict=True):
            points = rng.permutation(self.mesh(tracks, frame, light=True))[: len(surface)]
            surface[:, :3] = points[farthest_first(points)] - tracks.columns["context"][frame, :3]
        pose = to_rotvec(tracks.columns["rel_rotmats"][frames[:, -1], 1:])
        return {"surface": surfaces.reshape(*frames.shape, -1, 5), "pose_rotvecs": pose}

    def smpl_losses(self, body: Tensor, pose_rotvecs: Tensor, batch: Batch) -> dict[str, Tensor]:
        """M4Human's loss on the last frame, and one for the outputs that the paper does not have."""
        estimate = Estimate.unpack(body)
        true = {
            name: batch[name][:, -1]
            for name in ("joints", "rel_rotmats", "betas", "gender", "velocity", "joint_weights")
        }
        with torch.autocast(body.device.type, enabled=False):
            rest, true_rest = (
                rest_joints(self.body, betas, true["gender"]) for betas in (estimate.betas, true["betas"])
            )
            errors = length(posed_joints(estimate, rest) - true["joints"])
            speed_error = mean(length(estimate.velocity - true["velocity"]), batch["matched"][:, -1])
            return {
                "betas": 0.3 * l1_loss(estimate.betas, true["betas"]),
                "pose": 15 * mse_loss(pose_rotvecs, batch["pose_rotvecs"]),
                "orientation": mse_loss(estimate.rel_rotmats[:, 0], true["rel_rotmats"][:, 0]),
                "translation": 10
                * mse_loss(estimate.pelvis - rest[:, 0], true["joints"][:, 0] - true_rest[:, 0]),
                "gender": 0.5 * binary_cross_entropy_with_logits(estimate.gender_logit[:, 0], true["gender"]),
                "extras": radius_loss(estimate.log_radius, errors, true["joint_weights"]) + speed_error,
            }


class Teaching(_WindowTask):
    """Recover the parameters from the whole true surface."""

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """See `Task`."""
        body, pose = self.teacher.heads(
            self.teacher.shape(batch["surface"][:, 0]), batch["context"][:, 0, :3]
        )
        return self.smpl_losses(body, pose, batch)


class Windowing(_WindowTask):
    """Recover them from four frames of reflections, with distillation and scene flow (equation 7)."""

    window = WINDOW

    def __init__(self, network: WindowedRecovery, teacher: Teacher, design: Design, body: BodyModel) -> None:
        super().__init__(teacher.eval(), design, body)
        self.network = network

    def targets(self, tracks: Tracks, frames: Ints, rng: np.random.Generator) -> dict[str, Floats]:
        """See the base class."""
        flows = np.stack([self._scene_flow(tracks, before, now) for before, now in frames[:, -2:]])
        return super().targets(tracks, frames, rng) | {"flow": flows}

    def _scene_flow(self, tracks: Tracks, before: int, now: int) -> Floats:
        """(3, z, x, y) the mean displacement [m] of the vertices that are now in each voxel."""
        grid, vertices = self.design.grid, self.mesh(tracks, now, light=False)
        origin = tracks.columns["context"][now, :3] - roi_origin(grid, np.zeros(3, np.int32)) + grid.origin
        inside, flat = crop(grid.nearest(vertices.T), grid.nearest(origin[:, None])[:, 0])
        moves = (vertices - self.mesh(tracks, before, light=False))[inside]
        size = int(np.prod(VOLUME_SHAPE))
        sums = np.stack([np.bincount(flat, axis, size) for axis in moves.T])
        return (
            (sums / np.maximum(np.bincount(flat, minlength=size), 1))
            .astype(np.float32)
            .reshape(3, *VOLUME_SHAPE)
        )

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """See `Task`."""
        window = self.network(batch)
        with torch.no_grad():
            taught = self.teacher.shape(batch["surface"].flatten(0, 1))
        return self.smpl_losses(window.body, window.pose_rotvecs, batch) | {
            "distillation": LAMBDA_SHAPE
            * mse_loss(window.shape_tokens.flatten(0, 1).float(), taught.float()),
            "flow": LAMBDA_MOTION
            * mse_loss(self.network.motion.flow(window.motion_levels).float(), batch["flow"]),
        }

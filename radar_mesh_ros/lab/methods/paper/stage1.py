"""Training the paper's stage 1 (equations 1 to 3)."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from ....io.recordings.scenes import Scene
from ....perception.cloud import clean
from ....perception.roi import VOLUME_SHAPE, crop, roi_volume
from ...scoring.truth import Truth
from ...training.losses import constant, dice_loss, mean
from ...training.task import Batch
from ..grid.stage1 import AT_PELVIS, Localisation, SampledTask

LAMBDA_SEG = 1e-2
POSITIVE_WEIGHT = 50.0


class ProjectionLocalisation(Localisation):
    """With the squared distance as the loss."""

    def position_loss(self, squared: Tensor, distance: Tensor) -> Tensor:
        """See the base class."""
        return mean(squared, distance < AT_PELVIS)


class Occupancy(SampledTask):
    """Say which of an RoI's voxels hold a vertex that the radar can see."""

    def samples(self, scene: Scene, rng: np.random.Generator) -> Iterator[Batch]:
        """See the base class."""
        truth, grid = Truth.of(scene), self.design.grid
        for frame in rng.integers(len(scene), size=4):
            cloud = clean(scene.frame_points(frame), scene.mount, self.design)
            for person, pelvis in enumerate(truth.joints[:, frame, 0]):
                corner = grid.roi_corner(pelvis + rng.normal(0, 0.07, 3).astype(np.float32))
                volume, inside, _ = roi_volume(cloud, corner)
                if len(inside):
                    surface = truth.reflecting(person, frame, self.body, scene.mount.antenna, False)
                    label = np.zeros(VOLUME_SHAPE, np.float32)
                    label.put(crop(grid.nearest(surface.T), corner)[1], 1)
                    yield {"roi": torch.from_numpy(volume), "label": torch.from_numpy(label)}

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """See `Task`."""
        logits, label = self.network(batch["roi"]).float(), batch["label"]
        weight = constant(POSITIVE_WEIGHT, label.device)
        return {
            "bce": LAMBDA_SEG * binary_cross_entropy_with_logits(logits, label, pos_weight=weight),
            "dice": LAMBDA_SEG * dice_loss(logits.sigmoid(), label),
        }

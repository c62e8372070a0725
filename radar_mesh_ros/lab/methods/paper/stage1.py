"""Training the paper's stage 1 (equations 1 to 3)."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from ....core.arrays import Floats, Ints
from ....core.body.model import BodyModel
from ....io.recordings.scenes import Scene
from ....perception.cloud import clean
from ....perception.design import Design
from ....perception.roi import VOLUME_SHAPE, crop, roi_volume
from ...scoring.truth import Truth
from ...training.losses import constant, dice_loss, mean
from ...training.task import Batch, Corpus, Loaded, Sparse
from ..grid.stage1 import AT_PELVIS, Localisation, jittered_corner
from ..grid.volumes import Volumes

LAMBDA_SEG = 1e-2
POSITIVE_WEIGHT = 50.0
_BLOCK_BATCHES = 32
_SAMPLES_PER_FILE = 8


class ProjectionLocalisation(Localisation):
    """With the squared distance as the loss."""

    def position_loss(self, squared: Tensor, distance: Tensor) -> Tensor:
        """See the base class."""
        return mean(squared, distance < AT_PELVIS)


def occupancy_samples(
    scene: Scene, design: Design, body: BodyModel, rng: np.random.Generator
) -> dict[str, Floats | Ints]:
    """The RoI and the label of each person in each frame, as arrays to store; none if nobody reflects.

    A label takes some 30 ms, nearly all of it hidden point removal, so it is made once.
    """
    truth = Truth.of(scene)
    rois, labels = [], []
    for frame in range(len(scene) if len(truth.joints) else 0):
        cloud = clean(scene.frame_points(frame), scene.mount, design)
        for person, pelvis in enumerate(truth.joints[:, frame, 0]):
            corner = jittered_corner(design.grid, pelvis, rng)
            volume, inside, _ = roi_volume(cloud, corner)
            if len(inside):
                surface = truth.reflecting(person, frame, body, scene.mount.antenna, rough=False)
                label = np.zeros(VOLUME_SHAPE, np.float32)
                label.put(crop(design.grid.nearest(surface.T), corner)[1], 1)
                rois.append(volume)
                labels.append(label)
    return Volumes.of(rois).arrays("roi_") | Volumes.of(labels).arrays("label_") if rois else {}


class Occupancy:
    """Say which of an RoI's voxels hold a vertex that the radar can see."""

    def __init__(self, network: nn.Module) -> None:
        self.network = network

    def batches(self, corpus: Corpus[Path], size: int, rng: np.random.Generator) -> Iterator[Loaded]:
        """See `Task`. The files hold `occupancy_samples`."""
        samples: dict[str, list[tuple[Ints, Floats]]] = {"roi": [], "label": []}
        for _ in range(size * _BLOCK_BATCHES // _SAMPLES_PER_FILE):
            with np.load(corpus.draw(rng)) as file:
                stored = {name: Volumes.stored(file, f"{name}_") for name in samples}
            chosen = rng.integers(len(stored["roi"]), size=_SAMPLES_PER_FILE)
            mirror = rng.random() < 0.5
            for name, volumes in stored.items():
                shown = volumes.mirrored() if mirror else volumes
                samples[name] += [shown[index] for index in chosen]
        for chosen in rng.permutation(len(samples["roi"])).reshape(-1, size):
            yield {
                name: Sparse.of([volumes[index] for index in chosen], (size,), VOLUME_SHAPE)
                for name, volumes in samples.items()
            }

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """See `Task`."""
        logits, label = self.network(batch["roi"]).float(), batch["label"]
        weight = constant(POSITIVE_WEIGHT, label.device)
        return {
            "bce": LAMBDA_SEG * binary_cross_entropy_with_logits(logits, label, pos_weight=weight),
            "dice": LAMBDA_SEG * dice_loss(logits.sigmoid(), label),
        }

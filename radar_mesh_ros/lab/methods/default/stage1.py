"""Training the default preset's stage 1."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy.spatial.distance import cdist
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from ....core.arrays import Floats, Ints
from ....io.recordings.scenes import Scene
from ....perception.cloud import clean
from ....perception.roi import roi_volume
from ...scoring.truth import Truth
from ...training.losses import dice_loss, mean
from ...training.task import Batch
from ..grid.stage1 import Localisation, SampledTask, jittered_corner

_NEAR_PELVIS = 0.45
"""Cells within this distance of a pelvis learn where it is [m]."""
_FRAMES_PER_SCENE = 4
_FRAMES_PER_COSTLY_SCENE = 20
_CROPS_PER_PERSON = 2
BLUR_PER_METRE = 0.07
"""How a radar's blur grows with range."""


class SliceLocalisation(Localisation):
    """With the distance as the loss, which outliers sway less than its square."""

    def position_loss(self, squared: Tensor, distance: Tensor) -> Tensor:
        """See the base class."""
        return 5 * mean((squared + 1e-6).sqrt(), distance < _NEAR_PELVIS)


class Ownership(SampledTask):
    """Say which of an RoI's non-empty voxels belong to the person in its middle."""

    def samples(self, scene: Scene, rng: np.random.Generator, thrifty: bool = False) -> Iterator[Batch]:
        """See the base class."""
        truth, design = Truth.of(scene), self.design
        count = _FRAMES_PER_COSTLY_SCENE if thrifty else _FRAMES_PER_SCENE
        for frame in rng.integers(len(scene), size=count if len(truth.joints) else 0):
            cloud = clean(scene.frame_points(frame), scene.mount, design)
            surfaces = [
                truth.reflecting(person, frame, self.body, scene.mount.antenna, True)
                for person in range(len(truth.joints))
            ]
            for person, pelvis in enumerate(truth.joints[:, frame, 0]):
                for _ in range(_CROPS_PER_PERSON):
                    corner = jittered_corner(design.grid, pelvis, rng)
                    volume, inside, _ = roi_volume(cloud, corner)
                    if len(inside):
                        label = self._label(volume, surfaces, person, corner)
                        yield {"roi": torch.from_numpy(volume), "label": torch.from_numpy(label)}

    def _label(self, volume: Floats, surfaces: list[Floats], person: int, corner: Ints) -> Floats:
        """(z, x / 2, y / 2) 1 within the blur of this person and nearer nobody else; -1 where empty."""
        pairs = volume[:, ::2] + volume[:, 1::2]
        z, x, y = np.nonzero(pairs[..., ::2] + pairs[..., 1::2])
        places = self.design.grid.position(np.stack([2 * x + 0.5, 2 * y + 0.5, z]) + corner[:, None]).T
        gaps = np.array([cdist(places, surface, "sqeuclidean").min(1) for surface in surfaces]) ** 0.5
        nearest_blur = 0.2 if self.design.radar == "tensor" else 0.3
        blur = nearest_blur + BLUR_PER_METRE * np.linalg.norm(places[:, :2], axis=1)
        label = np.full((*pairs.shape[:2], pairs.shape[2] // 2), -1, np.float32)
        label[z, x, y] = (gaps.argmin(0) == person) & (gaps[person] < blur)
        return label

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """See `Task`."""
        logits = self.network.coarse(batch["roi"]).float()
        known, label = batch["label"] >= 0, batch["label"].clamp_min(0)
        return {
            "bce": mean(binary_cross_entropy_with_logits(logits, label, reduction="none"), known),
            "dice": dice_loss(logits.sigmoid() * known, label),
        }

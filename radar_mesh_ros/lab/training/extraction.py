"""Training stage 1. Its two networks share no weights, so the terms of its loss are minimised apart."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy.spatial.distance import cdist
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from ...core.arrays import Floats, Ints
from ...core.body.model import BodyModel
from ...core.errors import RecordingError
from ...io.recordings.scenes import Entry, Scene
from ...perception.cloud import clean
from ...perception.design import Design
from ...perception.roi import VOLUME_SHAPE, crop, roi_volume
from ...perception.views import Views, cell_centres
from ..methods.default.augmentation import sparser
from ..methods.segmenters import FlatSegmenter
from ..scoring.truth import Truth, mirrored
from .task import Batch, Corpus, Loaded, shuffled_batches

_BLOCK_BATCHES = 32
_BARREN_SCENES = 200
_UNSEEN_SECONDS = 0.6
"""A person with no points for this long is no longer to be detected: holding them is the tracker's job."""
_LAMBDA_SEG, _POSITIVE_WEIGHT = 1e-2, 50.0


class _SampledTask:
    """A task whose samples are single frames of random scenes."""

    def __init__(self, network: nn.Module, design: Design, body: BodyModel) -> None:
        self.network, self.design, self.body = network, design, body

    def samples(self, scene: Scene, rng: np.random.Generator) -> Iterator[Batch]:
        """Some of a scene's frames, with their targets."""
        raise NotImplementedError

    def batches(self, corpus: Corpus[Entry], size: int, rng: np.random.Generator) -> Iterator[Loaded]:
        """See `Task`."""
        samples: list[Batch] = []
        scenes = 0
        while len(samples) < size * _BLOCK_BATCHES:
            scene = corpus.draw(rng).load()
            if corpus.augmented and self.design.radar == "pseudo":
                scene = sparser(scene, rng)
            samples += self.samples(mirrored(scene) if rng.random() < 0.5 else scene, rng)
            if (scenes := scenes + 1) == _BARREN_SCENES and not samples:
                raise RecordingError(
                    "No scene has a person with radar points near them. Check the labels' axes and units."
                )
        return shuffled_batches(samples, size, rng)


class Localisation(_SampledTask):
    """Find each pelvis."""

    def samples(self, scene: Scene, rng: np.random.Generator) -> Iterator[Batch]:
        """See the base class."""
        grid, views = self.design.grid, Views(self.design, scene.mount)
        cells = cell_centres(grid)
        pelvises = scene.mount.to_floor(scene.labels.joints[:, :, 0])
        enough = 10 if self.design.radar == "tensor" else 2
        last_points = np.full(len(pelvises), -np.inf)
        periods = np.diff(scene.stamps, prepend=scene.stamps[0] - 0.1)
        start = int(rng.integers(max(len(scene) - 96, 1)))
        for frame in range(start, min(start + 96, len(scene))):
            cloud = clean(scene.frame_points(frame), scene.mount, self.design)
            inputs = views(cloud, periods[frame])
            for person, (x, y, _) in enumerate(pelvises[:, frame].tolist()):
                if grid.count_near(cloud.voxels, x, y, 0.45) >= enough:
                    last_points[person] = scene.stamps[frame]
            if rng.random() < (0.8 if frame - start < 3 else 0.3):
                seen = pelvises[scene.stamps[frame] - last_points < _UNSEEN_SECONDS, frame]
                seen = np.vstack([seen, np.full(3, 99, np.float32)])
                distances = np.linalg.norm(cells - seen[:, :2, None, None], axis=1)
                targets = {
                    "distance": distances.min(0),
                    "pelvis": np.moveaxis(seen[distances.argmin(0)], -1, 0),
                }
                yield {name: torch.tensor(value[0]) for name, value in inputs.items()} | {
                    name: torch.tensor(value) for name, value in targets.items()
                }

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """See `Task`."""
        distance = batch["distance"]
        heat = self.network(
            **{name: value for name, value in batch.items() if name not in ("distance", "pelvis")}
        )
        # Cells just beside a person are neither: their log odds are left to follow the peak's.
        at, away = distance < 0.16, distance > 0.35
        peaks = binary_cross_entropy_with_logits(heat[:, 0], at.float(), (at | away).float(), reduction="sum")
        near = at if self.design.paper else distance < 0.45
        squared = (heat[:, 1:] - batch["pelvis"]).square().sum(1)[near]
        errors = squared if self.design.paper else 5 * (squared + 1e-6).sqrt()
        return {"heat": peaks / len(heat), "localisation": errors.sum() / max(len(errors), 1)}


class Segmentation(_SampledTask):
    """Say which of an RoI's voxels belong to the person in its middle."""

    def samples(self, scene: Scene, rng: np.random.Generator) -> Iterator[Batch]:
        """See the base class."""
        truth, design = Truth.of(scene), self.design
        for frame in rng.integers(len(scene), size=4):
            cloud = clean(scene.frame_points(frame), scene.mount, design)
            surfaces = [
                truth.reflecting(person, frame, self.body, scene.mount.antenna, not design.paper)
                for person in range(len(truth.joints))
            ]
            for person, pelvis in enumerate(truth.joints[:, frame, 0]):
                for _ in range(1 if design.paper else 2):
                    corner = design.grid.roi_corner(pelvis + rng.normal(0, 0.07, 3).astype(np.float32))
                    volume, inside, _ = roi_volume(cloud, corner)
                    if len(inside):
                        label = (
                            self._occupancy(surfaces[person], corner)
                            if design.paper
                            else self._ownership(volume, surfaces, person, corner)
                        )
                        yield {"roi": torch.from_numpy(volume), "label": torch.from_numpy(label)}

    def _occupancy(self, surface: Floats, corner: Ints) -> Floats:
        """The paper's label: (z, x, y) 1 where a voxel holds a visible vertex."""
        label = np.zeros(VOLUME_SHAPE, np.float32)
        label.put(crop(self.design.grid.nearest(surface.T), corner)[1], 1)
        return label

    def _ownership(self, volume: Floats, surfaces: list[Floats], person: int, corner: Ints) -> Floats:
        """(z, x / 2, y / 2) 1 within the blur of this person and nearer nobody else; -1 where empty."""
        pairs = volume[:, ::2] + volume[:, 1::2]
        z, x, y = np.nonzero(pairs[..., ::2] + pairs[..., 1::2])
        places = self.design.grid.position(np.stack([2 * x + 0.5, 2 * y + 0.5, z]) + corner[:, None]).T
        gaps = np.array([cdist(places, surface, "sqeuclidean").min(1) for surface in surfaces]) ** 0.5
        blur = (0.2 if self.design.radar == "tensor" else 0.3) + 0.07 * np.linalg.norm(places[:, :2], axis=1)
        label = np.full((*pairs.shape[:2], pairs.shape[2] // 2), -1, np.float32)
        label[z, x, y] = (gaps.argmin(0) == person) & (gaps[person] < blur)
        return label

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """See `Task`."""
        logits = (
            self.network.coarse(batch["roi"])
            if isinstance(self.network, FlatSegmenter)
            else self.network(batch["roi"])
        )
        known = batch["label"] >= 0
        logits, label = logits[known].float(), batch["label"][known]
        scale, positive = (_LAMBDA_SEG, _POSITIVE_WEIGHT) if self.design.paper else (1.0, 1.0)
        overlap = (2 * (logits.sigmoid() * label).sum() + 1) / (logits.sigmoid().sum() + label.sum() + 1)
        entropy = binary_cross_entropy_with_logits(logits, label, pos_weight=label.new_tensor(positive))
        return {"bce": scale * entropy, "dice": scale * (1 - overlap)}

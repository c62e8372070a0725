"""Training stage 1. Its two networks share no weights, so the terms of its loss are minimised apart."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from ....core.arrays import Floats, Ints
from ....core.body.model import BodyModel
from ....core.errors import RecordingError
from ....core.grid import Grid
from ....io.recordings.scenes import Entry, Scene
from ....perception.cloud import clean
from ....perception.design import Design
from ....perception.methods import GRID_METHODS
from ....perception.views import cell_centres
from ...scoring.truth import mirrored
from ...training.task import Batch, Corpus, Loaded, shuffled_batches
from ..default.augmentation import sparser

PRIOR_LOGIT = -5.0
"""An untrained localiser's log odds that a pelvis is at a cell."""
AT_PELVIS = 0.16
"""A cell within this distance of a pelvis is a positive [m]."""
_CLEAR_OF_PELVIS = 0.35
"""A cell further than this from every pelvis is a negative [m]. Those between follow the peak."""
_BLOCK_BATCHES = 32
BARREN_SCENES = 200
"""Data is refused once so many scenes in a row have given no sample."""
_EXCERPT_FRAMES = 96
UNSEEN_SECONDS = 0.6
"""A person with no points for this long is no longer to be detected: holding them is the tracker's job."""
BODY_RADIUS = 0.45
"""Points this near a pelvis, along the floor, show that its person reflects [m]."""
_CROP_SPREAD = 0.07
"""Of an RoI's centre around the true pelvis [m]."""
_NOWHERE = np.full(3, 99, np.float32)
"""The nearest pelvis in an empty room [m]."""


def no_people(dataset: Path | str = "the data") -> RecordingError:
    """The error for a corpus from which no sample can be made."""
    return RecordingError(
        f"No scene of {dataset} has a person with radar points near them. Check the labels' axes and units."
    )


def jittered_corner(grid: Grid, pelvis: Floats, rng: np.random.Generator) -> Ints:
    """The corner of an RoI near a true (3,) pelvis [m, floor frame], as the localiser might place it."""
    return grid.roi_corner(pelvis + rng.normal(0, _CROP_SPREAD, 3).astype(np.float32))


class SampledTask(ABC):
    """A task whose samples are single frames of random scenes."""

    def __init__(self, network: Any, design: Design, body: BodyModel) -> None:
        self.network, self.design, self.body = network, design, body

    @abstractmethod
    def samples(self, scene: Scene, rng: np.random.Generator, thrifty: bool = False) -> Iterator[Batch]:
        """Some of a scene's frames, with their targets. `thrifty` takes more, of a scene that cost more."""

    def batches(self, corpus: Corpus[Entry], size: int, rng: np.random.Generator) -> Iterator[Loaded]:
        """See `Task`."""
        samples: list[Batch] = []
        scenes = 0
        while len(samples) < size * _BLOCK_BATCHES:
            scene = corpus.draw(rng).load()
            if corpus.augmented and self.design.radar == "pseudo":
                scene = sparser(scene, rng)
            samples += self.samples(mirrored(scene) if rng.random() < 0.5 else scene, rng, corpus.costly)
            if (scenes := scenes + 1) == BARREN_SCENES and not samples:
                raise no_people()
        return shuffled_batches(samples, size, rng)


class Localisation(SampledTask):
    """Find each pelvis."""

    @abstractmethod
    def position_loss(self, squared: Tensor, distance: Tensor) -> Tensor:
        """From each (batch, x, y) cell's squared error [m2], and its distance to the nearest pelvis [m]."""

    def samples(self, scene: Scene, rng: np.random.Generator, thrifty: bool = False) -> Iterator[Batch]:
        """See the base class."""
        grid, views = self.design.grid, GRID_METHODS[self.design.preset].views(self.design, scene.mount)
        cells = cell_centres(grid)
        pelvises = scene.mount.to_floor(scene.labels.joints[:, :, 0])
        enough = 10 if self.design.radar == "tensor" else 2
        last_points = np.full(len(pelvises), -np.inf)
        periods = np.diff(scene.stamps, prepend=scene.stamps[0] - 0.1)
        start = int(rng.integers(max(len(scene) - _EXCERPT_FRAMES, 1)))
        for frame in range(start, min(start + _EXCERPT_FRAMES, len(scene))):
            cloud = clean(scene.frame_points(frame), scene.mount, self.design)
            if scene.placements is not None and frame > start:
                views.move(scene.pose(frame - 1), scene.pose(frame))
            inputs = views(cloud, periods[frame])
            for person, (x, y, _) in enumerate(pelvises[:, frame].tolist()):
                if grid.count_near(cloud.voxels, x, y, BODY_RADIUS) >= enough:
                    last_points[person] = scene.stamps[frame]
            # The first frames, which have no history, are rare and so are taken more often.
            if rng.random() < (0.8 if thrifty or frame - start < 3 else 0.3):
                seen = pelvises[scene.stamps[frame] - last_points < UNSEEN_SECONDS, frame]
                seen = np.vstack([seen, _NOWHERE])
                distances = np.linalg.norm(cells - seen[:, :2, None, None], axis=1)
                targets = {
                    "distance": distances.min(0),
                    "pelvis": np.moveaxis(seen[distances.argmin(0)], -1, 0),
                }
                # The images are large, and in half precision twice as quick to hand to the device.
                yield {name: torch.from_numpy(value[0]).half() for name, value in inputs.items()} | {
                    name: torch.tensor(value) for name, value in targets.items()
                }

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """See `Task`."""
        distance = batch["distance"]
        heat = self.network(
            **{name: value.float() for name, value in batch.items() if name not in ("distance", "pelvis")}
        )
        at = distance < AT_PELVIS
        counted = at | (distance > _CLEAR_OF_PELVIS)
        peaks = binary_cross_entropy_with_logits(heat[:, 0], at.float(), counted.float(), reduction="sum")
        squared = (heat[:, 1:] - batch["pelvis"]).square().sum(1)
        return {"heat": peaks / len(heat), "localisation": self.position_loss(squared, distance)}

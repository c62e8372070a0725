"""A method whose stage 2 learns from what its trained stage 1 extracts."""

from abc import abstractmethod
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ....core.body.model import BodyModel
from ....core.body.person import State
from ....core.errors import ModelError
from ....core.pose import Mount, Pose
from ....io.recordings.scenes import Scene
from ....perception.cloud import clean
from ....perception.extractor import Extractor
from ....perception.methods import GRID_METHODS
from ....perception.reflection import Reflection
from ....perception.roi import VOLUME_SHAPE
from ...training.task import Corpus, Job, Task
from ..default.augmentation import sparser
from ..method import STAGE_1, Graph, Materials, Method
from .derived import derived
from .tracks import extract_tracks


class _Confidence(nn.Module):
    """A segmenter that gives probabilities instead of log odds."""

    def __init__(self, segmenter: nn.Module) -> None:
        super().__init__()
        self.segmenter = segmenter

    def forward(self, *roi: Tensor) -> Tensor:
        logits: Tensor = self.segmenter(*roi)
        return logits.sigmoid()


class _Step(nn.Module):
    """Stage 2 on one frame, with its inputs and then its state as plain arguments."""

    def __init__(self, recovery: Any, names: list[str]) -> None:
        super().__init__()
        self.recovery, self.names = recovery, names

    def forward(self, *values: Tensor) -> tuple[Tensor, Tensor]:
        return self.recovery.step(dict(zip(self.names, values, strict=False)), values[-1])


class GridMethod(Method):
    """Stage 1 learns from scenes, and stage 2 from the tracks that stage 1 then finds in them."""

    @abstractmethod
    def task(self, name: str, networks: Any, body: BodyModel) -> Task[Any]:
        """A network's batches and losses."""

    def job(self, name: str, networks: nn.ModuleDict, materials: Materials) -> Job:
        """See the base class."""
        training, validation = (self.corpus(name, materials, split) for split in ("train", "validate"))
        return Job(self.task(name, networks, materials.body), training, validation, replayable=True)

    def corpus(self, name: str, materials: Materials, split: str) -> Corpus[Any]:
        """What a network's task draws from: scenes in stage 1, and after it what stage 1 finds in them."""
        if name in STAGE_1:
            return materials.scenes(split)
        extractor = Extractor(materials.stage1())

        def extract(scene: Scene, rng: np.random.Generator) -> dict[str, Any]:
            return extract_tracks(self.thinned(scene, split, rng), extractor, self.design)

        def nobody(dataset: Path) -> ModelError:
            return ModelError(
                f"Stage 1 finds nobody in the {split} split of {dataset}. Train the localiser for more "
                "steps, in a new run."
            )

        return derived(materials, split, materials.folder / "tracks" / "extracted", extract, nobody)

    def thinned(self, scene: Scene, split: str, rng: np.random.Generator) -> Scene:
        """The scene, or for training on pseudo tensors, perhaps a sparser one."""
        return sparser(scene, rng) if split == "train" and self.design.radar == "pseudo" else scene

    def graph(self, name: str, network: Any) -> Graph:
        """See the base class."""
        design, mount = self.design, Mount(1.0)
        feeding = GRID_METHODS[design.preset]
        if name == "localiser":
            views = feeding.views(design, mount)(clean(np.zeros((0, 4), np.float32), mount, design), 0.1)
            return Graph(network, {key: torch.tensor(value) for key, value in views.items()})
        if name == "segmenter":
            return Graph.batched(_Confidence(network), {"roi": torch.zeros(2, *VOLUME_SHAPE)})
        nobody = Reflection(1, State.SEEN, 1.0, 0, np.ones(3, np.float32), np.zeros((6, 0), np.float32))
        described = feeding.describer(design)(nobody, Pose(mount))
        inputs = {key: torch.tensor(np.stack([value] * 2)) for key, value in described.items()}
        state = torch.zeros(2, network.state_size)
        return Graph.batched(_Step(network, list(inputs)), inputs | {"state": state})

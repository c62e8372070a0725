"""The `paper` preset."""

import math
from typing import Any

import numpy as np
import torch
from torch import nn

from ....core.body.model import BodyModel
from ....io.recordings.scenes import Scene
from ...training.recipes import Recipe
from ...training.task import Corpus, Task
from ..grid.derived import derived
from ..grid.method import GridMethod
from ..grid.stage1 import no_people
from ..method import Materials
from .localiser import ProjectionLocaliser
from .stage1 import Occupancy, ProjectionLocalisation, occupancy_samples
from .tasks import Teaching, Windowing
from .unext import UNeXt
from .windowed import Teacher, WindowedRecovery

_BATCH = 32
_L2_REGULARISATION = 1e-3
_FINE_TUNING_DIVISOR = 5
"""Of the epochs and of the learning rate."""


class PaperRecipe(Recipe):
    """Adam, with the rate halved after each fifth of the steps."""

    largest_gradient = math.inf

    def rate_at(self, step: int) -> float:
        """See the base class."""
        return self.rate * 0.5 ** (5 * step // self.steps)

    def optimisers(self, network: nn.Module) -> list[torch.optim.Optimizer]:
        """See the base class."""
        return [torch.optim.Adam(network.parameters(), self.rate, weight_decay=_L2_REGULARISATION)]


class PaperMethod(GridMethod):
    """The paper's sizes, losses and schedules."""

    def networks(self, teacher: bool = False) -> nn.ModuleDict:
        """See the base class."""
        networks = nn.ModuleDict({"localiser": ProjectionLocaliser(self.design.grid)})
        if self.design.hre:
            networks["segmenter"] = UNeXt()
        if teacher:
            networks["teacher"] = Teacher()
        networks["recovery"] = WindowedRecovery(self.design)
        return networks

    def recipes(self, frames: int, fine_tuning: bool) -> dict[str, Recipe]:
        """See the base class."""
        epoch = math.ceil(frames / _BATCH)
        divisor = _FINE_TUNING_DIVISOR if fine_tuning else 1
        first = PaperRecipe(50 // divisor * epoch, _BATCH, 1e-3 / divisor)
        second = PaperRecipe(25 // divisor * epoch, _BATCH, 2e-4 / divisor)
        return {"localiser": first, "segmenter": first, "teacher": second, "recovery": second}

    def task(self, name: str, networks: Any, body: BodyModel) -> Task[Any]:
        """See the base class."""
        if name == "recovery":
            return Windowing(networks[name], self.design, body, dict(networks).get("teacher"))
        if name == "teacher":
            return Teaching(networks[name], self.design, body)
        if name == "segmenter":
            return Occupancy(networks[name])
        return ProjectionLocalisation(networks[name], self.design, body)

    def corpus(self, name: str, materials: Materials, split: str) -> Corpus[Any]:
        """See the base class. The segmenter's samples are made once."""
        if name != "segmenter":
            return super().corpus(name, materials, split)

        def label(scene: Scene, rng: np.random.Generator) -> dict[str, Any]:
            return occupancy_samples(self.thinned(scene, split, rng), self.design, materials.body, rng)

        return derived(materials, split, materials.folder / "labels", label, no_people)

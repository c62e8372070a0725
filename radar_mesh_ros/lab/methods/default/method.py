"""The `default` preset on a voxel grid."""

from dataclasses import replace
from typing import Any

from torch import nn

from ....core.body.model import BodyModel
from ...training.recipes import Recipe
from ...training.task import Task
from ..grid.method import GridMethod
from .localiser import SliceLocaliser
from .recurrent import RecurrentRecovery
from .segmenter import FlatSegmenter
from .stage1 import Ownership, SliceLocalisation
from .tasks import Recurrence

_FINE_TUNING_PASSES = 5
_FINE_TUNING_STEPS = (200, 3_000)
"""The fewest and the most."""


class DefaultMethod(GridMethod):
    """2D convolutions with heights as channels, and a recurrent stage 2."""

    quantised = True

    def networks(self, teacher: bool = False) -> nn.ModuleDict:
        """See the base class."""
        networks = nn.ModuleDict({"localiser": SliceLocaliser(self.design.grid)})
        if self.design.hre:
            networks["segmenter"] = FlatSegmenter()
        if teacher:
            networks["teacher"] = RecurrentRecovery(self.design, teacher=True)
        networks["recovery"] = RecurrentRecovery(self.design)
        return networks

    def recipes(self, frames: int, fine_tuning: bool) -> dict[str, Recipe]:
        """See the base class."""
        recovery = Recipe(14_000, 768 if self.design.reads_volume else 1024, 2e-3)
        full = {
            "localiser": Recipe(14_000, 48, 4e-3),
            "segmenter": Recipe(3_000, 48, 4e-3),
            "teacher": Recipe(1_000, recovery.batch, 2e-3),
            "recovery": recovery,
        }
        if not fine_tuning:
            return full
        # Stage 1 takes as many of its smaller steps as stage 2 does.
        fewest, most = _FINE_TUNING_STEPS
        steps = min(max(_FINE_TUNING_PASSES * frames // recovery.batch, fewest), most)
        return {name: replace(recipe, steps=steps, rate=recipe.rate / 4) for name, recipe in full.items()}

    def task(self, name: str, networks: Any, body: BodyModel) -> Task[Any]:
        """See the base class."""
        if name == "localiser":
            return SliceLocalisation(networks[name], self.design, body)
        if name == "segmenter":
            return Ownership(networks[name], self.design, body)
        teacher = dict(networks).get("teacher") if name == "recovery" else None
        return Recurrence(networks[name], self.design, body, teacher)

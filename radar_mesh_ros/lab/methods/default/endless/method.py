"""The default preset, for a dataset that `simulate --endless` made."""

from pathlib import Path
from typing import Any

from torch import nn

from .....core.errors import SettingError
from .....perception.design import Design
from ....simulation.library import Library
from ....simulation.recipes import FILE, SplitRecipe
from ....training.plan import Plan
from ....training.recipes import Recipe
from ....training.task import Job, Task
from ...method import Materials
from ..method import DefaultMethod
from .crops import EndlessOwnership, EndlessRecurrence
from .rooms import EndlessLocalisation


class EndlessMethod(DefaultMethod):
    """No sample is met twice, so batches are large, and fine-tuning takes the full rate."""

    def __init__(self, design: Design, recipe: SplitRecipe) -> None:
        super().__init__(design)
        self._recipe = recipe

    def recipes(self, frames: int, fine_tuning: bool) -> dict[str, Recipe]:
        """See the base class."""
        return {
            "localiser": Recipe(5_000, 640, 2e-3),
            "segmenter": Recipe(1_000, 192, 1.5e-3),
            "recovery": Recipe(14_000, 3072, 2e-3),
        }

    def job(self, name: str, networks: nn.ModuleDict, materials: Materials) -> Job:
        """See the base class. The curves are validated on the benchmark's validation subjects."""
        design, body, library = self.design, materials.body, self._recipe.library
        library.preload(materials.team.cores)
        task: Task[Any]
        if name == "localiser":
            task = EndlessLocalisation(networks[name], design, body)
        elif name == "segmenter":
            task = EndlessOwnership(networks[name], design, body)
        else:
            segmenter = networks["segmenter"] if design.hre else None
            task = EndlessRecurrence(networks[name], segmenter, design, body)
        return Job(task, library, Library(Path(self._recipe.mocap), "validate"), replayable=True)


def endless_method(design: Design, plan: Plan) -> EndlessMethod | None:
    """The method for a plan that has an endless dataset; otherwise None."""
    files = [Path(dataset, "train", FILE) for dataset in plan.datasets]
    recipes = [recipe for file in files if file.exists() and (recipe := SplitRecipe.load(file)).endless]
    if not recipes:
        return None
    if len(files) > 1 or plan.preset != "default" or plan.baseline or plan.distils:
        raise SettingError(
            "An endless dataset trains only the default preset, alone and without a teacher. "
            "For anything else, make the dataset with --unstored, or store it."
        )
    return EndlessMethod(design, recipes[0])

"""A run that trains a baseline in place of stage 2."""

from dataclasses import replace
from typing import Any

import torch
from torch import nn

from ...scoring.evaluation import Reporter
from ...training.recipes import Recipe, recipes
from ...training.run import Run
from ...training.task import Corpus, Task
from ...training.team import Team
from ..assembly import STAGE_1, build
from . import mars_cnn
from .inputs import Feed
from .p4transformer import P4Transformer
from .rt_mesh import RtMesh
from .windows import Windows


class BaselineRun(Run):
    """With `hre`, stage 1 is trained first, and the baseline reads its output."""

    LAST = "baseline"

    def build(self) -> nn.ModuleDict:
        """See the base class."""
        plan, ours = self.plan, build(self.manifest.design)
        networks = nn.ModuleDict({name: ours[name] for name in STAGE_1 if plan.hre})
        makers = {
            "rt-mesh": lambda: RtMesh(plan.hre),
            "p4transformer": P4Transformer,
            "mars-cnn": mars_cnn.network,
        }
        networks[self.LAST] = makers[plan.baseline]()
        return networks

    def usual_recipe(self, name: str) -> Recipe:
        """The M4Human benchmark's networks take the schedule of the paper's stage 2."""
        if name != self.LAST:
            return super().usual_recipe(name)
        if self.plan.baseline == "mars-cnn":
            return mars_cnn.recipe(self.frames)
        return recipes(replace(self.manifest.design, preset="paper"), self.frames)["recovery"]

    def _task(self, networks: nn.ModuleDict, team: Team) -> Windows | mars_cnn.Skeletons:
        plan = self.plan
        if plan.baseline == "mars-cnn":
            return mars_cnn.Skeletons(networks[self.LAST])
        stage1 = self.stage1(networks, team) if plan.hre else None
        return Windows(
            networks[self.LAST], Feed(self.manifest.design, plan.baseline == "rt-mesh", stage1), self.body
        )

    def job(self, name: str, networks: Any, team: Team) -> tuple[Task[Any], list[Corpus[Any]]]:
        """See the base class."""
        return (
            (self._task(networks, team), self.scenes())
            if name == self.LAST
            else super().job(name, networks, team)
        )

    def reporter(self, device: torch.device) -> Reporter:
        """The latest checkpoint, run in torch."""
        networks = nn.ModuleDict(self.trained_networks())
        networks[self.LAST].to(device)
        return self._task(networks, Team(device)).reports

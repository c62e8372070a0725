"""Baselines as methods. Each trains one network in the place of stage 2, and runs in torch."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, Protocol

from torch import nn

from ....core.body.model import BodyModel
from ....core.body.person import Person
from ....io.recordings.scenes import Entry, Scene
from ....perception.model import Manifest, Model
from ...training.recipes import Recipe
from ...training.task import Corpus, Job, Task
from ..method import STAGE_1, Graph, Materials, Method
from ..paper.method import PaperMethod
from . import mars_cnn
from .inputs import Feed
from .p4transformer import P4Transformer
from .rt_mesh import RtMesh
from .windows import Windows


class BaselineTask(Task[Corpus[Entry]], Protocol):
    """A task that can also run its network over a scene."""

    def reports(self, scene: Scene) -> list[list[Person]]:
        """One person in every frame, whatever is there."""


class Baseline(Method):
    """With the design's `hre`, our stage 1 is trained first, and the baseline reads its output."""

    last = "baseline"

    def __init__(self, ours: Method) -> None:
        super().__init__(ours.design)
        self._ours = ours

    @abstractmethod
    def network(self) -> nn.Module:
        """The baseline itself, untrained."""

    @abstractmethod
    def recipe(self, frames: int) -> Recipe:
        """Its authors' schedule, for a training set of so many frames."""

    @abstractmethod
    def task(self, network: Any, body: BodyModel, stage1: Model | None) -> BaselineTask:
        """Its batches, losses and reports."""

    def networks(self, teacher: bool = False) -> nn.ModuleDict:
        """See the base class."""
        ours = self._ours.networks()
        stage1 = {name: ours[name] for name in STAGE_1 if self.design.hre}
        return nn.ModuleDict(stage1 | {self.last: self.network()})

    def recipes(self, frames: int, fine_tuning: bool) -> dict[str, Recipe]:
        """See the base class."""
        return self._ours.recipes(frames, fine_tuning) | {self.last: self.recipe(frames)}

    def job(self, name: str, networks: nn.ModuleDict, materials: Materials) -> Job:
        """See the base class."""
        if name != self.last:
            return self._ours.job(name, networks, materials)
        task = self.task(networks[name], materials.body, materials.stage1() if self.design.hre else None)
        return Job(task, materials.scenes("train"), materials.scenes("validate"))

    def graph(self, name: str, network: nn.Module) -> Graph:
        """Only stage 1 is ever exported."""
        return self._ours.graph(name, network)

    def frozen(self, manifest: Manifest) -> tuple[str, ...]:
        """See the base class."""
        return self._ours.frozen(manifest)


class _RtMesh(Baseline):
    def network(self) -> nn.Module:
        return RtMesh(self.design.hre)

    def recipe(self, frames: int) -> Recipe:
        return PaperMethod(self.design).recipes(frames, False)["recovery"]

    def task(self, network: Any, body: BodyModel, stage1: Model | None) -> BaselineTask:
        return Windows(network, Feed(self.design, True, stage1), body)


class _P4Transformer(_RtMesh):
    def network(self) -> nn.Module:
        return P4Transformer()

    def task(self, network: Any, body: BodyModel, stage1: Model | None) -> BaselineTask:
        return Windows(network, Feed(self.design, False, stage1), body)


class _MarsCnn(Baseline):
    def network(self) -> nn.Module:
        return mars_cnn.network()

    def recipe(self, frames: int) -> Recipe:
        return mars_cnn.recipe(frames)

    def task(self, network: Any, body: BodyModel, stage1: Model | None) -> BaselineTask:
        return mars_cnn.Skeletons(network)


BASELINES: dict[str, Callable[[Method], Baseline]] = {
    "rt-mesh": _RtMesh,
    "p4transformer": _P4Transformer,
    "mars-cnn": _MarsCnn,
}

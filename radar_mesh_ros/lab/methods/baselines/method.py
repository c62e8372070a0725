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
from . import mars_cnn, mmmesh
from .inputs import Feed
from .p4transformer import P4Transformer
from .recipes import BenchmarkRecipe, PlainAdam, epochs
from .rt_mesh import RtMesh
from .windows import Windows


class BaselineTask(Task[Corpus[Entry]], Protocol):
    """A task that can also run its network over a scene."""

    def reports(self, scene: Scene) -> list[list[Person]]:
        """One person in every frame, whatever is there."""


class Baseline(Method):
    """With the design's `hre`, our stage 1 is trained first, and the baseline reads its output."""

    last = "baseline"

    def __init__(self, ours: Method, in_format_2: bool = False) -> None:
        super().__init__(ours.design)
        self._ours = ours
        self._in_format_2 = in_format_2
        """Whether the run is of format 2, whose weights were learnt with our scaling and schedule."""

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
        return Job(task, materials.scenes("train"), materials.scenes("validate"), replayable=True)

    def graph(self, name: str, network: nn.Module) -> Graph:
        """Only stage 1 is ever exported."""
        return self._ours.graph(name, network)

    def frozen(self, manifest: Manifest) -> tuple[str, ...]:
        """See the base class."""
        return self._ours.frozen(manifest)


class _Benchmarked(Baseline):
    """One of the M4Human benchmark's networks."""

    dense: bool
    """Whether it reads the tensor, rather than points."""

    def recipe(self, frames: int) -> Recipe:
        if self._in_format_2:
            return PaperMethod(self.design).recipes(frames, False)["recovery"]
        return BenchmarkRecipe(epochs(100, frames, 64), 64, 2e-4)

    def task(self, network: Any, body: BodyModel, stage1: Model | None) -> BaselineTask:
        return Windows(network, Feed(self.design, self.dense, stage1, levelled=self._in_format_2), body)


class _RtMesh(_Benchmarked):
    dense = True

    def network(self) -> nn.Module:
        return RtMesh(self.design.hre, gated=not self._in_format_2)


class _P4Transformer(_Benchmarked):
    dense = False

    def network(self) -> nn.Module:
        return P4Transformer()


class _MmMesh(Baseline):
    def network(self) -> nn.Module:
        return mmmesh.MmMesh()

    def recipe(self, frames: int) -> Recipe:
        # Its authors' 400,000 steps pass over their 384,000 frames this often.
        return PlainAdam(epochs(2133, frames, 32 * mmmesh.SEQUENCE), 32, 1e-3)

    def task(self, network: Any, body: BodyModel, stage1: Model | None) -> BaselineTask:
        return mmmesh.Sequences(network, body)


class _MarsCnn(Baseline):
    def network(self) -> nn.Module:
        return mars_cnn.network()

    def recipe(self, frames: int) -> Recipe:
        return PlainAdam(epochs(150, frames, 128), 128, 1e-3)

    def task(self, network: Any, body: BodyModel, stage1: Model | None) -> BaselineTask:
        return mars_cnn.Skeletons(network)


BASELINES: dict[str, Callable[[Method, bool], Baseline]] = {
    "rt-mesh": _RtMesh,
    "p4transformer": _P4Transformer,
    "mmmesh": _MmMesh,
    "mars-cnn": _MarsCnn,
}

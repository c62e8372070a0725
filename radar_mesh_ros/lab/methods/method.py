"""What a method is: the networks, data, losses and schedules of one way to recover people."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from torch import Tensor, nn

from ...core.body.model import BodyModel
from ...io.recordings.scenes import Entry
from ...perception.design import Design
from ...perception.model import Manifest, Model
from ..datasets.dataset import Dataset
from ..training.recipes import Recipe
from ..training.task import Corpus, Job
from ..training.team import Team

STAGE_1 = ("localiser", "segmenter")
"""The networks of human reflection extraction, in every method that has them."""


@dataclass(frozen=True)
class Materials:
    """What a run gives its method to make training data from."""

    datasets: list[Dataset]
    body: BodyModel
    team: Team
    """Has the device that trains, and the number of processes to work with."""
    seed: int
    folder: Path
    """The run's. A method may keep what it derives there, for a run that is resumed."""
    stage1: Callable[[], Model]
    """Exports the run's stage 1, once that is trained."""

    def entries(self, split: str) -> dict[int, list[Entry]]:
        """By each dataset's number, its scenes of `train` or `validate`, not yet read.

        Datasets without a validation split are left out of it. If none has one, `train` stands in.
        """
        having = {
            number: each.splits[split] for number, each in enumerate(self.datasets) if split in each.splits
        }
        return having or {number: each.scenes("train") for number, each in enumerate(self.datasets)}

    def scenes(self, split: str) -> Corpus[Entry]:
        """The `entries` of a split, to draw from."""
        costly = any(split in dataset.unstored for dataset in self.datasets)
        return Corpus(list(self.entries(split).values()), augmented=split == "train", costly=costly)


@dataclass(frozen=True)
class Graph:
    """A network as a robot runs it, ready for ONNX."""

    module: nn.Module
    inputs: dict[str, Tensor]
    """Examples of its arguments, in order, under the names that `perception` feeds."""
    varying: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """By input, the axes whose size may vary. Their examples' sizes must be over 1."""

    @classmethod
    def batched(cls, module: nn.Module, inputs: dict[str, Tensor]) -> "Graph":
        """A graph in which the first axis of every input varies."""
        return cls(module, inputs, dict.fromkeys(inputs, (0,)))


class Method(ABC):
    """Training and export know a method only through this. One object serves all of a run's networks."""

    last = "recovery"
    """The network that the others are trained for."""
    quantised = False
    """Whether export tries its convolutions in 8-bit integers."""

    def __init__(self, design: Design) -> None:
        self.design = design

    @abstractmethod
    def networks(self, teacher: bool = False) -> nn.ModuleDict:
        """Untrained networks by name, in the order of training. `teacher` asks for one to distil from."""

    @abstractmethod
    def recipes(self, frames: int, fine_tuning: bool) -> dict[str, Recipe]:
        """Each network's schedule, for a training set of so many frames."""

    @abstractmethod
    def job(self, name: str, networks: nn.ModuleDict, materials: Materials) -> Job:
        """A network's task and data. Those before it are trained. A finished network is not asked for."""

    @abstractmethod
    def graph(self, name: str, network: nn.Module) -> Graph:
        """What `<name>.onnx` holds of a trained network."""

    def frozen(self, manifest: Manifest) -> tuple[str, ...]:
        """The networks that a run with this manifest leaves as they start, unless `--steps` names them.

        Recordings seldom have empty rooms, so fine-tuning a stage 1 that works makes it see phantoms.
        """
        proven = any(each.get("inherited") and each["origin"] == "real" for each in manifest.training_data)
        return STAGE_1 if proven else ()

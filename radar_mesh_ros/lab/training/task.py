"""What the trainer needs of each network's job."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np
import torch
from torch import Tensor

from ...core.arrays import Floats, Ints

Item = TypeVar("Item")


@dataclass(frozen=True)
class Sparse:
    """Mostly empty volumes, which are filled in only on the device that trains."""

    places: Tensor
    """(voxel,) in the flattened whole."""
    values: Tensor
    shape: tuple[int, ...]

    @classmethod
    def of(
        cls, volumes: Sequence[tuple[Ints, Floats]], leading: tuple[int, ...], each: tuple[int, ...]
    ) -> "Sparse":
        """From each volume's flat places and values, in the order of the `leading` axes."""
        places, values = zip(*volumes, strict=True)
        flat = np.repeat(np.arange(len(places)) * math.prod(each), list(map(len, places)))
        flat += np.concatenate(places)
        return cls(torch.from_numpy(flat), torch.from_numpy(np.concatenate(values)), (*leading, *each))

    def to(self, device: torch.device | str) -> Tensor:
        """The dense tensor."""
        dense = torch.zeros(math.prod(self.shape), device=device)
        return dense.scatter_(0, self.places.to(device), self.values.to(device)).view(self.shape)


Loaded = dict[str, Tensor | Sparse]
"""A batch as it is loaded."""
Batch = dict[str, Tensor]
"""A batch on the device."""


def on_device(loaded: Mapping[str, Tensor | Sparse], device: torch.device | str) -> Batch:
    """Ready for `Task.losses`."""
    return {name: value.to(device) for name, value in loaded.items()}


@dataclass(frozen=True)
class Corpus(Generic[Item]):
    """One split of several datasets. Each dataset is drawn from equally often."""

    groups: Sequence[Sequence[Item]]
    augmented: bool = False
    """Whether it is learnt from, so that a task may vary it."""

    def draw(self, rng: np.random.Generator) -> Item:
        """A random scene, or file of tracks."""
        group = self.groups[int(rng.integers(len(self.groups)))]
        return group[int(rng.integers(len(group)))]


class Task(Protocol[Item]):
    """Data and losses for one network."""

    def batches(self, corpus: Corpus[Item], size: int, rng: np.random.Generator) -> Iterator[Loaded]:
        """A block of batches of `size` samples, which depends on nothing but the arguments."""

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """Weighted terms. Their sum is minimised."""


def shuffled_batches(samples: Sequence[Batch], size: int, rng: np.random.Generator) -> Iterator[Loaded]:
    """Stack samples into batches, in a random order."""
    order = rng.permutation(len(samples))
    for start in range(0, len(order) - size + 1, size):
        yield {
            name: torch.stack([samples[index][name] for index in order[start : start + size]])
            for name in samples[0]
        }

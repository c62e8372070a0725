"""What the trainer needs of each network's job."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
import torch
from torch import Tensor

from ...core.arrays import Floats, Ints

Item = TypeVar("Item")
Data_contra = TypeVar("Data_contra", contravariant=True)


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
        size = math.prod(each)
        kind = np.int32 if size * len(places) < 2**31 else np.int64
        flat: Ints = np.repeat(np.arange(len(places), dtype=kind) * size, list(map(len, places)))
        flat += np.concatenate(places)
        return cls(torch.from_numpy(flat), torch.from_numpy(np.concatenate(values)), (*leading, *each))

    def to(self, device: torch.device | str, non_blocking: bool = False) -> Tensor:
        """The dense float32 tensor."""
        places, values = (each.to(device, non_blocking=non_blocking) for each in (self.places, self.values))
        dense = torch.zeros(math.prod(self.shape), device=device)
        return dense.scatter_(0, places.long(), values.float()).view(self.shape)


Loaded = dict[str, Tensor | Sparse]
"""A batch as it is loaded."""
Batch = dict[str, Tensor]
"""A batch on the device."""


def on_device(loaded: Mapping[str, Tensor | Sparse], device: torch.device | str) -> Batch:
    """Ready for `Task.losses`."""
    return {name: value.to(device, non_blocking=True) for name, value in loaded.items()}


@dataclass(frozen=True)
class Corpus(Generic[Item]):
    """One split of several datasets, each a group of scenes or files."""

    groups: Sequence[Sequence[Item]]
    augmented: bool = False
    """Whether it is learnt from, so that a task may vary it."""
    weights: Sequence[float] | None = None
    """How often each dataset is drawn from, relative to the others; None for equally often."""
    costly: bool = False
    """Whether some scenes are simulated each time they are drawn, so that a task should use more of each."""

    def draw(self, rng: np.random.Generator) -> Item:
        """A random scene, or file of tracks."""
        odds = None if self.weights is None else np.divide(self.weights, sum(self.weights))
        group = self.groups[int(rng.choice(len(self.groups), p=odds))]
        return group[int(rng.integers(len(group)))]


class Task(Protocol[Data_contra]):
    """Batches and losses for one network, from a corpus of any type that its method chooses."""

    def batches(self, corpus: Data_contra, size: int, rng: np.random.Generator) -> Iterator[Loaded]:
        """A block of batches of `size` samples, which depends on nothing but the arguments."""

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """Weighted terms. Their sum is minimised."""


@dataclass(frozen=True)
class Job:
    """All that a method hands the trainer for one network."""

    task: Task[Any]
    training: Any
    """The corpus that `task.batches` is given to learn from."""
    validation: Any
    needs_loaders: bool = True
    """False where batches cost nothing to make, such as indices into data that is already on the device."""
    replayable: bool = False
    """Whether a step can be recorded as a CUDA graph, which is many times faster for a small network.

    Every batch must then have the same shapes, and `losses` must run the same kernels each time: no copy
    between host and device, no shape or branch that depends on values, and state updated only in place.
    """


def shuffled_batches(samples: Sequence[Batch], size: int, rng: np.random.Generator) -> Iterator[Loaded]:
    """Stack samples into batches, in a random order."""
    order = rng.permutation(len(samples))
    for start in range(0, len(order) - size + 1, size):
        yield {
            name: torch.stack([samples[index][name] for index in order[start : start + size]])
            for name in samples[0]
        }

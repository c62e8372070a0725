"""What the trainer needs of each network's job."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

Batch = dict[str, Tensor]


@dataclass(frozen=True)
class Corpus:
    """The files of one split of several datasets. Each dataset is drawn from equally often."""

    groups: Sequence[Sequence[Path]]

    def draw(self, rng: np.random.Generator) -> Path:
        """A random file."""
        group = self.groups[int(rng.integers(len(self.groups)))]
        return group[int(rng.integers(len(group)))]


class Task(Protocol):
    """Data and losses for one network."""

    def batches(self, corpus: Corpus, size: int, rng: np.random.Generator) -> Iterator[Batch]:
        """A block of batches of `size` samples, which depends on nothing but the arguments."""

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """Weighted terms. Their sum is minimised."""


def shuffled_batches(samples: Sequence[Batch], size: int, rng: np.random.Generator) -> Iterator[Batch]:
    """Stack samples into batches, in a random order."""
    order = rng.permutation(len(samples))
    for start in range(0, len(order) - size + 1, size):
        yield {
            name: torch.stack([samples[index][name] for index in order[start : start + size]])
            for name in samples[0]
        }

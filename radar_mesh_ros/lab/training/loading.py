"""Making blocks of batches, in this process or in loaders."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from ..parallel import prepare_to_fork, use_one_thread
from .task import Job, Loaded, Sparse
from .team import Team

_ALIGNMENT = 64
"""Of each tensor in a packed block [bytes]."""


class Block(NamedTuple):
    """One process's share of some successive batches."""

    seed: int
    """For torch, while it learns from them."""
    batches: list[Loaded]


@dataclass(frozen=True)
class _Slot:
    """Where a tensor lies in a buffer of bytes."""

    start: int
    dtype: torch.dtype
    shape: tuple[int, ...]

    def of(self, buffer: Tensor) -> Tensor:
        size = math.prod(self.shape) * self.dtype.itemsize
        return buffer[self.start : self.start + size].view(self.dtype).view(self.shape)


def _converted(batches: list[Any], convert: Callable[[Any], Any]) -> list[Any]:
    """The same batches, with a function's result in the place of every tensor."""
    return [
        {
            name: Sparse(convert(value.places), convert(value.values), value.shape)
            if isinstance(value, Sparse)
            else convert(value)
            for name, value in batch.items()
        }
        for batch in batches
    ]


@dataclass(frozen=True)
class _Packed:
    """A block in one buffer. Each tensor that passes between processes takes a file descriptor, and time."""

    seed: int
    slots: list[Any]
    """The batches, with a `_Slot` in the place of every tensor."""
    buffer: Tensor

    @classmethod
    def of(cls, block: Block) -> "_Packed":
        placed: list[tuple[_Slot, Tensor]] = []
        end = 0

        def place(tensor: Tensor) -> _Slot:
            nonlocal end
            placed.append((_Slot(end, tensor.dtype, tuple(tensor.shape)), tensor))
            end += -(-tensor.nbytes // _ALIGNMENT) * _ALIGNMENT
            return placed[-1][0]

        slots = _converted(block.batches, place)
        buffer = torch.empty(end, dtype=torch.uint8).share_memory_()  # type: ignore[no-untyped-call]
        for slot, tensor in placed:
            slot.of(buffer).copy_(tensor)
        return cls(block.seed, slots, buffer)

    def pin_memory(self) -> "_Packed":
        """In memory that a GPU can fetch by itself. torch's loader calls this."""
        return replace(self, buffer=self.buffer.pin_memory())

    def unpacked(self) -> Block:
        return Block(self.seed, _converted(self.slots, lambda slot: slot.of(self.buffer)))


@dataclass
class _PackedBlocks(Dataset[_Packed]):
    make: Callable[[int], Block]

    def __getitem__(self, number: int) -> _Packed:
        return _Packed.of(self.make(number))


def blocks(job: Job, size: int, seed: int, team: Team, numbers: range) -> Iterator[Block]:
    """Blocks of batches of `size`. Each depends only on the seed, its number and the process's rank."""

    def make(number: int) -> Block:
        rng = np.random.default_rng([seed, number, team.rank])
        return Block(int(rng.integers(2**31)), list(job.task.batches(job.training, size, rng)))

    if not (job.needs_loaders and team.workers):
        return map(make, numbers)
    prepare_to_fork()
    loader: Any = DataLoader(
        _PackedBlocks(make),
        batch_size=None,
        sampler=numbers,
        num_workers=team.workers,
        prefetch_factor=1,
        pin_memory=team.device.type == "cuda",
        multiprocessing_context="fork",
        worker_init_fn=lambda _: use_one_thread(),
    )
    return map(_Packed.unpacked, loader)

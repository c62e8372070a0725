"""The processes that train together under `torchrun`, or one alone."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
from torch import distributed

from ..parallel import cores

_PATIENCE = timedelta(hours=12)
"""The others wait while one process surveys a dataset, or extracts its share of it."""


@dataclass(frozen=True)
class Team:
    """One process's place in the group that trains a network, and its share of the machine."""

    device: torch.device
    rank: int = 0
    size: int = 1
    workers: int = 0
    """Further processes that load this one's batches."""
    cores: int | None = None
    """How many processes it may start to prepare data; None for one on each core."""
    eager: bool = False
    """Whether CUDA graphs are forbidden."""

    @property
    def leads(self) -> bool:
        """Whether this is the process that writes."""
        return self.rank == 0

    @property
    def replays(self) -> bool:
        """Whether a step may be recorded as a CUDA graph."""
        return self.device.type == "cuda" and self.size == 1 and not self.eager

    def wait(self) -> None:
        """Block until every process has come this far."""
        if self.size > 1:
            distributed.barrier()

    def least(self, count: int) -> int:
        """The smallest of the counts that the processes give."""
        if self.size == 1:
            return count
        counts = torch.tensor(int(count), device=self.device)
        distributed.all_reduce(counts, distributed.ReduceOp.MIN)
        return int(counts)


@contextmanager
def joining(device_name: str, workers: int | None, eager: bool = False) -> Iterator[Team]:
    """Join the processes that `torchrun` started. Each takes the GPU of its own number on its machine."""
    device = torch.device(device_name)
    share = max(cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1)), 1)
    if workers is None:
        workers = 0 if device.type == "cpu" else share - 1
    else:
        share = workers + 1
    alone = int(os.environ.get("WORLD_SIZE", 1)) == 1
    if device.type == "cuda":
        device = torch.device("cuda", (device.index or 0) if alone else int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    if alone:
        yield Team(device, workers=workers, cores=share, eager=eager)
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=_PATIENCE)
    try:
        yield Team(device, distributed.get_rank(), distributed.get_world_size(), workers, share, eager)
    finally:
        distributed.destroy_process_group()

"""The processes that train together under `torchrun`, or one alone."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
from torch import Tensor, distributed

_PATIENCE = timedelta(hours=12)
"""The others wait while one process surveys a dataset, or extracts its share of it."""


@dataclass(frozen=True)
class Team:
    """One process's place among them."""

    device: torch.device
    rank: int = 0
    size: int = 1
    workers: int = 0
    """Further processes that load this one's batches."""

    @property
    def leads(self) -> bool:
        """Whether this is the one that writes."""
        return self.rank == 0

    def wait(self) -> None:
        """Until every process has come this far."""
        if self.size > 1:
            distributed.barrier()

    def least(self, count: int) -> int:
        """The smallest of every process's."""
        counts = torch.tensor(count, device=self.device)
        if self.size > 1:
            distributed.all_reduce(counts, distributed.ReduceOp.MIN)
        return int(counts)

    def average(self, tensors: Sequence[Tensor]) -> None:
        """Replace each by its mean over the processes."""
        if self.size > 1:
            flat = torch.cat([tensor.flatten() for tensor in tensors]) / self.size
            distributed.all_reduce(flat)
            for tensor, part in zip(tensors, flat.split([each.numel() for each in tensors]), strict=True):
                tensor.copy_(part.view(tensor.shape))


@contextmanager
def joining(device_name: str, workers: int | None) -> Iterator[Team]:
    """Join the processes that `torchrun` started. Each takes the GPU of its own number on its machine."""
    device = torch.device(device_name)
    if workers is None:
        cores = (os.cpu_count() or 1) // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        workers = 0 if device.type == "cpu" else min(max(cores - 1, 0), 8)
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Team(device, workers=workers)
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=_PATIENCE)
    try:
        yield Team(device, distributed.get_rank(), distributed.get_world_size(), workers)
    finally:
        distributed.destroy_process_group()

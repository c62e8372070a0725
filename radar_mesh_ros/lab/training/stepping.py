"""One step of gradient descent, which never waits for the device."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from .muon import has_bfloat16
from .recipes import Recipe
from .task import Batch, Job, Loaded, on_device
from .team import Team

Losses = dict[str, Tensor]
_WARM_UP_STEPS = 3
"""Run before a CUDA graph is recorded, so that every buffer and optimiser state exists."""


class Objective(nn.Module):
    """A network and its losses as one module, which is what `DistributedDataParallel` takes."""

    def __init__(self, network: nn.Module, job: Job, device: torch.device, mixed_precision: bool) -> None:
        super().__init__()
        self.network = network
        self._task, self._device = job.task, device
        # On a CPU, torch 2.13's bfloat16 gradients of 3D convolutions on tiny volumes are sometimes garbage.
        unsafe = device.type == "cpu" and any(isinstance(each, nn.Conv3d) for each in network.modules())
        self._in_bfloat16 = mixed_precision and has_bfloat16(device) and not unsafe

    def forward(self, batch: Batch) -> Losses:
        """The task's weighted terms."""
        # A CUDA graph must cast the weights anew in each replay, so casts are not cached.
        with torch.autocast(self._device.type, torch.bfloat16, self._in_bfloat16, cache_enabled=False):
            return self._task.losses(batch)


class _Replay:
    """Records a step as a CUDA graph, and then launches its thousands of kernels in one call."""

    def __init__(self, step: Callable[[Batch], Losses], device: torch.device) -> None:
        self._step, self._device = step, device
        self._stream: Any = torch.cuda.Stream(device)  # type: ignore[no-untyped-call]
        self._graph: Any = None
        self._calls = 0
        self._inputs: Batch = {}
        self._outputs: Losses = {}

    def __call__(self, batch: Batch) -> Losses:
        self._calls += 1
        if self._calls <= _WARM_UP_STEPS:
            torch.cuda.synchronize(self._device)
            with torch.cuda.stream(self._stream):
                losses = self._step(batch)
            torch.cuda.synchronize(self._device)
            return losses
        if self._graph is None:
            self._inputs = {name: value.clone() for name, value in batch.items()}
            self._graph = torch.cuda.CUDAGraph()
            # The loader's thread goes on pinning memory meanwhile, which the default mode forbids.
            with torch.cuda.graph(self._graph, stream=self._stream, capture_error_mode="thread_local"):
                self._outputs = self._step(self._inputs)
        for name, value in batch.items():
            self._inputs[name].copy_(value)
        self._graph.replay()
        return {name: loss.clone() for name, loss in self._outputs.items()}


class Stepper:
    """Updates a network from one batch after another. A team's gradients are averaged."""

    def __init__(self, objective: Objective, job: Job, recipe: Recipe, team: Team) -> None:
        self.optimisers = recipe.optimisers(objective.network)
        self._recipe, self._device = recipe, team.device
        self._weights = list(objective.parameters())
        self._objective = (
            DistributedDataParallel(objective, broadcast_buffers=False, find_unused_parameters=True)
            if team.size > 1
            else objective
        )
        self._finite = torch.ones((), dtype=torch.bool, device=team.device)
        self._descend: Callable[[Batch], Losses] = self._step
        self._rate: Tensor | None = None
        """Where a CUDA graph reads the learning rate."""
        if job.replayable and team.replays:
            self._descend = _Replay(self._step, team.device)
            self._rate = torch.zeros((), device=team.device)
            for group in self._groups():
                if "capturable" in group:
                    group["capturable"] = True

    def _groups(self) -> list[dict[str, Any]]:
        return [group for optimiser in self.optimisers for group in optimiser.param_groups]

    def restore(self, states: list[dict[str, Any]]) -> None:
        """Take the optimisers' moments from a checkpoint, which another kind of device may have written."""
        for optimiser, saved in zip(self.optimisers, states, strict=True):
            optimiser.load_state_dict(optimiser.state_dict() | {"state": saved["state"]})

    def stayed_finite(self) -> bool:
        """Whether every gradient so far was finite. This waits for the device."""
        return bool(self._finite)

    def __call__(self, loaded: Loaded, step: int) -> Losses:
        """Take the recipe's step of this number, and return the losses before it."""
        rate = self._recipe.rate_at(step)
        setting = rate if self._rate is None else self._rate.fill_(rate)
        for group in self._groups():
            group["lr"] = setting
        return self._descend(on_device(loaded, self._device))

    def _step(self, batch: Batch) -> Losses:
        self._objective.zero_grad()
        losses: Losses = self._objective(batch)
        torch.stack(list(losses.values())).sum().backward()
        norm = nn.utils.clip_grad_norm_(self._weights, self._recipe.largest_gradient)
        self._finite.logical_and_(norm.isfinite())
        for optimiser in self.optimisers:
            optimiser.step()
        return {name: loss.detach() for name, loss in losses.items()}

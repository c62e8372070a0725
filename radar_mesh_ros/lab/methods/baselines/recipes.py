"""The optimisers and schedules of the baselines' own authors."""

import math
from typing import Any

import torch
from torch import nn

from ...training.recipes import Recipe

_BENCHMARK_DECAYS = 20
"""The M4Human benchmark lowers its rate every 5 of 100 epochs."""


class PlainAdam(Recipe):
    """Adam at one rate throughout, without clipping."""

    largest_gradient = math.inf

    def rate_at(self, step: int) -> float:
        """See the base class."""
        return self.rate

    def optimisers(self, network: nn.Module) -> list[torch.optim.Optimizer]:
        """See the base class."""
        return [torch.optim.Adam(network.parameters(), self.rate)]


class BenchmarkRecipe(Recipe):
    """The M4Human benchmark's: Adam with L2 regularisation of all but biases and norms.

    Its script can clip gradients at 0.9, but has that switched off. Clipped, they are a few hundred times
    smaller, and the regularisation then drives RT-Mesh's weights to zero.
    """

    largest_gradient = math.inf

    def rate_at(self, step: int) -> float:
        """See the base class."""
        return self.rate * 0.9 ** (_BENCHMARK_DECAYS * step // self.steps)

    def optimisers(self, network: nn.Module) -> list[torch.optim.Optimizer]:
        """See the base class."""
        weights = list(network.parameters())
        groups: list[dict[str, Any]] = [
            {"params": [each for each in weights if each.ndim > 1], "weight_decay": 1e-3},
            {"params": [each for each in weights if each.ndim <= 1]},
        ]
        return [torch.optim.Adam(groups, self.rate, fused=True)]


def epochs(count: int, frames: int, batch: int) -> int:
    """The steps that pass over so many frames `count` times."""
    return count * math.ceil(frames / batch)

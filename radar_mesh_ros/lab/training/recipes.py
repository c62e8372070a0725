"""How long and how fast a network learns."""

from dataclasses import dataclass

import torch
from torch import nn

from .muon import Muon

_WARM_UP_STEPS = 100
_RUN_DOWN_SHARE = 0.7
_SMALLEST_MATRIX = 16
"""Narrower weights, and those with `head` in their name, are left to AdamW."""


@dataclass(frozen=True)
class Recipe:
    """One network's schedule: Muon, warmed up and run down. A method may subclass it."""

    steps: int
    batch: int
    """Samples in a step, over all processes: frames, or windows of them."""
    rate: float
    """The highest learning rate."""
    largest_gradient = 5.0
    """The gradient's norm is clipped to this."""

    def rate_at(self, step: int) -> float:
        """The learning rate of a step, counted from 0."""
        rising = (step + 1) / min(_WARM_UP_STEPS, 0.1 * self.steps)
        falling = (self.steps - step) / (_RUN_DOWN_SHARE * self.steps)
        return self.rate * max(min(rising, 1, falling), 0)

    def optimisers(self, network: nn.Module) -> list[torch.optim.Optimizer]:
        """Optimisers that together step every parameter."""
        hidden = {
            name: weight
            for name, weight in network.named_parameters()
            if weight.ndim > 1 and min(weight.flatten(1).shape) >= _SMALLEST_MATRIX and "head" not in name
        }
        others = [weight for name, weight in network.named_parameters() if name not in hidden]
        return [
            Muon(hidden.values(), self.rate),
            torch.optim.AdamW(others, self.rate, (0.9, 0.98), weight_decay=0.01),
        ]

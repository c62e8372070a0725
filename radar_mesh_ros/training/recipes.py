"""How long and how fast each network of each preset learns."""

import math
from dataclasses import dataclass

import torch
from torch import nn

from ..perception.design import Design
from .muon import Muon


@dataclass(frozen=True)
class Recipe:
    """One network's schedule."""

    steps: int
    batch: int
    """Frames, or for the paper's stage 2, windows."""
    rate: float
    paper: bool = False
    """Adam, with the rate halved after each fifth of the steps. Otherwise Muon, warmed up and run down."""

    def rate_at(self, step: int) -> float:
        """The learning rate."""
        if self.paper:
            return self.rate * 0.5 ** (5 * step // self.steps)
        return self.rate * max(
            min((step + 1) / min(100, 0.1 * self.steps), 1, (self.steps - step) / (0.7 * self.steps)), 0
        )

    def optimisers(self, network: nn.Module) -> list[torch.optim.Optimizer]:
        """Together they step every parameter."""
        if self.paper:
            return [torch.optim.Adam(network.parameters(), self.rate, weight_decay=1e-3)]
        hidden = {
            name: p
            for name, p in network.named_parameters()
            if p.ndim > 1 and min(p.flatten(1).shape) >= 16 and "head" not in name
        }
        others = [p for name, p in network.named_parameters() if name not in hidden]
        return [
            Muon(hidden.values(), self.rate),
            torch.optim.AdamW(others, self.rate, (0.9, 0.98), weight_decay=0.01),
        ]


def recipes(design: Design, frames: int) -> dict[str, Recipe]:
    """By network, for a training set of `frames`."""
    if design.paper:
        epoch = math.ceil(frames / 32)
        first, second = Recipe(50 * epoch, 32, 1e-3, paper=True), Recipe(25 * epoch, 32, 2e-4, paper=True)
        return {"localiser": first, "segmenter": first, "teacher": second, "recovery": second}
    return {
        "localiser": Recipe(14_000, 48, 4e-3),
        "segmenter": Recipe(3_000, 48, 4e-3),
        "recovery": Recipe(14_000, 768, 2e-3) if design.radar == "tensor" else Recipe(9_000, 1024, 2e-3),
    }

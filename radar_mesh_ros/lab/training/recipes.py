"""How long and how fast each network of each preset learns."""

import math
from dataclasses import dataclass

import torch
from torch import nn

from ...perception.design import Design
from .muon import Muon


@dataclass(frozen=True)
class Recipe:
    """One network's schedule: Muon, warmed up and run down."""

    steps: int
    batch: int
    """Frames, or for the paper's stage 2, windows."""
    rate: float
    largest_gradient = 5.0

    def rate_at(self, step: int) -> float:
        """The learning rate."""
        return self.rate * max(
            min((step + 1) / min(100, 0.1 * self.steps), 1, (self.steps - step) / (0.7 * self.steps)), 0
        )

    def optimisers(self, network: nn.Module) -> list[torch.optim.Optimizer]:
        """Together they step every parameter."""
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


class PaperRecipe(Recipe):
    """Adam, with the rate halved after each fifth of the steps."""

    largest_gradient = math.inf

    def rate_at(self, step: int) -> float:
        """See the base class."""
        return self.rate * 0.5 ** (5 * step // self.steps)

    def optimisers(self, network: nn.Module) -> list[torch.optim.Optimizer]:
        """See the base class."""
        return [torch.optim.Adam(network.parameters(), self.rate, weight_decay=1e-3)]


def recipes(design: Design, frames: int, fine_tuning: bool = False) -> dict[str, Recipe]:
    """By network, for a training set of `frames`."""
    if design.paper:
        epoch, slower = math.ceil(frames / 32), 5 if fine_tuning else 1
        first = PaperRecipe(50 // slower * epoch, 32, 1e-3 / slower)
        second = PaperRecipe(25 // slower * epoch, 32, 2e-4 / slower)
        return {"localiser": first, "segmenter": first, "teacher": second, "recovery": second}
    recovery = Recipe(14_000, 768 if design.reads_volume else 1024, 2e-3)
    full = {
        "localiser": Recipe(14_000, 48, 4e-3),
        "segmenter": Recipe(3_000, 48, 4e-3),
        "teacher": Recipe(1_000, recovery.batch, 2e-3),
        "recovery": recovery,
    }
    if not fine_tuning:
        return full
    # Five passes over the data for stage 2, within limits. Stage 1 takes as many of its smaller steps.
    steps = min(max(5 * frames // recovery.batch, 200), 3_000)
    return {name: Recipe(steps, recipe.batch, recipe.rate / 4) for name, recipe in full.items()}

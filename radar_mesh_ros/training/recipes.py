"""How long and how fast each network of each preset learns."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ..perception.design import Design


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


class Muon(torch.optim.Optimizer):
    """Momentum, orthogonalised for each weight matrix (Jordan et al. 2024).

    torch's own takes no convolutions, and is missing from the releases that many robots have.
    """

    def __init__(self, parameters: Iterable[nn.Parameter], rate: float) -> None:
        super().__init__(parameters, {"lr": rate})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        """Update from the gradients in place."""
        for group in self.param_groups:
            for weight in group["params"]:
                momentum = (
                    self.state[weight]
                    .setdefault("momentum", torch.zeros_like(weight))
                    .lerp_(weight.grad, 0.05)
                )
                direction = _orthogonal(weight.grad.lerp(momentum, 0.95).flatten(1))
                # Scaled to the size of an Adam update, so that both take the same rate.
                weight.mul_(1 - 0.05 * group["lr"]).sub_(
                    direction.view_as(weight), alpha=0.2 * group["lr"] * max(direction.shape) ** 0.5
                )


def has_bfloat16(device: torch.device) -> bool:
    """Whether bfloat16 is faster than float32 here."""
    return bool(
        torch.cuda.is_bf16_supported() if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
    )


def _orthogonal(matrix: Tensor) -> Tensor:
    """The matrix with its singular values all brought near 1, by Newton-Schulz iteration."""
    tall = matrix.shape[0] > matrix.shape[1]
    wide = (matrix.T if tall else matrix) / (matrix.norm() + 1e-12)
    wide = wide.to(torch.bfloat16 if has_bfloat16(matrix.device) else torch.float32).contiguous()
    for _ in range(5):
        gram = wide @ wide.T
        wide = torch.addmm(wide, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), wide, beta=3.4445)
    return (wide.T if tall else wide).float().contiguous()

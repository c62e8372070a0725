"""The optimiser of the default preset."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn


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
                state = self.state[weight]
                if not state:
                    state["momentum"] = torch.zeros_like(weight)
                momentum = state["momentum"].lerp_(weight.grad, 0.05)
                direction = _orthogonal(weight.grad.lerp(momentum, 0.95).flatten(1))
                # Scaled to the size of an Adam update, so that both take the same rate.
                weight.mul_(1 - 0.05 * group["lr"]).sub_(
                    direction.view_as(weight), alpha=0.2 * group["lr"] * max(direction.shape) ** 0.5
                )


def has_bfloat16(device: torch.device) -> bool:
    """Whether bfloat16 is faster than float32 here."""
    return bool(
        torch.cuda.is_bf16_supported(including_emulation=False)
        if device.type == "cuda"
        else torch.cpu._is_avx512_bf16_supported()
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

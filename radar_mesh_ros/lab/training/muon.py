"""The optimiser of the default preset."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

import torch
from torch import Tensor, nn

_MOMENTUM = 0.95
_WEIGHT_DECAY = 0.05
_ADAM_UPDATE_RMS = 0.2
"""Updates are scaled to the size of Adam's, so that both optimisers take the same rate."""
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
"""Coefficients of the odd quintic that is applied to the singular values."""
_ITERATIONS = 5


class Muon(torch.optim.Optimizer):
    """Momentum, orthogonalised for each weight matrix (Jordan et al. 2024).

    torch's own takes no convolutions, and is missing from the releases that many robots have.
    """

    def __init__(self, parameters: Iterable[nn.Parameter], rate: float) -> None:
        super().__init__(parameters, {"lr": rate})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        """Update from the gradients in place. The rate may be a tensor on the device."""
        for group in self.param_groups:
            by_shape = defaultdict(list)
            for weight in group["params"]:
                if weight.grad is not None:
                    by_shape[weight.shape].append(weight)
            decay = 1 - _WEIGHT_DECAY * group["lr"]
            for weights in by_shape.values():
                directions = _orthogonal(torch.stack([self._look_ahead(weight) for weight in weights]))
                directions *= group["lr"] * (_ADAM_UPDATE_RMS * max(directions.shape[1:]) ** 0.5)
                for weight, direction in zip(weights, directions, strict=True):
                    weight.mul_(decay).sub_(direction.view(weight.shape))

    def _look_ahead(self, weight: Tensor) -> Tensor:
        """Update a weight's momentum, and return Nesterov's direction as a matrix."""
        state, gradient = self.state[weight], weight.grad
        assert gradient is not None
        if not state:
            state["momentum"] = torch.zeros_like(weight)
        return gradient.lerp(state["momentum"].lerp_(gradient, 1 - _MOMENTUM), _MOMENTUM).flatten(1)


@cache
def has_bfloat16(device: torch.device) -> bool:
    """Whether bfloat16 is faster than float32 here. Older releases of torch cannot say so of a CPU."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities() if hasattr(torch.cpu, "get_capabilities") else {}
    return device.type == "cpu" and bool(capabilities.get("avx512_bf16"))


def _orthogonal(matrices: Tensor) -> Tensor:
    """(matrix, row, column) with all singular values brought near 1, by Newton-Schulz iteration."""
    tall = matrices.shape[1] > matrices.shape[2]
    wide = (matrices.mT if tall else matrices) / (torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-12)
    wide = wide.to(torch.bfloat16 if has_bfloat16(matrices.device) else torch.float32).contiguous()
    linear, cubic, quintic = _NEWTON_SCHULZ
    for _ in range(_ITERATIONS):
        gram = wide @ wide.mT
        wide = torch.baddbmm(
            wide, torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic), wide, beta=linear
        )
    result: Tensor = (wide.mT if tall else wide).float().contiguous()
    return result

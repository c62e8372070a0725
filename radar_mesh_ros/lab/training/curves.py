"""A network's losses at each tenth of its steps, and what they say of its training."""

from pathlib import Path
from typing import Any

from ...core.errors import ModelError

Curve = list[dict[str, Any]]
"""Points with the `step`, and each loss term's mean in `train` and `validate`."""
VALIDATIONS = 10
_FLAT = 0.02
_NEAR_BEST = 1.25
_DIVERGED = 2.0


class DivergedError(ModelError):
    """Training has gone wrong in a way that more steps will not mend."""


def curve_path(checkpoint: Path) -> Path:
    """Where the curve of a checkpoint's network is kept."""
    return checkpoint.with_suffix(".curve.json")


def validation_losses(curve: Curve) -> list[float]:
    """The sum of the terms at each point."""
    return [sum(point["validate"].values()) for point in curve]


def has_diverged(curve: Curve) -> bool:
    """Whether the last two validation losses are both over twice the best, and worse than the first."""
    losses = validation_losses(curve)
    return len(losses) > 2 and min(losses) > 0 and min(losses[-2:]) > max(_DIVERGED * min(losses), losses[0])


def has_flattened(curve: Curve) -> bool:
    """Whether the last fifth of the steps lowered the best validation loss by under 2%, and ended near it."""
    losses = validation_losses(curve)
    if len(losses) < VALIDATIONS:
        return False
    return min(losses) > (1 - _FLAT) * min(losses[:-2]) and losses[-1] <= _NEAR_BEST * min(losses)

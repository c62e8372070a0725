"""A network's losses at each tenth of its steps, and what they say of its training."""

from pathlib import Path
from typing import Any

from ...core.errors import ModelError

Curve = list[dict[str, Any]]
"""Points with the `step`, and each loss term's mean in `train` and `validate`."""
VALIDATIONS = 10
_FLAT = 0.02
_NEAR_BEST = 1.25
"""A loss within this factor of its lowest has not risen."""
_RISEN = 2.0
_EXPLODED = 10.0


class DivergedError(ModelError):
    """Training has gone wrong in a way that more steps will not mend."""


def curve_path(checkpoint: Path) -> Path:
    """Where the curve of a checkpoint's network is kept."""
    return checkpoint.with_suffix(".curve.json")


def total_losses(curve: Curve, split: str = "validate") -> list[float]:
    """The sum of the terms at each point."""
    return [sum(point[split].values()) for point in curve]


def has_diverged(curve: Curve) -> bool:
    """Whether the last two validation losses are far over the best, and worse than the first.

    Twice the best is enough if the training loss has risen too. While that still falls, the network is
    only learning a small dataset by heart, and it takes ten times the best.
    """
    losses = total_losses(curve)
    if len(losses) < 3 or min(losses) <= 0:
        return False
    training = total_losses(curve, "train")
    factor = _RISEN if training[-1] > _NEAR_BEST * min(training) > 0 else _EXPLODED
    return min(losses[-2:]) > max(factor * min(losses), losses[0])


def has_overfitted(curve: Curve) -> bool:
    """Whether the validation loss ends well over its best."""
    losses = total_losses(curve)
    return losses[-1] > _NEAR_BEST * min(losses)


def has_flattened(curve: Curve) -> bool:
    """Whether the last fifth of the steps lowered the best validation loss by under 2%, and ended near it."""
    losses = total_losses(curve)
    if len(losses) < VALIDATIONS:
        return False
    return min(losses) > (1 - _FLAT) * min(losses[:-2]) and not has_overfitted(curve)

"""Where people can leave."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..core.errors import SettingError

Exit = tuple[float, float, float]
"""A circle on the floor: x, y and radius [m, world]."""
MAX_EXITS = 64


def as_exits(exits: ArrayLike | Sequence[Exit]) -> list[Exit]:
    """Check a user's exits: (exit, 3), or the same numbers in one flat list."""
    fix = f"Give x, y and a positive radius in metres, in the world frame, for each of up to {MAX_EXITS}."
    try:
        array = np.asarray(exits, float)
        circles = array.reshape(-1, 3) if array.ndim == 1 else array
    except (TypeError, ValueError) as error:
        raise SettingError(f"exits is not a list of circles ({error}). {fix}") from error
    sound = circles.shape[1:] == (3,) and np.isfinite(circles).all() and (circles[:, 2] > 0).all()
    if not sound or len(circles) > MAX_EXITS:
        raise SettingError(f"exits is {np.array2string(array, threshold=12)}. {fix}")
    return [(x, y, radius) for x, y, radius in circles.tolist()]

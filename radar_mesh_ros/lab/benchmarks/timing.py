"""What all the benchmarks share."""

import itertools
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats
from ...core.frames import Frame
from ...core.pose import Mount

MOUNT = Mount(1.5)
RATE = 12.0
"""Of the simulated rooms [Hz]."""
PACE = 0.08
"""Seconds between frames where they come as from a radar. The processor's caches go cold in between."""
WARM_UP = 10
"""Frames that are not counted."""


@dataclass(frozen=True)
class Timing:
    """One row of the results."""

    name: str
    seconds: list[float]
    """For each frame."""
    points: float | None = None
    people: float | None = None
    """Both are means per frame."""


def timed(action: Callable[[], object]) -> float:
    """Seconds that a call takes."""
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def mean_points(frames: list[Floats]) -> float:
    """In a frame."""
    return float(np.mean([len(points) for points in frames]))


def there_and_back(frames: list[Floats]) -> Iterator[Frame]:
    """The frames forwards and backwards for ever, so that nobody jumps."""
    backwards = [
        points * np.array([1, 1, 1, 1, -1], np.float32) if points.shape[1] > 4 else points
        for points in frames
    ]
    for index, points in enumerate(itertools.cycle(frames + backwards[-2:0:-1])):
        yield Frame(round((index + 1) * 1e9 / RATE), points)

"""Random scripts of a few seconds, for training.

Each directs a performer who stands at the origin, and returns the time [s] at which the part to use starts.
"""

from collections.abc import Callable

import numpy as np

from .performer import Performer


def _arrive(performer: Performer, seconds: float, rng: np.random.Generator, stop: bool = True) -> None:
    """Walk or stand for about `seconds`."""
    if rng.random() < 0.6:
        bearing = rng.uniform(-np.pi, np.pi)
        performer.walk(max(0.6 * seconds, 0.8) * np.array([np.cos(bearing), np.sin(bearing)]), stop=stop)
    else:
        performer.stay(seconds)


def _rest(performer: Performer, seconds: float, rng: np.random.Generator) -> float:
    """After getting down: show the way down, only the time there, or the way up."""
    down, part = performer.seconds, rng.random()
    if part < 0.4:
        return max(down - rng.uniform(0.5, 1) * seconds, 0)
    if part > 0.72:
        performer.stay(rng.uniform(0.1, 0.5) * seconds).get_up()
        if performer.seconds < down + seconds:
            performer.walk(rng.uniform(-2, 2, 2))
    return down


def _walking(performer: Performer, seconds: float, rng: np.random.Generator) -> float:
    corner, start = rng.uniform(0.8, 3, 2), rng.uniform(0, 2)
    performer.wander(start + seconds, -corner, corner)
    return start


def _exercise(performer: Performer, seconds: float, rng: np.random.Generator) -> float:
    start = rng.uniform(0, 1.5)
    performer.stay(rng.uniform(0.1, 1))
    while performer.seconds < start + seconds:
        performer.exercise(min(rng.uniform(4, 20), start + seconds - performer.seconds))
    return start


def _standing(performer: Performer, seconds: float, rng: np.random.Generator) -> float:
    _arrive(performer, rng.uniform(0.1, 0.4) * seconds, rng)
    return 0.0


def _sitting(performer: Performer, seconds: float, rng: np.random.Generator) -> float:
    _arrive(performer, 1, rng)
    return _rest(performer.sit_down(on_floor=rng.random() < 0.3), seconds, rng)


def _working(performer: Performer, seconds: float, rng: np.random.Generator) -> float:
    start = performer.sit_down().seconds * (rng.random() < 0.75)
    performer.work(start + seconds - performer.seconds)
    return start


def _lying(performer: Performer, seconds: float, rng: np.random.Generator) -> float:
    bed = rng.uniform(0.35, 0.65) * (rng.random() < 0.35)
    return _rest(performer.stay(0.5).lie_down(bed=bed, seconds=rng.uniform(2.5, 6)), seconds, rng)


def _fall(performer: Performer, seconds: float, rng: np.random.Generator) -> float:
    _arrive(performer, rng.uniform(0.2, 0.6) * seconds, rng, stop=False)
    start = max(performer.fall().seconds - rng.uniform(0.55, 0.85) * seconds, 0)
    if rng.random() < 0.3:
        performer.stay(rng.uniform(1, 3)).get_up()
    return start


EPISODES: dict[str, Callable[[Performer, float, np.random.Generator], float]] = {
    "walking": _walking,
    "exercise": _exercise,
    "standing": _standing,
    "sitting": _sitting,
    "working": _working,
    "lying": _lying,
    "fall": _fall,
}

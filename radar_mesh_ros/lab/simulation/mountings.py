"""Where radars get mounted, and how a robot carries one about."""

import math

import numpy as np

from ...core.arrays import Floats
from ...core.pose import Mount
from .motion import drift

MAX_SPEED = 1.5
"""Of a base [m/s]."""
MAX_TURN_RATE = 1.5
"""Of a base [rad/s]."""

MOUNTINGS = {
    "stand": (0.42, (0.7, 1.8), (-0.1, 0.2)),
    "robot": (0.14, (0.2, 0.8), (-0.4, 0.05)),
    "wall": (0.24, (1.8, 2.8), (0.1, 0.7)),
    "corner": (0.09, (2.2, 3.5), (0.5, 1.25)),
    "ceiling": (0.11, (2.2, 3.5), (1.25, 1.9)),
}
"""Each kind's odds, and its limits of height [m] and pitch [rad]. A pitch past the vertical is vertical."""


def random_mount(rng: np.random.Generator, kind: str | None = None) -> Mount:
    """One of `MOUNTINGS`: mostly upright, else on its side, upside down or at any roll."""
    kind = kind or str(rng.choice(list(MOUNTINGS), p=[odds for odds, _, _ in MOUNTINGS.values()]))
    _, heights, pitches = MOUNTINGS[kind]
    rolls = (0.0, rng.normal(0, 0.04), rng.choice([-1, 1, 2]) * math.pi / 2, rng.uniform(-math.pi, math.pi))
    odds = (0.3, 0.1, 0.2, 0.4) if kind == "ceiling" else (0.55, 0.2, 0.17, 0.08)
    pitch = min(rng.uniform(*pitches), math.pi / 2)
    return Mount(rng.uniform(*heights), pitch, float(rng.choice(rolls, p=odds)))


def steer(stamps: Floats, speed: Floats | float, turn_rate: Floats | float, facing: float = 0.0) -> Floats:
    """(frame, 3) `Scene.placements` of a sensor that starts at the world's origin, facing +x.

    Args:
        stamps: (frame,) [s].
        speed: Of the base [m/s], constant or (frame,).
        turn_rate: To the left [rad/s], constant or (frame,).
        facing: The sensor's yaw on the base [rad].
    """
    steps = np.diff(stamps, prepend=stamps[0])
    yaws = np.cumsum(turn_rate * steps)
    bearings = yaws - turn_rate * steps / 2 - facing
    x, y = (np.cumsum(speed * steps * part(bearings)) for part in (np.cos, np.sin))
    return np.stack([x, y, yaws], 1)


def drive(stamps: Floats, rng: np.random.Generator) -> Floats:
    """(frame, 3) `Scene.placements` of a random drive from the origin, with turns, stops and reversing."""
    throttle, wheel = drift(stamps, 2, rng.uniform(1.5, 5), rng).T
    speed = np.clip(0.6 + 0.5 * throttle, -0.3, 1) * rng.uniform(0.15, MAX_SPEED)
    speed[np.abs(speed) < 0.04] = 0
    turn_rate = np.clip(0.6 * wheel, -1, 1) * MAX_TURN_RATE * rng.random() ** 2
    facing = 0.0 if rng.random() < 0.75 else rng.uniform(-math.pi, math.pi)
    return steer(stamps, speed, turn_rate, facing)

"""What reflects and is no person: fans, curtains, doors, robot arms and furniture.

Each function takes (frame,) stamps [s], the place on the floor [m, world] and a generator.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats
from ...core.body.rotations import yaw
from .gait import Place
from .motion import drift

_INSTANT = 1e-3
"""Velocities are differences over this time [s]."""
_UP = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True)
class Machine:
    """The scatterers of one object, in the world."""

    positions: Floats
    """(frame, scatterer, 3) [m]."""
    velocities: Floats
    """(frame, scatterer, 3) [m/s]."""
    amplitudes: Floats
    """(scatterer,). Their squares sum to 1 for an object that is as bright as a person."""
    capsules: Floats
    """(frame, capsule, 7) two ends and a radius [m] of each of the capsules that enclose it."""


def _machine(
    shape: Callable[[Floats], Floats],
    stamps: Floats,
    at: Place,
    brightness: float,
    capsules: Floats,
    rng: np.random.Generator,
) -> Machine:
    """An object turned any way, from its (frame, scatterer, 3) shape over time and its capsules."""
    turn, origin = yaw(rng.uniform(0, math.tau)).T, np.array([*at, 0])
    now, next_ = shape(stamps) @ turn, shape(stamps + _INSTANT) @ turn
    amplitudes = rng.lognormal(0, 0.6, now.shape[1])
    capsules = np.broadcast_to(capsules, (len(stamps), *capsules.shape[-2:]))
    ends = [capsules[..., first : first + 3] @ turn + origin for first in (0, 3)]
    return Machine(
        (now + origin).astype(np.float32),
        ((next_ - now) / _INSTANT).astype(np.float32),
        (amplitudes * brightness / np.linalg.norm(amplitudes)).astype(np.float32),
        np.concatenate([*ends, capsules[..., 6:]], -1).astype(np.float32),
    )


def _level(angles: Floats) -> Floats:
    """(..., 3) horizontal unit vectors at (...) bearings [rad]."""
    return np.stack([np.cos(angles), np.sin(angles), 0 * angles], -1)


def fan(stamps: Floats, at: Place, rng: np.random.Generator) -> Machine:
    """A fan on a stand or a desk, which may sweep from side to side, or one under the ceiling."""
    overhead = rng.random() < 0.2
    height = rng.uniform(2.2, 2.7) if overhead else rng.uniform(0.3, 1.4)
    radius = rng.uniform(0.4, 0.65) if overhead else rng.uniform(0.1, 0.25)
    spin = math.tau * (rng.uniform(1, 4) if overhead else rng.uniform(4, 20))
    sweep, period = rng.choice([0, 0.8]), rng.uniform(8, 20)
    blades = rng.integers(3, 6)
    phases = np.repeat(np.arange(blades) * math.tau / blades, 4)
    radii = np.tile(np.linspace(0.1, 1, 4), blades)[:, None] * radius

    def shape(times: Floats) -> Floats:
        angles = spin * times[:, None] + phases
        if overhead:
            return radii * _level(angles) + height * _UP
        across = _level(sweep * np.sin(math.tau * times / period))[:, None]
        return radii * (np.cos(angles)[..., None] * across + np.sin(angles)[..., None] * _UP) + height * _UP

    ball = np.array([[0, 0, height, 0, 0, height, radius]])
    return _machine(shape, stamps, at, rng.uniform(0.15, 0.9), ball, rng)


def curtain(stamps: Floats, at: Place, rng: np.random.Generator) -> Machine:
    """Cloth that ripples in a draught, most at its hem."""
    width, top, hem = rng.uniform(0.5, 2), rng.uniform(1.9, 2.6), rng.uniform(0.05, 1)
    across, drop = rng.uniform(-0.5, 0.5, 24) * width, rng.random(24)
    swing, rates, ripples = rng.uniform(0.01, 0.1), rng.uniform(0.8, 5, 3), rng.uniform(-5, 5, 3)

    def shape(times: Floats) -> Floats:
        out = swing * drop * np.sin(times[:, None, None] * rates + across[:, None] * ripples).sum(-1)
        return np.stack(np.broadcast_arrays(out, across, top - drop * (top - hem)), -1)

    folds = np.array([[0, y, hem, 0, y, top, 3 * swing + width / 8] for y in np.arange(-3, 4, 2) * width / 8])
    return _machine(shape, stamps, at, rng.uniform(0.08, 0.5), folds, rng)


def door(stamps: Floats, at: Place, rng: np.random.Generator) -> Machine:
    """A door hinged at `at`, which opens, waits and shuts."""
    width, period, phase = rng.uniform(0.7, 1), rng.uniform(5, 14), rng.uniform(0, math.tau)
    widest = rng.uniform(0.6, 1.7)
    out, heights = rng.random((20, 1)) ** 0.5 * width, rng.uniform(0.05, 2, (20, 1))

    def shape(times: Floats) -> Floats:
        opened = 0.5 + 0.5 * np.tanh(3 * np.sin(math.tau * times / period + phase))
        return out * _level(widest * opened)[:, None] + heights * _UP

    swept = np.array([[0, 0, 0, 0, 0, 2, width]])
    return _machine(shape, stamps, at, rng.uniform(0.3, 1.5), swept, rng)


def robot_arm(stamps: Floats, at: Place, rng: np.random.Generator, reach: float | None = None) -> Machine:
    """A cobot on a bench that goes from pose to pose. Its capsules are its column and three links.

    `reach` is the length of the links together [m].
    """
    bench, radius = rng.uniform(0.5, 0.95), rng.uniform(0.05, 0.08)
    lengths = (reach or rng.uniform(0.6, 1.4)) * np.array([0.45, 0.4, 0.15])
    period, seed = rng.uniform(1, 2.5), rng.integers(2**32)
    link, along = np.arange(32) % 4, rng.random((32, 1))
    surface = rng.normal(0, radius / 2, (32, 3)).clip(-radius / 1.8, radius / 1.8)

    def joints(times: Floats) -> Floats:
        """(frame, 5, 3) from the bench to the tool."""
        wander = np.tanh(drift(np.r_[stamps[0], times], 4, period, np.random.default_rng(seed))[1:])
        pitches = np.cumsum((0.9, -1.3, -0.7) + wander[:, 1:] * (0.5, 0.6, 0.5), 1)[..., None]
        links = lengths[:, None] * (np.cos(pitches) * _level(1.6 * wander[:, :1]) + np.sin(pitches) * _UP)
        column = np.broadcast_to([bench * _UP, 0.18 * _UP], (len(times), 2, 3))
        return np.concatenate([column, links], 1).cumsum(1)

    def shape(times: Floats) -> Floats:
        chain = joints(times)
        return chain[:, link] * (1 - along) + chain[:, link + 1] * along + surface

    chain = joints(stamps)
    capsules = np.concatenate([chain[:, :-1], chain[:, 1:], np.full((len(stamps), 4, 1), radius)], -1)
    return _machine(shape, stamps, at, rng.uniform(0.5, 1.6), capsules, rng)


def furniture(stamps: Floats, at: Place, rng: np.random.Generator) -> Machine:
    """Something that stands still: a pole, a chair, a table, a shelf or a stretch of wall."""
    sizes = [(0.05, 0.05, 2), (0.45, 0.45, 0.9), (0.8, 1.4, 0.75), (0.35, 1, 1.9), (0.02, 2.5, 2.4)]
    size = sizes[rng.integers(len(sizes))] * rng.uniform(0.7, 1.2, 3)
    corners = rng.uniform((-0.5, -0.5, 0), (0.5, 0.5, 1), (rng.integers(3, 12), 3)) * size

    def shape(times: Floats) -> Floats:
        return np.broadcast_to(corners, (len(times), *corners.shape))

    around = np.array([[0, 0, 0, 0, 0, size[2], math.hypot(size[0], size[1]) / 2]])
    return _machine(shape, stamps, at, rng.uniform(0.3, 2), around, rng)


MACHINES: dict[str, Callable[[Floats, Place, np.random.Generator], Machine]] = {
    "fan": fan,
    "curtain": curtain,
    "door": door,
    "arm": robot_arm,
    "furniture": furniture,
}

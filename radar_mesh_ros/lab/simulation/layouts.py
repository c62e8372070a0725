"""The rooms that an imaging radar's model learns from: the radar, its mounting, and who is where."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats
from ...core.body.model import BodyModel
from .actors import Actor, cast
from .library import Library
from .machines import MACHINES, Machine
from .motion import Motion
from .mountings import drive, random_mount
from .settings import BENCHMARK, LIKELY, TRAINING, Settings, draw

FRAMES = 64
PEOPLE_ODDS = (0.07, 0.6, 0.23, 0.07, 0.03)
"""Of there being none, one, two and more."""

_PUBLISHED = BENCHMARK | {"height": (0.8, 2.0), "pitch": (-0.6, 0.2)}
_RADARS = ((_PUBLISHED, 0.35), (LIKELY, 0.3), (TRAINING, 0.35))
"""Ranges and their odds. The only real tensors that are published look like the benchmark's."""
_CAPTURED_SHARE = 0.45
"""Of motions, the share that is capture whatever the library would have drawn: it has the finest detail."""
_MOVING_SHARE, _ANY_MOUNT_SHARE = 0.1, 0.2
_BESIDE_SHARE, _QUIET_SHARE = 0.4, 0.3
"""Of people after the first, those who are about a metre from them, and those who reflect less."""
_QUIET_BRIGHTNESS = (0.18, 0.8)
_AREAS = (((1.2, -2.6), (5.4, 2.6), 0.75), ((0.5, -3), (6, 3), 0.13), ((0.4, -0.9), (1.4, 0.9), 0.12))
"""Corners [m, floor frame] and odds of where someone is half way through: in view, anywhere, or near."""
_STEEP = 0.7
"""A radar that is pitched further sees little but what is below it [rad]."""
_ELBOW_ROOM = 0.55
_PLACES_TRIED = 16
_MACHINE_SHARE = (0.3, 0.16)
"""Of empty rooms, and of those with people."""
_MACHINE_ODDS = {"arm": 0.4, "fan": 0.15, "curtain": 0.15, "door": 0.15, "furniture": 0.15}
_DECLARED_SHARE = 0.6
_IGNORED_BLUR = (0.2, 0.42)
"""Limits of what is added to a declared machine's radii [m]."""
_Plane = NDArray[np.complex128]
"""Floor positions as complex numbers, which turn by multiplication [m]."""


@dataclass(frozen=True)
class Layout:
    """One scene, before the radar is run over it."""

    settings: Settings
    placements: Floats | None
    """As in `Scene`."""
    actors: list[Actor]
    clutter: int
    """How many fixed objects the background subtraction leaves."""
    machines: list[Machine]
    ignored: Floats | None = None
    """(frame, capsule, 7) whose voxels are deleted, around a machine that the user declared [m, world]."""


def draw_stamps(frames: int, rng: np.random.Generator) -> Floats:
    """(frame,) [s] at any rate, with some frames lost."""
    rates = (rng.uniform(10, 14), rng.uniform(*TRAINING["rate"]), rng.uniform(22, 31))
    lost = max(rng.uniform(*TRAINING["drops"]), 0)
    stamps = np.cumsum(rng.geometric(1 - lost, frames)) / rng.choice(rates, p=(0.35, 0.57, 0.08))
    return stamps - stamps[0]


def draw_motion(library: Library, stamps: Floats, rng: np.random.Generator) -> Motion:
    """One person's pose at each stamp."""
    kind = "capture" if rng.random() < _CAPTURED_SHARE else None
    return library.variation(stamps[-1], rng, kind).sampled(stamps)


def _on_plane(xy: Floats) -> _Plane:
    return xy[..., 0] + 1j * xy[..., 1]


def _beside(motion: Motion, rng: np.random.Generator) -> _Plane:
    """Places about a metre from where someone is half way through."""
    offsets = rng.uniform(0.7, 1.3, _PLACES_TRIED) * np.exp(1j * rng.uniform(0, math.tau, _PLACES_TRIED))
    return _on_plane(motion.pelvis[len(motion) // 2]) + offsets


def _placed(
    motion: Motion, others: Sequence[Motion], pitch: float, placements: Floats, rng: np.random.Generator
) -> Motion:
    """Moved to where it is clear of `others` and of the sensor and, in most scenes, stays in view."""
    middle = len(motion) // 2
    origins, headings = _on_plane(placements), np.exp(1j * placements[:, 2])
    area = rng.choice(len(_AREAS), p=[odds for _, _, odds in _AREAS])
    low, high, _ = _AREAS[area]
    spots = _on_plane(rng.uniform(low, high, (_PLACES_TRIED, 2))) * (0.55 if pitch > _STEEP else 1)
    spots = origins[middle] + headings[middle] * spots
    if others and rng.random() < _BESIDE_SHARE:
        spots = _beside(others[0], rng)
    turns = rng.uniform(0, math.tau, _PLACES_TRIED)
    paths = spots[:, None] + np.exp(1j * turns)[:, None] * _on_plane(motion.pelvis - motion.pelvis[middle])
    seen = (paths - origins) / headings
    in_view = (seen.real > 0.5) & (seen.real < 5.8) & (abs(seen.imag) < np.minimum(1.3 * seen.real, 2.8))
    scores = np.minimum(in_view.mean(1), 0.5 if area else 1) - (abs(seen).min(1) < 0.3)
    for other in others:
        scores -= abs(paths - _on_plane(other.pelvis)).min(1) < _ELBOW_ROOM
    best = scores.argmax()
    return motion.turned(middle, np.array([spots[best].real, spots[best].imag]), turns[best])


def _clear_spot(actors: Sequence[Actor], placements: Floats, rng: np.random.Generator) -> tuple[float, float]:
    """For a machine: in view or beside somebody, and if possible in nobody's way [m, world]."""
    x, y, heading = placements[len(placements) // 2]
    spots = complex(x, y) + np.exp(1j * heading) * _on_plane(rng.uniform(*_AREAS[0][:2], (_PLACES_TRIED, 2)))
    if actors:
        if rng.random() < _BESIDE_SHARE:
            spots = _beside(actors[0].motion, rng)
        walked = np.concatenate([_on_plane(actor.motion.pelvis) for actor in actors])
        spots = spots[np.argsort(abs(spots[:, None] - walked).min(1) < _ELBOW_ROOM, kind="stable")]
    return spots[0].real, spots[0].imag


def draw_layout(
    body: BodyModel,
    stamps: Floats,
    motions: Sequence[Motion],
    rng: np.random.Generator,
    males: Sequence[bool] | None = None,
) -> Layout:
    """A room for people who move so. `males` fixes each one's template."""
    settings = draw(_RADARS[rng.choice(len(_RADARS), p=[odds for _, odds in _RADARS])][0], rng)
    placements = None
    if rng.random() < _MOVING_SHARE:
        placements = drive(stamps, rng)
        settings = settings.mounted(random_mount(rng, str(rng.choice(["robot", "stand"]))))
    elif rng.random() < _ANY_MOUNT_SHARE:
        settings = settings.mounted(random_mount(rng))
    path = np.zeros((len(stamps), 3)) if placements is None else placements
    actors: list[Actor] = []
    for index, motion in enumerate(motions):
        placed = _placed(motion, [actor.motion for actor in actors], settings.pitch, path, rng)
        actor = cast(body, placed, rng, male=None if males is None else males[index])
        is_quiet = actors and rng.random() < _QUIET_SHARE
        actors.append(
            replace(actor, brightness=math.exp(rng.uniform(*np.log(_QUIET_BRIGHTNESS))))
            if is_quiet
            else actor
        )
    # To a radar that moves, no furniture is background.
    kinds = ["furniture"] * (0 if placements is None else rng.integers(1, 5))
    if rng.random() < _MACHINE_SHARE[bool(actors)]:
        kinds.append(str(rng.choice(list(_MACHINE_ODDS), p=list(_MACHINE_ODDS.values()))))
    machines = [MACHINES[kind](stamps, _clear_spot(actors, path, rng), rng) for kind in kinds]
    ignored = None
    if kinds and kinds[-1] in ("arm", "fan", "curtain") and rng.random() < _DECLARED_SHARE:
        ignored = machines[-1].capsules.copy()
        ignored[..., 6] += rng.uniform(*_IGNORED_BLUR)
    clutter = int(rng.integers(0, 5) if actors else rng.integers(1, 8))
    return Layout(settings, placements, actors, clutter, machines, ignored)

"""The scenes of a simulated dataset. Each is a function of its split, kind and number alone."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from ...core.arrays import Floats
from ...io.recordings.scenes import Scene
from .library import Library
from .motion import Motion
from .scripted import greeting
from .settings import BENCHMARK, STRESS, TRAINING, draw
from .staging import Stage, in_plain_view, place

SPLITS = ("train", "validate", "test")
_KINDS = ("random", "single", "empty", "pair")
_TRAINING_FRAMES = 64
_PEOPLE_ODDS = (0.07, 0.6, 0.23, 0.07, 0.03)
_PASSES = 2
"""How many times the benchmark plays each held-out clip, in another room with another body."""
_ROOMS = 20
_ROOM_SECONDS = 20


def _stamps(seconds: float, rate: float) -> Floats:
    return np.arange(max(int(seconds * rate) + 1, 2)) / rate


def training_scene(stage: Stage, library: Library, rng: np.random.Generator, empty: bool = False) -> Scene:
    """Up to four people doing anything, or with `empty` only clutter, before any radar."""
    settings = draw(TRAINING, rng)
    rate = rng.uniform(22, 31) if rng.random() < 0.06 else settings.rate
    stamps = np.cumsum(rng.geometric(1 - settings.drops, _TRAINING_FRAMES)) / rate
    stamps -= stamps[0]
    motions: list[Motion] = []
    for _ in range(0 if empty else rng.choice(len(_PEOPLE_ODDS), p=_PEOPLE_ODDS)):
        motion = library.variation(stamps[-1], rng).at(stamps)
        motions.append(place(motion, motions, rng, anywhere=rng.random() < 0.2))
    actors = [stage.cast(motion, rng) for motion in motions]
    clutter = int(rng.integers(0, 5) if actors else rng.integers(1, 8))
    return stage.record(actors, stamps, settings, clutter, rng, {"kind": "random"})


def single_scene(
    stage: Stage, library: Library, path: Path, rng: np.random.Generator, kind: str = "single"
) -> Scene:
    """One whole clip as it was performed, anywhere in view and facing any way."""
    settings, clip = draw(STRESS.get(kind, BENCHMARK), rng), library.clip(path)
    stamps = _stamps(clip.seconds, settings.rate)
    if settings.drops:
        stamps = np.delete(stamps, 2 + np.flatnonzero(rng.random(len(stamps) - 2) < settings.drops))
    actor = stage.cast(place(clip.at(stamps), [], rng, anywhere=False), rng)
    tags = {"kind": kind, "subject": path.parent.name, "action": path.stem}
    return stage.record([actor], stamps, settings, int(rng.integers(0, 4)), rng, tags)


def empty_scene(stage: Stage, rng: np.random.Generator) -> Scene:
    """A cluttered room with nobody in it."""
    settings = draw(BENCHMARK, rng)
    stamps = _stamps(_ROOM_SECONDS, settings.rate)
    return stage.record([], stamps, settings, int(rng.integers(2, 7)), rng, {"kind": "empty"})


def pair_scene(stage: Stage, library: Library, rng: np.random.Generator) -> Scene:
    """Two people doing different things, the second kept a metre from the first in some direction."""
    settings = draw(BENCHMARK, rng)
    stamps = _stamps(_ROOM_SECONDS, settings.rate)
    best, best_share = None, -1.0
    for _ in range(50):
        first = place(library.excerpt(_ROOM_SECONDS, rng).at(stamps), [], rng, anywhere=False)
        angle = rng.uniform(0, 2 * np.pi)
        beside = first.pelvis + np.array([np.cos(angle), np.sin(angle), 0], np.float32)
        if (share := float((in_plain_view(first.pelvis) & in_plain_view(beside)).mean())) > best_share:
            best, best_share = (first, beside), share
        if share == 1:
            break
    assert best is not None
    one = stage.cast(best[0], rng)
    two = stage.cast(place(library.excerpt(_ROOM_SECONDS, rng).at(stamps), [], rng, anywhere=True), rng)
    two.motion.pelvis[:, :2] = (one.motion.pelvis + best[1] - best[0].pelvis)[:, :2]
    return stage.record([one, two], stamps, settings, int(rng.integers(0, 4)), rng, {"kind": "pair"})


def plan(
    stage: Stage, mocap: Path, split: str, scenes: int, seed: int
) -> Iterator[tuple[str, Callable[[], Scene]]]:
    """Names of a split's scenes, each with the call that makes it.

    `scenes` and `seed` apply to training. The other splits are the frozen benchmark.
    """
    library = Library(mocap, "test" if split == "stress" else split)
    if split == "stress":
        for kind, (number, path) in product(STRESS, enumerate(library.paths)):
            # The seeds of the test split's first pass, so that only the radar differs.
            rng = np.random.default_rng([0, SPLITS.index("test"), _KINDS.index("single"), number])
            yield f"{kind}-0-{number:06}", partial(single_scene, stage, library, path, rng, kind)
        return
    makers: dict[str, list[partial[Scene]]]
    if split == "train":
        makers = {"random": [partial(training_scene, stage, library)] * scenes}
        # Clutter that happens to look like a person is rare, so it takes many rooms to learn.
        makers["empty"] = [partial(training_scene, stage, library, empty=True)] * (scenes // 2)
    else:
        seed = 0
        makers = {
            "single": [partial(single_scene, stage, library, path) for path in library.paths] * _PASSES,
            "empty": [partial(empty_scene, stage)] * _ROOMS,
            "pair": [partial(pair_scene, stage, library)] * _ROOMS,
        }
    for kind, calls in makers.items():
        for number, call in enumerate(calls):
            rng = np.random.default_rng([seed, SPLITS.index(split), _KINDS.index(kind), number])
            yield f"{kind}-{seed}-{number:06}", partial(call, rng)


def builtin_scene(stage: Stage) -> Scene:
    """What `demo` plays: scripted motion before a radar in the middle of the benchmark's ranges."""
    rng = np.random.default_rng(0)
    middle = {name: ((low + high) / 2,) * 2 for name, (low, high) in BENCHMARK.items()}
    settings = replace(draw(middle, rng), ghost_gain=0.2)
    motion = greeting()
    stamps = _stamps(motion.seconds, settings.rate)
    actor = stage.cast(motion.placed(0, np.array([3.9, 0.6]), np.pi + 0.2).at(stamps), rng)
    return stage.record([actor], stamps, settings, 2, rng, {"kind": "single"})

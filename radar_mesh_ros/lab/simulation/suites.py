"""The scenes of a simulated dataset. Each is a function of its split, kind and number alone."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from ...core.arrays import Floats
from ...io.recordings.scenes import Scene
from .actors import sometimes_together
from .firmware import scenes as firmware_scenes
from .layouts import FRAMES, PEOPLE_ODDS, draw_layout, draw_motion, draw_stamps
from .library import Library
from .scripted import greeting
from .settings import BENCHMARK, STRESS, draw
from .staging import Stage, in_plain_view, place

SPLITS = ("train", "validate", "test")
_KINDS = ("random", "single", "empty", "pair")
_SCENES_PER_EMPTY_ROOM = {"tensor": 2, "points": 10}
"""Clutter that happens to look like a person is rare in a tensor, so it takes many rooms to learn."""
_FIRMWARE_SHARE = 0.7
"""Of training scenes of points. The rest have the benchmark's kind of radar, whose flaws are others."""
_PASSES = 2
"""How many times the benchmark plays each held-out clip, in another room with another body."""
_ROOMS = 20
_ROOM_SECONDS = 20


def _stamps(seconds: float, rate: float) -> Floats:
    return np.arange(max(int(seconds * rate) + 1, 2)) / rate


def training_scene(stage: Stage, library: Library, rng: np.random.Generator, empty: bool = False) -> Scene:
    """Up to four people doing anything, or with `empty` only clutter, before any radar of one kind."""
    sparse = stage.radar == "points"
    if sparse and rng.random() < _FIRMWARE_SHARE:
        return firmware_scenes.training_scene(stage.body, library, rng, empty)
    stamps = draw_stamps(training_frames(stage.radar), rng)
    people = 0 if empty else rng.choice(len(PEOPLE_ODDS), p=PEOPLE_ODDS)
    layout = draw_layout(stage.body, stamps, [draw_motion(library, stamps, rng) for _ in range(people)], rng)
    record = partial(
        stage.record,
        sometimes_together(layout.actors, rng) if sparse else layout.actors,
        stamps,
        layout.settings,
        rng=rng,
        tags={"kind": "random"},
        machines=layout.machines,
        placements=layout.placements,
    )
    scene = record(layout.clutter)
    # Without Doppler, a flickering object is just what a presence firmware shows of somebody who keeps still.
    return record(0) if sparse and scene.points.shape[1] == 4 else scene


def training_frames(radar: str) -> int:
    """How many frames each training scene of a kind of radar has."""
    return firmware_scenes.FRAMES if radar == "points" else FRAMES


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


def _seeded(make: Callable[[np.random.Generator], Scene], seeds: list[int]) -> Scene:
    return make(np.random.default_rng(seeds))


def library_of(mocap: Path, split: str) -> Library:
    """The clips that a split is made from."""
    return Library(mocap, "test" if split == "stress" else split)


def plan(
    stage: Stage, mocap: Path | Library, split: str, scenes: int, seed: int
) -> Iterator[tuple[str, Callable[[], Scene]]]:
    """Names of a split's scenes, each with the call that makes it.

    `scenes` and `seed` apply to training. The other splits are the frozen benchmark.
    """
    library = mocap if isinstance(mocap, Library) else library_of(mocap, split)
    if split == "stress":
        for kind, (number, path) in product(STRESS, enumerate(library.paths)):
            # The seeds of the test split's first pass, so that only the radar differs.
            seeds = [0, SPLITS.index("test"), _KINDS.index("single"), number]
            call = partial(single_scene, stage, library, path, kind=kind)
            yield f"{kind}-0-{number:06}", partial(_seeded, call, seeds)
        return
    makers: dict[str, list[partial[Scene]]]
    if split == "train":
        makers = {"random": [partial(training_scene, stage, library)] * scenes}
        rooms = scenes // _SCENES_PER_EMPTY_ROOM[stage.radar]
        makers["empty"] = [partial(training_scene, stage, library, empty=True)] * rooms
    else:
        seed = 0
        makers = {
            "single": [partial(single_scene, stage, library, path) for path in library.paths] * _PASSES,
            "empty": [partial(empty_scene, stage)] * _ROOMS,
            "pair": [partial(pair_scene, stage, library)] * _ROOMS,
        }
    for kind, calls in makers.items():
        for number, call in enumerate(calls):
            seeds = [seed, SPLITS.index(split), _KINDS.index(kind), number]
            yield f"{kind}-{seed}-{number:06}", partial(_seeded, call, seeds)


def builtin_scene(stage: Stage) -> Scene:
    """What `demo` plays: scripted motion before a radar in the middle of the benchmark's ranges."""
    rng = np.random.default_rng(0)
    middle = {name: ((low + high) / 2,) * 2 for name, (low, high) in BENCHMARK.items()}
    settings = replace(draw(middle, rng), ghost_gain=0.2)
    motion = greeting()
    stamps = _stamps(motion.seconds, settings.rate)
    actor = stage.cast(motion.placed(0, np.array([3.9, 0.6]), np.pi + 0.2).at(stamps), rng)
    return stage.record([actor], stamps, settings, 2, rng, {"kind": "single"})

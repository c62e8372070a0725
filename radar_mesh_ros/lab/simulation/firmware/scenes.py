"""The scenes that a sparse radar's model learns from: anyone, doing anything, before any such radar."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ....core.arrays import Floats
from ....core.body.model import BodyModel
from ....core.pose import Mount
from ....io.recordings.scenes import Scene
from ....perception.ignoring import IgnoredRegions
from ..actors import cast, sometimes_together
from ..library import Library
from ..machines import MACHINES
from ..motion import RATE, Motion, drift
from ..mountings import drive, random_mount
from .geometry import Trajectory, lengths
from .recording import record
from .settings import draw_firmware, log_uniform, sometimes

FRAMES = 128
_PEOPLE_ODDS = (0.02, 0.77, 0.15, 0.04, 0.02)
_MOVING_SHARE = 0.16
"""Of scenes with people; twice as many empty rooms are driven through."""
_DECLARED_SHARE = 0.7
"""Of robot arms, the share whose points are ignored, as on a robot that declares its links."""
_MACHINE_ODDS = {"fan": 0.25, "curtain": 0.25, "door": 0.2, "arm": 0.3}
_KINDS = {
    "capture": 0.23, "walking": 0.21, "pacing": 0.07, "exercise": 0.17, "gestures": 0.09, "standing": 0.03,
    "sitting": 0.05, "working": 0.02, "lying": 0.06, "fall": 0.07,
}  # fmt: skip
"""The odds of each of the library's kinds of motion, and of stepping to and fro without turning."""
_FACING_SHARE = 0.5
"""Of those who stay in one place or pace, the share that faces the radar, as people face a robot."""
_CORRIDOR_SHARE = 0.25
"""Of walkers, the share whose way is mostly to and from the radar."""
_ONE_PLACE = 1.3
"""Someone whose path is no longer than this stays in one place [m]."""
_PACED_SECONDS = 6.0
_ELBOW_ROOM = 0.55
_PLACES_TRIED = 8
_SIDE_OF_BEAM = 1.0
"""[rad] from the boresight."""


def _spot(mount: Mount, trajectory: Trajectory, rng: np.random.Generator) -> Floats:
    """(2,) a place on the floor before the radar, half way through a scene [m, world]."""
    middle = len(trajectory.stamps) // 2
    if rng.random() < (mount.pitch - 0.7) / 0.6:  # around the point that a steep boresight meets
        spread = 0.25 + 0.45 * (mount.height - 1)
        ahead = max(mount.height - 1, 0) / math.tan(mount.pitch)
        local = rng.normal([ahead, 0], spread)
    else:
        distance = log_uniform(rng, 1.4, 4.8) if rng.random() < 0.76 else rng.uniform(0.4, 10)
        azimuth = np.clip(rng.normal(0, 0.42), -1.2, 1.2)
        local = distance * np.array([math.cos(azimuth), math.sin(azimuth)])
    heading = trajectory.rotation[middle] @ mount.rotation.T
    return trajectory.antenna[middle, :2] + heading[:2, :2] @ local


def _pacing(library: Library, stamps: Floats, rng: np.random.Generator) -> Motion:
    """Slow steps forwards and backwards, by playing a straight piece of a walk to and fro."""
    walk = library.variation(_PACED_SECONDS, rng, "walking")
    span = round(rng.uniform(1.2, 2.5) * RATE)
    start = int(np.hypot(*(walk.pelvis[span:] - walk.pelvis[:-span])[:, :2].T).argmax())
    pace = rng.uniform(0.45, 0.9) * np.clip(1 + drift(stamps, 1, 2.5, rng)[:, 0], 0, 1)
    played = rng.uniform(0, 2 * span) + np.cumsum(pace * np.gradient(stamps)) * RATE
    zigzag = np.arcsin(0.97 * np.sin(played / span * math.pi)) / math.pi + 0.5
    return walk.sampled((start + span * zigzag) / RATE)


def _motion(library: Library, stamps: Floats, rng: np.random.Generator) -> tuple[Motion, bool]:
    """Any motion at (frame,) stamps [s], and whether it keeps facing one way."""
    kind = str(rng.choice(list(_KINDS), p=list(_KINDS.values())))
    if kind == "pacing":
        return _pacing(library, stamps, rng), True
    motion = library.variation(stamps[-1], rng, kind).sampled(stamps)
    return motion, bool(np.ptp(motion.pelvis[:, :2], axis=0).max() < _ONE_PLACE)


def _placed(
    motion: Motion,
    stays: bool,
    others: Sequence[Motion],
    mount: Mount,
    trajectory: Trajectory,
    rng: np.random.Generator,
) -> Motion:
    """Moved to where it is clear of `others` and of the sensor and, in most scenes, mostly in view."""
    middle, path = len(motion) // 2, motion.pelvis[:, :2] - motion.pelvis[len(motion) // 2, :2]
    aimed, enough = rng.random() < (_FACING_SHARE if stays else _CORRIDOR_SHARE), rng.uniform(0.2, 1.6)
    longest = path[np.hypot(*path.T).argmax()]
    own = motion.heading(middle) if stays else math.atan2(longest[1], longest[0]) + math.pi * rng.integers(2)
    trials = []
    for _ in range(_PLACES_TRIED):
        xy = _spot(mount, trajectory, rng)
        if others and rng.random() < 0.4:
            angle = rng.uniform(0, math.tau)
            xy = others[0].pelvis[middle, :2] + rng.uniform(0.7, 1.6) * np.array(
                [math.cos(angle), math.sin(angle)]
            )
        x, y = trajectory.antenna[middle, :2] - xy
        turn = math.atan2(y, x) - own + rng.normal(0, 0.22) if aimed else rng.uniform(0, math.tau)
        moved = np.column_stack(
            [
                path @ [[math.cos(turn), math.sin(turn)], [-math.sin(turn), math.cos(turn)]] + xy,
                motion.pelvis[:, 2],
            ]
        )
        seen = trajectory.to_sensor(moved[:, None])[:, 0]
        in_view = np.mean(seen[:, 0] > math.cos(_SIDE_OF_BEAM) * lengths(seen))
        crowded = any(np.hypot(*(moved - other.pelvis)[:, :2].T).min() < _ELBOW_ROOM for other in others)
        trials.append((in_view - crowded - (lengths(seen).min() < 0.3), turn, *xy))
        if trials[-1][0] >= min(enough, 0.95):
            break
    _, turn, x, y = max(trials)
    return motion.turned(middle, np.array([x, y]), turn)


def _ignoring(scene: Scene, capsules: Floats, trajectory: Trajectory) -> Scene:
    """Without the points that `Pipeline` drops, given (frame, capsule, 7) capsules in the world."""
    assert scene.labels.owners is not None
    ends = [trajectory.to_sensor(end) for end in (capsules[..., :3], capsules[..., 3:6])]
    seen = np.concatenate([*ends, capsules[..., 6:]], -1)
    frames = np.split(np.column_stack([scene.points, scene.labels.owners]), scene.offsets[1:-1])
    frames = [IgnoredRegions(each).without(points) for each, points in zip(seen, frames, strict=True)]
    kept, offsets = np.concatenate(frames), np.cumsum([0, *map(len, frames)])
    return replace(
        scene, points=kept[:, :-1], offsets=offsets, labels=replace(scene.labels, owners=kept[:, -1])
    )


def training_scene(body: BodyModel, library: Library, rng: np.random.Generator, empty: bool = False) -> Scene:
    """Up to four people, or with `empty` only clutter, before a radar of any firmware and mounting."""
    moving = rng.random() < _MOVING_SHARE * (1 + empty)
    firmware = draw_firmware(rng, moving)
    mount = random_mount(rng, str(rng.choice(["robot", "stand"])) if moving else None)
    lost = sometimes(rng, 0.15, rng.uniform(0, 0.15))
    stamps = np.cumsum(rng.geometric(1 - lost, FRAMES)) / firmware.rate
    stamps -= stamps[0]
    placements = drive(stamps, rng) if moving else None
    trajectory = Trajectory.of(stamps, mount, placements)
    motions: list[Motion] = []
    for _ in range(0 if empty else rng.choice(len(_PEOPLE_ODDS), p=_PEOPLE_ODDS)):
        motions.append(_placed(*_motion(library, stamps, rng), motions, mount, trajectory, rng))
    kinds = ["furniture"] * int(rng.integers(7)) if moving else []
    if rng.random() < (0.16 if motions else 0.7):
        kinds.append(str(rng.choice(list(_MACHINE_ODDS), p=list(_MACHINE_ODDS.values()))))
    machines = [MACHINES[kind](stamps, tuple(_spot(mount, trajectory, rng)), rng) for kind in kinds]
    actors = sometimes_together([cast(body, motion, rng) for motion in motions], rng)
    scene = record(body, actors, machines, stamps, mount, placements, rng, firmware)
    declared = "arm" in kinds and rng.random() < _DECLARED_SHARE
    return _ignoring(scene, machines[-1].capsules, trajectory) if declared else scene

"""The scenes that a sparse radar's model learns from: anyone, doing anything, before any such radar."""

import math
from collections.abc import Sequence

import numpy as np

from ....core.arrays import Floats
from ....core.body.model import BodyModel
from ....core.pose import Mount
from ....io.recordings.scenes import Scene
from ..actors import cast
from ..library import Library
from ..machines import MACHINES
from ..motion import Motion
from ..mountings import drive, random_mount
from .geometry import Trajectory, lengths
from .recording import record
from .settings import draw_firmware, log_uniform, sometimes

FRAMES = 128
_PEOPLE_ODDS = (0.04, 0.69, 0.18, 0.06, 0.03)
_MOVING_SHARE = 0.15
_MACHINE_ODDS = {"fan": 0.3, "curtain": 0.3, "door": 0.25, "arm": 0.15}
_FACING_SHARE = 0.45
"""Of those who stay in one place, the share that faces the radar, as people face a robot or a screen."""
_CORRIDOR_SHARE = 0.25
"""Of walkers, the share whose way is mostly to and from the radar."""
_ONE_PLACE = 1.3
"""Someone whose path is no longer than this stays in one place [m]."""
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
        distance = log_uniform(rng, 1.3, 5.5) if rng.random() < 0.72 else rng.uniform(0.4, 10)
        azimuth = np.clip(rng.normal(0, 0.42), -1.2, 1.2)
        local = distance * np.array([math.cos(azimuth), math.sin(azimuth)])
    heading = trajectory.rotation[middle] @ mount.rotation.T
    return trajectory.antenna[middle, :2] + heading[:2, :2] @ local


def _placed(
    motion: Motion, others: Sequence[Motion], mount: Mount, trajectory: Trajectory, rng: np.random.Generator
) -> Motion:
    """Moved to where it is clear of `others` and of the sensor and, in most scenes, mostly in view."""
    middle, path = len(motion) // 2, motion.pelvis[:, :2] - motion.pelvis[len(motion) // 2, :2]
    stays = np.ptp(path, axis=0).max() < _ONE_PLACE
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


def training_scene(body: BodyModel, library: Library, rng: np.random.Generator, empty: bool = False) -> Scene:
    """Up to four people, or with `empty` only clutter, before a radar of any firmware and mounting."""
    moving = rng.random() < _MOVING_SHARE
    firmware = draw_firmware(rng, moving)
    mount = random_mount(rng, str(rng.choice(["robot", "stand"])) if moving else None)
    lost = sometimes(rng, 0.15, rng.uniform(0, 0.15))
    stamps = np.cumsum(rng.geometric(1 - lost, FRAMES)) / firmware.rate
    stamps -= stamps[0]
    placements = drive(stamps, rng) if moving else None
    trajectory = Trajectory.of(stamps, mount, placements)
    motions: list[Motion] = []
    for _ in range(0 if empty else rng.choice(len(_PEOPLE_ODDS), p=_PEOPLE_ODDS)):
        motion = library.variation(stamps[-1], rng).sampled(stamps)
        motions.append(_placed(motion, motions, mount, trajectory, rng))
    machines = []
    if rng.random() < (0.12 if motions else 0.4):
        kind = str(rng.choice(list(_MACHINE_ODDS), p=list(_MACHINE_ODDS.values())))
        x, y = _spot(mount, trajectory, rng)
        machines.append(MACHINES[kind](stamps, (x, y), rng))
    actors = [cast(body, motion, rng) for motion in motions]
    return record(body, actors, machines, stamps, mount, placements, rng, firmware)

"""Running a sparse radar over a room."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ....core.arrays import Floats
from ....core.body.model import BodyModel
from ....core.pose import Mount
from ....io.recordings.scenes import Scene
from ..actors import Actor, labels_of
from ..machines import Machine
from .chains import CHAINS
from .clutter import draw_detours, fixed_reflectors, ghost
from .echoes import Antennas
from .geometry import Hits, Trajectory, lengths
from .report import false_alarms, reported, scattered
from .settings import Firmware, draw_firmware, log_uniform

_EMPTY_ROOM_FOCUS = 3.0
"""[m]."""


def record_hits(
    firmware: Firmware,
    trajectory: Trajectory,
    actors: Sequence[Actor],
    machines: Sequence[Machine],
    rng: np.random.Generator,
) -> Hits:
    """Every point that a radar reports of a room, frame after frame. It is set up to see the first actor."""
    pelvises = [trajectory.to_sensor(actor.motion.pelvis[:, None])[:, 0] for actor in actors]
    distance = float(np.median(lengths(pelvises[0]))) if actors else _EMPTY_ROOM_FOCUS
    antennas = Antennas(firmware, trajectory, max(distance * log_uniform(rng, 0.8, 1.4), 1.5))
    chain = CHAINS[firmware.chain]
    moving = [false_alarms(firmware, len(trajectory.stamps), rng)]
    paths = [actor.motion.pelvis for actor in actors]
    detours = draw_detours(np.concatenate([trajectory.antenna, *paths]), rng)
    for number, (actor, path) in enumerate(zip(actors, paths, strict=True)):
        others = pelvises[:number] + pelvises[number + 1 :]
        moving.append(direct := chain(antennas.body(actor, number, others, rng), firmware, rng))
        if len(direct):
            moving += [ghost(direct, path, detour, trajectory, rng) for detour in detours]
    moving += [chain(antennas.machine(machine, pelvises), firmware, rng) for machine in machines]
    parts = [
        scattered(Hits.joined(moving), firmware, rng),
        fixed_reflectors(firmware, trajectory, pelvises, rng),
    ]
    return reported(Hits.joined(parts), firmware, trajectory, rng)


def as_points(hits: Hits) -> Floats:
    """(point, 5) as in `Frame.points`."""
    return np.column_stack([hits.xyz, hits.amplitudes, hits.velocities]).astype(np.float32)


def record(
    body: BodyModel,
    actors: Sequence[Actor],
    machines: Sequence[Machine],
    stamps: Floats,
    mount: Mount,
    placements: Floats | None,
    rng: np.random.Generator,
    firmware: Firmware | None = None,
) -> Scene:
    """A labelled scene of actors and machines that have a pose for each of the (frame,) `stamps` [s].

    Without a `firmware`, one is drawn at random. `placements` are as in `Scene`.
    """
    firmware = firmware or draw_firmware(rng, moving=placements is not None)
    hits = record_hits(firmware, Trajectory.of(stamps, mount, placements), actors, machines, rng)
    labels = replace(labels_of(actors, mount, len(stamps), placements), owners=hits.owners.astype(np.float32))
    tags = {"origin": "simulated", "dataset": "simulated points", "body": body.kind.name, "kind": "random"}
    offsets = hits.frames.searchsorted(np.arange(len(stamps) + 1))
    return Scene(stamps, as_points(hits), offsets, mount, labels, tags, placements)

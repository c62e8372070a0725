"""A scripted room, which any number of radars of either kind can record from anywhere."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ...core.body.model import BodyModel, load_body
from ...core.errors import SettingError
from ...core.pose import Mount, Pose
from ...io.recordings.scenes import Scene
from .actors import Actor, cast, labels_of
from .firmware import recording
from .firmware.settings import OUT_OF_BOX, draw_firmware
from .gait import Place
from .machines import MACHINES
from .motion import Motion
from .mountings import steer
from .performer import Performer
from .settings import BENCHMARK, LIKELY, draw

_OUT_OF_SIGHT = np.array([0, 0, -60], np.float32)
"""Whoever is absent is simulated as this far away, which leaves the walls' echoes as they were [m]."""
_OUT_OF_FIELD = np.array([60, 0, 0], np.float32)
"""And is labelled as this far away [m]."""


@dataclass(frozen=True)
class Take:
    """One radar's recording of a scenario, and the truth that a scene's labels lack."""

    scene: Scene
    postures: Ints
    """(person, frame) each a `Posture`; unknown while it changes."""
    present: Bools
    """(person, frame) false before they enter by a door, and after they leave by one."""
    falls: list[float]
    """When somebody hits the floor [s]."""
    capsules: Floats
    """(frame, capsule, 7) around the machines other than furniture [m, world]."""

    def ignore(self, frame: int) -> Floats:
        """(capsule, 7) one frame's capsules in the sensor frame, as `Pipeline.step` takes them."""
        capsules = self.capsules[frame]
        ends = self.scene.pose(frame).to_sensor(capsules[:, :6].reshape(-1, 3))
        return np.column_stack([ends.reshape(-1, 6), capsules[:, 6]])


@dataclass(frozen=True)
class Scenario:
    """People and things in the world. Every recording of it has the same bodies and the same machines."""

    people: Sequence[Performer] = ()
    things: Sequence[tuple[str, Place]] = ()
    """Each one's name in `MACHINES`, and its place."""
    seconds: float | None = None
    """By default, until the longest script ends. People keep their last pose."""
    seed: int = 0
    speed: float = 0.0
    """Of the base that carries the radar, the way that the radar faces [m/s]."""
    turn_rate: float = 0.0
    """Of that base, to the left [rad/s]."""

    def _placements(self, pose: Pose, stamps: Floats) -> Floats | None:
        if not any((pose.x, pose.y, pose.yaw, self.speed, self.turn_rate)):
            return None
        return steer(stamps, self.speed, self.turn_rate, -pose.yaw) + np.array([pose.x, pose.y, pose.yaw])

    def record(
        self,
        radar: str,
        pose: Pose | Mount,
        seed: int = 0,
        varied: bool = False,
        body: BodyModel | None = None,
        clutter: int = 1,
        **settings: Any,
    ) -> Take:
        """Run one radar over it.

        Args:
            radar: `tensor` or `points`. Only a tensor needs torch.
            pose: Where the radar is, or starts from.
            seed: Of the radar's own randomness.
            varied: Any radar of its kind, instead of a typical one.
            body: By default the open body.
            clutter: How many fixed blobs a tensor has.
            **settings: Fields of `Settings` or `Firmware` to fix, such as `rate`.
        """
        if radar not in ("tensor", "points"):
            raise SettingError(f"There is no radar named {radar!r}. Choose tensor or points.")
        if unknown := [name for name, _ in self.things if name not in MACHINES]:
            raise SettingError(f"{unknown[0]!r} cannot be simulated. Choose from {', '.join(MACHINES)}.")
        pose, body = pose if isinstance(pose, Pose) else Pose(pose), body or load_body()
        rng = np.random.default_rng([self.seed, seed, 1])
        drawn: Any
        if radar == "tensor":
            drawn = draw(LIKELY if varied else BENCHMARK, rng).mounted(pose.mount)
        else:
            drawn = draw_firmware(rng, bool(self.speed or self.turn_rate)) if varied else OUT_OF_BOX
        drawn = replace(drawn, **settings)
        seconds = self.seconds or max((person.seconds for person in self.people), default=0)
        stamps = np.arange(max(math.floor(seconds * drawn.rate) + 1, 2)) / drawn.rate
        placements = self._placements(pose, stamps)

        shared = np.random.default_rng([self.seed, 0])
        actors = [cast(body, person.motion.sampled(stamps), shared, keep_path=True) for person in self.people]
        machines = [MACHINES[name](stamps, place, shared) for name, place in self.things]
        spans = np.array([(person.enters, person.leaves) for person in self.people]).reshape(-1, 2)
        present = (stamps >= spans[:, :1]) & (stamps <= spans[:, 1:])
        simulated = _without_absent(actors, present, _OUT_OF_SIGHT)
        if radar == "tensor":
            from .staging import Stage

            scene = Stage(radar, body).record(
                simulated, stamps, drawn, clutter, rng, {}, machines, placements
            )
        else:
            scene = recording.record(body, simulated, machines, stamps, pose.mount, placements, rng, drawn)
        labels = labels_of(
            _without_absent(actors, present, _OUT_OF_FIELD), pose.mount, len(stamps), placements
        )
        tags = scene.tags | {"kind": "scripted" if actors else "empty"}
        scene = replace(scene, labels=replace(labels, owners=scene.labels.owners), tags=tags)

        declared = [
            machine.capsules
            for machine, (name, _) in zip(machines, self.things, strict=True)
            if name != "furniture"
        ]
        postures = np.array([person.postures(stamps) for person in self.people], np.uint8)
        falls = sorted(time for person in self.people for time in person.falls)
        capsules = np.concatenate([np.zeros((len(stamps), 0, 7), np.float32), *declared], 1)
        return Take(scene, postures.reshape(present.shape), present, falls, capsules)


def _without_absent(actors: Sequence[Actor], present: Bools, shift: Floats) -> list[Actor]:
    """The actors, moved by (3,) `shift` [m] in the frames in which they are not (person, frame) `present`."""
    return [
        replace(actor, motion=Motion(actor.motion.rel_rotmats, actor.motion.pelvis + np.outer(~here, shift)))
        for actor, here in zip(actors, present, strict=True)
    ]

"""Stage 2, motion-aware recovery: each person's reflections in, their body out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ..core.arrays import Floats
from ..core.body.model import BodyKind, load_body
from ..core.body.person import Person, Posture, State
from ..core.errors import ModelError
from ..core.pose import Pose
from .detection import Describer
from .methods import method_of
from .model import Model
from .outputs import Estimate
from .posing import Poser
from .posture import PostureWatch
from .reflection import ELAPSED, Reflection
from .runtime import Runtime, batched
from .smoothing import MEMORY, carry_over, smooth

HELD_MARGIN = 0.15
"""Added to a held person's `joint_radius`, as they may shift unseen [m]."""
_ELSEWHERE = 0.8
"""A held body that is further than this from its anchor is moved there [m]."""
_SAME_ANCHOR = 0.01
"""[m]."""


@dataclass
class _History:
    """What is kept of one track."""

    describe: Describer
    state: Floats
    """The network's."""
    watch: PostureWatch = field(default_factory=PostureWatch)
    age_ms: int = -1
    steadied: bytes = bytes(MEMORY.itemsize)
    """A record of type `MEMORY`."""
    last: tuple[Person, Pose] | None = None
    """Their last body, and the pose whose sensor frame it is in."""
    male: bool | None = None
    """Which template they have, for good."""
    held: bool = False
    hold: tuple[Floats, tuple[Person, Pose]] | None = None
    """The (3,) anchor [m, world] of their latest hold, and `last` as it was then."""

    def begin_hold(self, anchor: Floats) -> None:
        """Settle the body that is held at a (3,) anchor [m, world]."""
        assert self.last is not None
        if self.hold and math.dist(anchor, self.hold[0]) < _SAME_ANCHOR:
            # What was seen meanwhile was a ghost, and the tracker has put the person back.
            person, _ = self.last = self.hold[1]
            self.watch = PostureWatch(person.posture, bool(person.fallen))
        self.watch.lose()
        self.last = _with_posture(self.last[0], self.watch), self.last[1]
        self.held, self.hold = True, (anchor, self.last)


class Recoverer:
    """Keeps the memory of each track, and turns the network's output into people."""

    def __init__(
        self,
        model: Model,
        body_model: str | Path | None = None,
        runtime: Runtime = Runtime(),
        smoothing: bool = True,
    ) -> None:
        self._manifest, self._smoothing = model.manifest, smoothing
        self.body = load_body(body_model)
        if model.manifest.body_model == BodyKind.SMPLX and self.body.kind != BodyKind.SMPLX:
            raise ModelError(
                f"{model.name} was trained with SMPL-X. Set body_model to your SMPL-X file or folder."
            )
        trained_body = self.body if self.body.kind == model.manifest.body_model else load_body()
        self._pose = Poser(trained_body, self.body, model.manifest.radius_scale)
        self._network = model.network("recovery", runtime)
        self._histories: dict[int, _History] = {}
        self.falls: list[Person] = []
        """The people whose `fallen` rose in the last step."""

    def restore(self, people: Sequence[Person], pose: Pose) -> None:
        """Take over the last result of a recoverer that has ended, with the pose that it had."""
        for person in people:
            known = self._histories.get(person.id)
            if person.body_model != self.body.kind or (known and known.watch.posture != Posture.UNKNOWN):
                continue
            history = self._histories[person.id] = self._new_history()
            history.watch = PostureWatch(person.posture, bool(person.fallen))
            history.last, history.male = (replace(person, body=self.body), pose), person.gender > 0.5

    def step(self, reflections: Sequence[Reflection], pose: Pose) -> list[Person]:
        """The people of one frame, in the order of their reflections."""
        self._histories = {reflection.id: self._history(reflection) for reflection in reflections}
        pairs = list(zip(reflections, self._histories.values(), strict=True))
        had_fallen = [history.watch.fallen for _, history in pairs]
        # A held person keeps their last body. If this process never saw it, it is guessed from no points.
        if due := [
            (each, history) for each, history in pairs if each.state == State.SEEN or not history.last
        ]:
            self._recover([each for each, _ in due], [history for _, history in due], pose)
        people = [self._reported(reflection, history, pose) for reflection, history in pairs]
        self.falls = [person for person, old in zip(people, had_fallen, strict=True) if person.fallen > old]
        return people

    def _recover(self, reflections: Sequence[Reflection], histories: Sequence[_History], pose: Pose) -> None:
        """Give each history its new body. Everyone goes through each step at once."""
        described = [
            history.describe(reflection, pose) | {"state": history.state}
            for reflection, history in zip(reflections, histories, strict=True)
        ]
        inputs = {name: batched([each[name] for each in described]) for name in described[0]}
        bodies, states = self._network(inputs)
        memory = np.frombuffer(bytearray().join(history.steadied for history in histories), MEMORY)
        for index, history in enumerate(histories):
            if history.last and history.last[1] is not pose and history.last[1] != pose:
                carry_over(memory[index], history.last[1], pose)
        estimate = Estimate.unpack(bodies)
        if self._smoothing:
            estimate = smooth(estimate, memory, inputs["context"][:, ELAPSED, None])
        tracks = [(each.id, each.confidence) for each in reflections]
        males, postures = [each.male for each in histories], [each.watch.posture for each in histories]
        people = self._pose(estimate, tracks, pose.mount, males, postures)
        for reflection, history, state, steadied, person in zip(
            reflections, histories, states, memory, people, strict=True
        ):
            history.state, history.steadied, history.held = state, steadied.tobytes(), False
            if reflection.state == State.SEEN:
                history.male = person.gender > 0.5 if self._smoothing else None
                has_points = reflection.rows.size > 0
                history.watch.see(person.joints, pose.mount, reflection.age_ms / 1000, has_points)
            history.last = _with_posture(person, history.watch), pose

    def _new_history(self) -> _History:
        design = self._manifest.design
        state = np.zeros(self._network.input_shape("state")[1], np.float32)
        return _History(method_of(design).describer(design), state)

    def _history(self, reflection: Reflection) -> _History:
        """The track's own; a new one if its age has not grown, as when a restarted stage 1 reuses ids."""
        history = self._histories.get(reflection.id)
        if history is None or reflection.age_ms <= history.age_ms:
            history = self._new_history()
        history.age_ms = reflection.age_ms
        return history

    def _reported(self, reflection: Reflection, history: _History, pose: Pose) -> Person:
        if reflection.state == State.HELD and not history.held:
            history.begin_hold(pose.to_world(reflection.anchor))
        assert history.last is not None
        person, then = history.last
        if reflection.state == State.SEEN:
            return person
        if then != pose:
            person = person.transformed(np.linalg.solve(pose.matrix, then.matrix))
        reach = np.float32(HELD_MARGIN + reflection.reach)
        restored = person.state == State.HELD  # and so its radii have been grown already
        return replace(
            _near(person, reflection.anchor, pose),
            state=State.HELD,
            confidence=reflection.confidence,
            velocity=np.zeros(3, np.float32),
            joint_radius=np.maximum(person.joint_radius, reach) if restored else person.joint_radius + reach,
        )


def _with_posture(person: Person, watch: PostureWatch) -> Person:
    if (person.posture, person.fallen) == (watch.posture, watch.fallen):
        return person
    return replace(person, posture=watch.posture, fallen=int(watch.fallen))


def _near(person: Person, anchor: Floats, pose: Pose) -> Person:
    """The body, slid along the floor to its (3,) anchor [m, sensor frame] if it is held elsewhere."""
    if math.dist(anchor.tolist(), person.joints[0].tolist()) < _ELSEWHERE:
        return person
    up, offset = pose.mount.rotation[2], anchor - person.joints[0]
    offset -= up * (up @ offset)
    return replace(person, joints=person.joints + offset, transl=person.transl + offset)

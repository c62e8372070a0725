"""Stage 2, motion-aware recovery: each person's reflections in, their body out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..core.arrays import Floats
from ..core.body.model import BodyKind, load_body
from ..core.body.person import Person, State
from ..core.errors import ModelError
from ..core.pose import Pose
from .detection import Describer
from .methods import method_of
from .model import Model
from .outputs import Estimate
from .posing import Poser
from .reflection import ELAPSED, Reflection
from .runtime import Runtime
from .smoothing import MEMORY, smooth

HELD_MARGIN = 0.15
"""Added to a held person's `joint_radius`, as they may shift unseen [m]."""


@dataclass
class _History:
    """What is kept of one track."""

    describe: Describer
    state: Floats
    age_ms: int = -1
    steadied: bytes = bytes(MEMORY.itemsize)
    person: Person | None = None


class Recoverer:
    """Keeps the memory of each track, and turns the network's output into people."""

    def __init__(
        self, model: Model, body_model: str | Path | None = None, runtime: Runtime = Runtime()
    ) -> None:
        self._manifest = model.manifest
        self.body = load_body(body_model)
        if model.manifest.body_model == BodyKind.SMPLX and self.body.kind != BodyKind.SMPLX:
            raise ModelError(
                f"{model.name} was trained with SMPL-X. Set body_model to your SMPL-X file or folder."
            )
        trained_body = self.body if self.body.kind == model.manifest.body_model else load_body()
        self._pose = Poser(trained_body, self.body, model.manifest.radius_scale)
        self._network = model.network("recovery", runtime)
        self._histories: dict[int, _History] = {}

    def step(self, reflections: Sequence[Reflection], pose: Pose) -> list[Person]:
        """The people of one frame, in the order of their reflections."""
        self._histories = {reflection.id: self._history(reflection) for reflection in reflections}
        # A held person keeps their last body. If this process never saw it, it is guessed from no points.
        pairs = zip(reflections, self._histories.values(), strict=True)
        due = [
            (reflection, history)
            for reflection, history in pairs
            if reflection.state == State.SEEN or history.person is None
        ]
        if due:
            self._recover([each for each, _ in due], [history for _, history in due], pose)
        return [self._reported(reflection) for reflection in reflections]

    def _recover(self, reflections: Sequence[Reflection], histories: Sequence[_History], pose: Pose) -> None:
        """Give each history its new person. Everyone goes through each step at once."""
        described = [
            history.describe(reflection, pose) | {"state": history.state}
            for reflection, history in zip(reflections, histories, strict=True)
        ]
        inputs = {name: np.array([each[name] for each in described]) for name in described[0]}
        bodies, states = self._network(inputs)
        memory = np.frombuffer(bytearray().join(history.steadied for history in histories), MEMORY)
        estimate = smooth(Estimate.unpack(bodies), memory, inputs["context"][:, ELAPSED, None])
        people = self._pose(estimate, [(each.id, each.confidence) for each in reflections], pose.mount)
        for history, state, steadied, person in zip(histories, states, memory, people, strict=True):
            history.state, history.steadied, history.person = state, steadied.tobytes(), person

    def _history(self, reflection: Reflection) -> _History:
        """The track's own; a new one if its age has not grown, as when a restarted stage 1 reuses ids."""
        history = self._histories.get(reflection.id)
        if history is None or reflection.age_ms <= history.age_ms:
            history = _History(
                method_of(self._manifest.design).describer(self._manifest.design),
                np.zeros(self._network.input_shape("state")[1], np.float32),
            )
        history.age_ms = reflection.age_ms
        return history

    def _reported(self, reflection: Reflection) -> Person:
        person = self._histories[reflection.id].person
        assert person is not None
        if reflection.state == State.SEEN:
            return person
        return replace(
            person,
            state=State.HELD,
            confidence=reflection.confidence,
            velocity=np.zeros(3, np.float32),
            joint_radius=person.joint_radius + np.float32(HELD_MARGIN),
        )

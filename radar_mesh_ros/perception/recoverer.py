"""Stage 2, motion-aware recovery: each person's reflections in, their body out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ..arrays import Floats
from ..body.model import BodyKind, load_body
from ..body.person import Person, State
from ..body.rotations import to_rotvec
from ..body.skeleton import pose_body
from ..body.transfer import fit_betas, fit_pose
from ..errors import ModelError
from ..frames import Mount
from .model import Model
from .outputs import Estimate
from .roi import ELAPSED, Describer, Reflection
from .smoothing import Smoother

HELD_MARGIN = 0.15
"""Added to a held person's `joint_radius`, as they may shift unseen [m]."""


@dataclass
class _History:
    """What is kept of one track."""

    describe: Describer
    state: Floats
    age_ms: int = -1
    smooth: Smoother = field(default_factory=Smoother)
    person: Person | None = None


class Recoverer:
    """Keeps the memory of each track, and turns the network's output into people."""

    def __init__(self, model: Model, body_model: str | Path | None = None, threads: int = 1) -> None:
        self._manifest = model.manifest
        self.body = load_body(body_model)
        if model.manifest.body_model == BodyKind.SMPLX and self.body.kind != BodyKind.SMPLX:
            raise ModelError(
                f"{model.name} was trained with SMPL-X. Set body_model to your SMPL-X file or folder."
            )
        self._trained_body = self.body if self.body.kind == model.manifest.body_model else load_body()
        self._network = model.network("recovery", threads)
        self._histories: dict[int, _History] = {}

    def step(self, reflections: Sequence[Reflection], mount: Mount) -> list[Person]:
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
            inputs = [
                history.describe(reflection, mount) | {"state": history.state} for reflection, history in due
            ]
            bodies, states = self._network(
                {name: np.array([each[name] for each in inputs]) for name in inputs[0]}
            )
            for (reflection, history), given, body, state in zip(due, inputs, bodies, states, strict=True):
                history.state = state
                estimate = history.smooth(Estimate.unpack(body), float(given["context"][ELAPSED]))
                history.person = self._person(reflection, estimate, mount)
        return [self._reported(reflection) for reflection in reflections]

    def _history(self, reflection: Reflection) -> _History:
        """The track's own; a new one if its age has not grown, as when a restarted stage 1 reuses ids."""
        history = self._histories.get(reflection.id)
        if history is None or reflection.age_ms <= history.age_ms:
            history = _History(
                Describer(self._manifest.design), np.zeros(self._network.input_shape("state")[1], np.float32)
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

    def _person(self, reflection: Reflection, estimate: Estimate[Floats], mount: Mount) -> Person:
        betas, gender = (
            estimate.betas.copy(),
            float(np.float32(0.5 + 0.5 * math.tanh(estimate.gender_logit[0] / 2))),
        )
        rel_rotmats, pelvis = estimate.rel_rotmats.copy(), mount.to_sensor(estimate.pelvis)
        rel_rotmats[0] = mount.rotation.T @ rel_rotmats[0]
        rest = self._trained_body.template(gender).rest_joints(betas)
        joints = pose_body(rel_rotmats, rest)[1] + pelvis
        if self.body is not self._trained_body:
            template = self.body.template(gender)
            betas = fit_betas(rest, template)
            rest = template.rest_joints(betas)
            rel_rotmats, pelvis = fit_pose(rel_rotmats, joints, rest)
            joints = pose_body(rel_rotmats, rest)[1] + pelvis
        rotvecs = to_rotvec(rel_rotmats)
        return Person(
            id=reflection.id,
            confidence=reflection.confidence,
            transl=pelvis - rest[0],
            global_orient=rotvecs[0],
            body_pose=rotvecs[1:].ravel(),
            betas=betas,
            gender=gender,
            joints=joints,
            velocity=estimate.velocity @ mount.rotation,
            joint_radius=np.exp(estimate.log_radius) * np.float32(self._manifest.radius_scale),
            body_model=self.body.kind,
            state=State.SEEN,
            body=self.body,
        )

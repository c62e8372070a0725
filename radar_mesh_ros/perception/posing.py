"""From a network's estimates to the people that users receive."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.arrays import Floats
from ..core.body.model import BodyModel
from ..core.body.person import Person, Posture, State
from ..core.body.rotations import to_rotvec
from ..core.body.skeleton import BETAS, pose_body
from ..core.body.transfer import fit_betas, fit_pose
from ..core.pose import Mount
from .outputs import Estimate

_UNDECIDED = 0.0025
"""How far from 0.5 `gender` is while the network would prefer the other template."""


@dataclass(frozen=True)
class Poser:
    """Poses the body that a network learnt with, and carries the result over to the user's."""

    trained_body: BodyModel
    body: BodyModel
    radius_scale: float = 1.0

    @cached_property
    def _reshapings(self) -> dict[bool, tuple[Floats, Floats]]:
        """The affine map of betas that gives the female or the male template the other's proportions."""
        maps = {}
        for male in (False, True):
            source, target = self.trained_body.template(not male), self.trained_body.template(male)
            shapes = np.eye(BETAS + 1, BETAS, -1, np.float32)
            fitted = shapes
            if source is not target:
                fitted = np.array([fit_betas(source.rest_joints(shape), target) for shape in shapes])
            maps[male] = fitted[1:] - fitted[0], fitted[0]
        return maps

    def __call__(
        self,
        estimate: Estimate[Floats],
        tracks: Sequence[tuple[int, float]],
        mount: Mount,
        males: Sequence[bool | None] = (),
        postures: Sequence[Posture] = (),
    ) -> list[Person]:
        """From (person, ...) estimates, and each one's id and confidence.

        `males` gives the template that each one keeps whatever the network now thinks, or None, and
        `postures` how each one was last known to be.
        """
        betas, genders = (
            estimate.betas.copy(),
            (0.5 + 0.5 * np.tanh(estimate.gender_logit[:, 0] / 2)).tolist(),
        )
        for index, male in enumerate(males):
            if male is not None and male != (genders[index] > 0.5):
                genders[index] = 0.5 + math.copysign(_UNDECIDED, male - 0.5)
                slopes, offset = self._reshapings[male]
                betas[index] = betas[index] @ slopes + offset
        rel_rotmats, pelvis = estimate.rel_rotmats.copy(), mount.to_sensor(estimate.pelvis)
        rel_rotmats[:, 0] = mount.rotation.T @ rel_rotmats[:, 0]
        rest = np.array(
            [
                self.trained_body.template(gender).rest_joints(shape)
                for gender, shape in zip(genders, betas, strict=True)
            ]
        )
        joints = pose_body(rel_rotmats, rest)[1] + pelvis[:, None]
        if self.body is not self.trained_body:
            for index, template in enumerate(map(self.body.template, genders)):
                betas[index] = fit_betas(rest[index], template)
                rest[index] = template.rest_joints(betas[index])
                rel_rotmats[index], pelvis[index] = fit_pose(rel_rotmats[index], joints[index], rest[index])
            joints = pose_body(rel_rotmats, rest)[1] + pelvis[:, None]
        rotvecs, transl, velocity = (
            to_rotvec(rel_rotmats),
            pelvis - rest[:, 0],
            estimate.velocity @ mount.rotation,
        )
        radii = np.exp(estimate.log_radius) * np.float32(self.radius_scale)
        return [
            Person(
                id=identity,
                confidence=confidence,
                transl=transl[index],
                global_orient=rotvecs[index, 0],
                body_pose=rotvecs[index, 1:].ravel(),
                betas=betas[index],
                gender=genders[index],
                joints=joints[index],
                velocity=velocity[index],
                joint_radius=radii[index],
                body_model=self.body.kind,
                state=State.SEEN,
                body=self.body,
                posture=postures[index] if postures else Posture.UNKNOWN,
            )
            for index, (identity, confidence) in enumerate(tracks)
        ]

"""A person, as users receive them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats, Ints, Records
from ..errors import ModelError
from ..pose import rigid_transform
from .model import BodyKind, BodyModel
from .rotations import to_matrix, to_rotvec
from .skeleton import BETAS, JOINTS
from .template import Template


class State(IntEnum):
    """Whether the radar sees a person now."""

    SEEN = 0
    HELD = 1
    """Vanished without leaving, and taken to be still there."""


class Posture(IntEnum):
    """How a person carries their body."""

    UNKNOWN = 0
    STANDING = 1
    """Or walking."""
    SITTING = 2
    """Or crouching."""
    LYING = 3


RECORD = np.dtype(
    [
        *((name, "<f4") for name in "xyz"),
        ("id", "<u4"),
        ("confidence", "<f4"),
        ("transl", "<f4", (3,)),
        ("global_orient", "<f4", (3,)),
        ("body_pose", "<f4", (3 * (JOINTS - 1),)),
        ("betas", "<f4", (BETAS,)),
        ("gender", "<f4"),
        ("joints", "<f4", (JOINTS, 3)),
        ("velocity", "<f4", (3,)),
        ("joint_radius", "<f4", (JOINTS,)),
        ("body_model", "u1"),
        ("state", "u1"),
        ("posture", "u1"),
        ("fallen", "u1"),
    ],
    align=True,
)
"""A person in `human_mesh` and in the output of `infer`."""


@dataclass(frozen=True, eq=False)
class Person:
    """One person in one frame. Positions are in metres, in the sensor frame."""

    id: int
    """Stable while the person is tracked."""
    confidence: float
    """0 to 1."""
    transl: Floats
    """(3,) as the smplx package takes it; not the pelvis."""
    global_orient: Floats
    """(3,) rotation vector [rad]."""
    body_pose: Floats
    """(63,) a rotation vector for each joint after the pelvis [rad]."""
    betas: Floats
    """(10,)."""
    gender: float
    """Probability of the male template, which is used above 0.5."""
    joints: Floats
    """(22, 3) in SMPL-X's order."""
    velocity: Floats
    """(3,) of the pelvis, over the floor [m/s]."""
    joint_radius: Floats
    """(22,) the true joint lies within this distance 90% of the time."""
    body_model: BodyKind
    state: State
    body: BodyModel | None = field(repr=False)
    """What skins the mesh; None if `betas` is for SMPL-X and its files were not given."""
    posture: Posture = Posture.UNKNOWN
    fallen: int = 0
    """1 from a quick descent to the floor until they get up."""

    def transformed(self, pose: ArrayLike) -> "Person":
        """The same person in another frame, given the (4, 4) transform from this one to it."""
        matrix = rigid_transform(pose).astype(np.float32)
        rotation, translation = matrix[:3, :3], matrix[:3, 3]
        joints = self.joints @ rotation.T + translation
        return replace(
            self,
            joints=joints,
            # SMPL-X turns a body about its pelvis, so `transl` moves just as the pelvis does.
            transl=self.transl + (joints[0] - self.joints[0]),
            global_orient=to_rotvec(rotation @ to_matrix(self.global_orient)),
            velocity=rotation @ self.velocity,
        )

    @property
    def x(self) -> float:
        """The pelvis, forwards."""
        return float(self.joints[0, 0])

    @property
    def y(self) -> float:
        """The pelvis, to the left."""
        return float(self.joints[0, 1])

    @property
    def z(self) -> float:
        """The pelvis, upwards."""
        return float(self.joints[0, 2])

    @cached_property
    def rel_rotmats(self) -> Floats:
        """(22, 3, 3) `global_orient` and `body_pose` as matrices."""
        return to_matrix(np.concatenate([self.global_orient, self.body_pose]).reshape(JOINTS, 3))

    @property
    def template(self) -> Template:
        """The body that `gender` selects."""
        if self.body is None:
            raise ModelError(
                "This person's mesh needs the SMPL-X files that the publisher uses. Pass them as body_model."
            )
        return self.body.template(self.gender)

    @cached_property
    def vertices(self) -> Floats:
        """(vertex, 3) the full mesh, skinned on first use."""
        return self.template.vertices(self.rel_rotmats, self.betas, self.joints[0], self.template.skin)

    @property
    def faces(self) -> Ints:
        """(face, 3) triangles of `vertices`."""
        return self.template.skin.faces

    @cached_property
    def light_vertices(self) -> Floats:
        """(vertex, 3) an evenly thinned mesh, skinned on first use."""
        return self.template.vertices(self.rel_rotmats, self.betas, self.joints[0], self.template.light_skin)

    @property
    def light_faces(self) -> Ints:
        """(face, 3) triangles of `light_vertices`."""
        return self.template.light_skin.faces


def to_records(people: Sequence[Person]) -> Records:
    """(person,) records of type `RECORD`."""
    records = np.zeros(len(people), RECORD)
    for index, person in enumerate(people):
        records[index] = tuple(getattr(person, name) for name in RECORD.names or ())
    return records


def from_records(records: Records, body: BodyModel) -> list[Person]:
    """The inverse of `to_records`."""
    arrays = ("transl", "global_orient", "body_pose", "betas", "joints", "velocity", "joint_radius")
    return [
        Person(
            id=int(record["id"]),
            confidence=float(record["confidence"]),
            gender=float(record["gender"]),
            body_model=BodyKind(record["body_model"]),
            state=State(record["state"]),
            posture=Posture(record["posture"]),
            fallen=int(record["fallen"]),
            body=body if body.kind == record["body_model"] else None,
            **{name: record[name].copy() for name in arrays},
        )
        for record in records
    ]

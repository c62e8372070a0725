"""The four errors of the M4Human benchmark, as its authors' code computes them: with no alignment."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.body.model import BodyKind, BodyModel
from ...core.body.person import Person
from ...core.body.rotations import to_rotvec, yaw
from ...core.body.skeleton import BETAS, JOINTS, UPRIGHT, pose_body
from ...core.frames import from_right_forward_up
from ...core.pose import Mount
from .truth import Truth

METRICS = ("mve_mm", "mje_mm", "mre_deg", "te_mm")
_CHUNK = 16
_TO_BENCHMARK_AXES = from_right_forward_up(np.eye(3, dtype=np.float32)).T


@dataclass(frozen=True)
class Bodies:
    """Some posed bodies, in the floor frame."""

    rel_rotmats: Floats
    """(body, 22, 3, 3)."""
    betas: Floats
    """(body, beta)."""
    gender: Floats
    """(body,)."""
    pelvis: Floats
    """(body, 3) [m]."""

    @classmethod
    def reported(cls, people: Sequence[Person], mount: Mount) -> "Bodies":
        """From at least one person."""
        rel_rotmats = np.array([person.rel_rotmats for person in people])
        rel_rotmats[:, 0] = mount.rotation @ rel_rotmats[:, 0]
        betas, gender, pelvis = zip(*((p.betas, p.gender, p.joints[0]) for p in people), strict=True)
        return cls(rel_rotmats, np.array(betas), np.array(gender), mount.to_floor(np.array(pelvis)))

    @classmethod
    def true(cls, truth: Truth, people: Ints, frames: Ints) -> "Bodies":
        """From (body,) indices into a scene's labels."""
        at = people, frames
        return cls(truth.rel_rotmats[at], truth.betas[at], truth.gender[people], truth.joints[(*at, 0)])

    @classmethod
    def at_rest(cls, count: int) -> "Bodies":
        """The guess of a model that never saw anyone: upright and facing the radar, 3 m before it."""
        rel_rotmats = np.tile(np.eye(3, dtype=np.float32), (count, JOINTS, 1, 1))
        rel_rotmats[:, 0] = yaw(np.pi) @ UPRIGHT
        zeros = np.zeros((count, BETAS), np.float32)
        return cls(rel_rotmats, zeros, zeros[:, 0], zeros[:, :3] + np.array([3, 0, 0.9], np.float32))

    def posed(self, body: BodyModel, chunk: Ints) -> tuple[Floats, Floats, Floats]:
        """Vertices, joints and `trans` [m] of some bodies that are all of one gender."""
        template = body.template(self.gender[chunk[0]])
        rel_rotmats, betas, pelvis = self.rel_rotmats[chunk], self.betas[chunk], self.pelvis[chunk]
        rest = template.rest_joints(betas)
        return (
            template.vertices(rel_rotmats, betas, pelvis, template.skin, flat_hands=True),
            pose_body(rel_rotmats, rest)[1] + pelvis[:, None],
            # A rest pelvis does not turn with the axes, so the distance between two `trans` depends on them.
            pelvis @ _TO_BENCHMARK_AXES - rest[:, 0],
        )


def _distances(gaps: Floats) -> Floats:
    return 1000 * np.sqrt(np.einsum("...i,...i", gaps, gaps))


def benchmark_errors(true: Bodies, reported: Bodies, body: BodyModel) -> Floats:
    """(body, metric) in the order and units of `METRICS`."""
    errors = np.empty((len(true.gender), len(METRICS)), np.float32)
    turns = to_rotvec(true.rel_rotmats[:, 1:].swapaxes(-1, -2) @ reported.rel_rotmats[:, 1:])
    errors[:, 2] = np.degrees(np.linalg.norm(turns, axis=-1)).mean(1)
    genders = 2 * (true.gender > 0.5) + (reported.gender > 0.5)
    for alike in (np.flatnonzero(genders == pair) for pair in np.unique(genders)):
        for chunk in np.array_split(alike, -(-len(alike) // _CHUNK)):
            vertices, joints, trans = map(np.subtract, reported.posed(body, chunk), true.posed(body, chunk))
            if body.kind == BodyKind.SMPLX:  # The true gender's regressor serves both meshes.
                joints = body.template(true.gender[chunk[0]]).regressor @ vertices
            errors[chunk, 0], errors[chunk, 1] = _distances(vertices).mean(1), _distances(joints).mean(1)
            errors[chunk, 3] = _distances(trans)
    return errors

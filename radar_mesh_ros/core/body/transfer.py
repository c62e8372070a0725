"""Carrying a posed skeleton over to another body, so that its joints stay where they were."""

import numpy as np

from ..arrays import Floats
from .rotations import cross_matrices, to_matrix
from .skeleton import BETAS, JOINT, JOINTS, PARENTS, pose_body
from .template import Template

_SPANS = [
    ("hip", "knee"),
    ("knee", "ankle"),
    ("shoulder", "elbow"),
    ("elbow", "wrist"),
    ("hip", "shoulder"),
    ("ankle", "foot"),
]
_PAIRS = np.array(
    [(JOINT[f"{side}_{a}"], JOINT[f"{side}_{b}"]) for a, b in _SPANS for side in ("left", "right")]
    + [(JOINT[f"left_{name}"], JOINT[f"right_{name}"]) for name in ("shoulder", "hip")]
    + [(JOINT["pelvis"], JOINT[name]) for name in ("head", "neck", "left_knee", "right_knee")]
).T
"""Distances that say how large a body is, whichever way its limbs point at rest."""
_SHAPE_DAMPING = 0.005**2
"""One unit of a beta must buy 5 mm, so a joint that is merely placed elsewhere cannot deform the body."""
_POSE_DAMPING = 0.04**2
_ITERATIONS = 3


def _below() -> Floats:
    """(joint, joint) 1 where turning the second moves the first."""
    below = np.zeros((JOINTS, JOINTS), np.float32)
    for joint, parent in list(enumerate(PARENTS))[1:]:
        below[joint] = below[parent]
        below[joint, parent] = 1
    return below


_BELOW = _below()


def fit_betas(rest: Floats, target: Template) -> Floats:
    """The (beta,) shape in which `target` has the proportions of a (22, 3) rest skeleton [m]."""
    start, end = _PAIRS
    spans = target.rest[end] - target.rest[start]
    lengths = np.linalg.norm(spans, axis=1)
    slopes = np.einsum(
        "pa,pab->pb", spans / lengths[:, None], target.rest_dirs[end] - target.rest_dirs[start]
    )
    wanted = np.linalg.norm(rest[end] - rest[start], axis=1) - lengths
    return np.linalg.solve(slopes.T @ slopes + _SHAPE_DAMPING * np.eye(BETAS), slopes.T @ wanted).astype(
        np.float32
    )


def fit_pose(rel_rotmats: Floats, joints: Floats, rest: Floats) -> tuple[Floats, Floats]:
    """Adjust a pose until a skeleton of other proportions is on the same joints, by damped Gauss-Newton.

    Args:
        rel_rotmats: (22, 3, 3) the pose to start from, which keeps its twists.
        joints: (22, 3) where the joints should be [m].
        rest: (22, 3) the new skeleton at rest [m].

    Returns:
        The new (22, 3, 3) pose and (3,) pelvis [m].
    """
    for _ in range(_ITERATIONS):
        rotmats, posed = pose_body(rel_rotmats, rest)
        misses = joints - posed
        levers = cross_matrices((posed - posed[:, None]) * _BELOW[..., None]) @ rotmats
        slopes = (levers - levers.mean(0)).swapaxes(1, 2).reshape(3 * JOINTS, -1).astype(float)
        turns = np.linalg.solve(
            slopes.T @ slopes + _POSE_DAMPING * np.eye(3 * JOINTS),
            slopes.T @ (misses - misses.mean(0)).ravel(),
        )
        rel_rotmats = rel_rotmats @ to_matrix(turns.reshape(JOINTS, 3).astype(np.float32))
    return rel_rotmats, (joints - pose_body(rel_rotmats, rest)[1]).mean(0)

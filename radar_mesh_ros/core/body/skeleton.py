"""SMPL-X's kinematic tree. A body at rest is y up, faces +z, and has its left at +x."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

JOINT_NAMES = (
    "pelvis", "left_hip", "right_hip", "spine1", "left_knee", "right_knee", "spine2",
    "left_ankle", "right_ankle", "spine3", "left_foot", "right_foot", "neck", "left_collar",
    "right_collar", "head", "left_shoulder", "right_shoulder", "left_elbow", "right_elbow",
    "left_wrist", "right_wrist",
)  # fmt: skip
JOINTS = len(JOINT_NAMES)
BETAS = 10
JOINT = {name: index for index, name in enumerate(JOINT_NAMES)}
PARENTS = (-1, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 9, 12, 13, 14, 16, 17, 18, 19)

BONES = np.array(list(enumerate(PARENTS))[1:])
"""(21, 2) each joint and its parent."""

FULL_PARENTS = (
    *PARENTS,
    *[JOINT["head"]] * 3,
    *(
        JOINT[wrist] if link % 3 == 0 else first + link - 1
        for wrist, first in (("left_wrist", 25), ("right_wrist", 40))
        for link in range(15)
    ),
)
"""All 55 joints: the body, jaw, eyes, and three links for each finger."""

LIMB_JOINTS = [
    JOINT[f"{side}_{name}"]
    for name in ("shoulder", "elbow", "wrist", "knee", "ankle")
    for side in ("left", "right")
]
"""The joints that every skeleton format places alike."""

MIRRORED = [
    JOINT[name.replace("left", "right") if "left" in name else name.replace("right", "left")]
    for name in JOINT_NAMES
]
"""For each joint, its twin on the other side."""

UPRIGHT = np.array([[0, 0, 1], [1, 0, 0], [0, 1, 0]], np.float32)
"""The root rotation that stands a body up in a REP-103 frame, facing +x."""

Array = TypeVar("Array", bound=Any)
"""A NumPy array or a torch tensor."""


class Chain:
    """Forward kinematics of a tree, for NumPy arrays and torch tensors alike."""

    def __init__(self, parents: Sequence[int]) -> None:
        self._parents = np.array(parents[1:])
        # Each round doubles how far up the tree a transform reaches: three rounds for a body.
        self._rounds = []
        above = np.array(parents)
        while (moving := np.flatnonzero(above >= 0)).size:
            self._rounds.append((moving, above[moving]))
            above[moving] = above[above[moving]]

    def __call__(self, rel_rotmats: Array, rest: Array) -> tuple[Array, Array]:
        """Pose a skeleton.

        Args:
            rel_rotmats: (..., joint, 3, 3) each joint's rotation relative to its parent.
            rest: (..., joint, 3) joints at rest [m], with the same leading axes.

        Returns:
            Global rotations (..., joint, 3, 3), and positions (..., joint, 3) [m] from the root.
        """
        rotmats = rel_rotmats * 1
        offsets = rest[..., None] * 0
        offsets[..., 1:, :, 0] = rest[..., 1:, :] - rest[..., self._parents, :]
        for moving, above in self._rounds:
            turn = rotmats[..., above, :, :]
            offsets[..., moving, :, :] = turn @ offsets[..., moving, :, :] + offsets[..., above, :, :]
            rotmats[..., moving, :, :] = turn @ rotmats[..., moving, :, :]
        return rotmats, offsets[..., 0]


pose_body = Chain(PARENTS)


def relative(glob_rotmats: Array) -> Array:
    """Rotations relative to each parent, from global ones; both (..., 22, 3, 3)."""
    rel_rotmats = glob_rotmats * 1
    above = glob_rotmats[..., list(PARENTS[1:]), :, :]
    rel_rotmats[..., 1:, :, :] = above.swapaxes(-1, -2) @ glob_rotmats[..., 1:, :, :]
    return rel_rotmats


def mirror_pose(rel_rotmats: Array) -> Array:
    """Swap left and right of (..., 22, 3, 3) NumPy rotations whose root is in a REP-103 frame."""
    flip = np.array([-1, 1, 1], np.float32)
    signs = np.tile(np.outer(flip, flip), (JOINTS, 1, 1))
    signs[0] = np.outer(np.roll(flip, 1), flip)
    return rel_rotmats[..., MIRRORED, :, :] * signs

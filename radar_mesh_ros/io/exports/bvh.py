"""Biovision Hierarchy files: y up, in centimetres, with a T-pose that faces +z as the rest pose.

A track's shape is refined as it goes, so its bones change length by centimetres in the first second.
Readers disagree on whether a joint's position channels add to its offset or replace it. So each joint only
rotates, and hangs from a `<joint>_stretch` node without an offset, whose position is that change.
A *rigid* file leaves those nodes out, for readers that let only the root move.
"""

import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from ...core.arrays import Floats, Records
from ...core.body.rotations import to_matrix
from ...core.body.skeleton import JOINT_NAMES, JOINTS, PARENTS, UPRIGHT, pose_body
from .motions import Motion

_CENTIMETRES = 100
_ROTATION = "Zrotation Xrotation Yrotation"
_FREE = ("OFFSET 0 0 0", f"CHANNELS 6 Xposition Yposition Zposition {_ROTATION}")
"""A node that its channels alone place."""
_TIP = 8.0
"""From a head, wrist or foot joint to its end site [cm]."""


def _children(joint: int) -> list[int]:
    return [child for child, parent in enumerate(PARENTS) if parent == joint]


def _depth_first(joint: int = 0) -> Iterator[int]:
    yield joint
    for child in _children(joint):
        yield from _depth_first(child)


def _local(records: Records) -> tuple[Floats, Floats]:
    """Each joint's rotation (frame, 22, 3, 3) and position (frame, 22, 3) [cm] in its parent's frame.

    The pelvis's parent is the world, with the file's axes.
    """
    rotvecs = np.hstack([records["global_orient"], records["body_pose"]]).reshape(-1, JOINTS, 3)
    rel_rotmats = to_matrix(rotvecs.astype(float))
    rel_rotmats[:, 0] = UPRIGHT.T @ rel_rotmats[:, 0]
    positions = records["joints"].astype(float) @ UPRIGHT * _CENTIMETRES
    parents = list(PARENTS[1:])
    parent_rotmats = pose_body(rel_rotmats, positions)[0][:, parents]
    bones = positions[:, 1:] - positions[:, parents]
    positions[:, 1:] = np.einsum("fjab,fja->fjb", parent_rotmats, bones)
    return rel_rotmats, positions


def _offset(xyz: Floats) -> str:
    return "OFFSET {:.4f} {:.4f} {:.4f}".format(*xyz)


def _node(title: str, body: list[str]) -> list[str]:
    return [title, "{", *(f"\t{line}" for line in body), "}"]


def _below(joint: int, offsets: Floats, rigid: bool) -> list[str]:
    """The lines of everything that hangs from a joint, given the (22, 3) offsets [cm]."""
    lines = []
    for child in _children(joint):
        name = JOINT_NAMES[child]
        own = [_offset(offsets[child]), f"CHANNELS 3 {_ROTATION}", *_below(child, offsets, rigid)]
        node = _node(f"JOINT {name}", own)
        lines += node if rigid else _node(f"JOINT {name}_stretch", [*_FREE, *node])
    onwards = offsets[joint] / max(float(np.linalg.norm(offsets[joint])), 1e-6)
    return lines or _node("End Site", [_offset(_TIP * onwards)])


def _channels(records: Records, offsets: Floats, rigid: bool) -> Floats:
    """(frame, channel) in the hierarchy's order [cm, degrees]."""
    rel_rotmats, positions = _local(records)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Gimbal lock")  # The angles still give the right rotation.
        angles = Rotation.from_matrix(rel_rotmats.reshape(-1, 3, 3)).as_euler("ZXY", degrees=True)
    angles = angles.reshape(-1, JOINTS, 3)
    stretches = positions - offsets
    unturned = np.zeros((len(records), 3))
    columns = [positions[:, 0], angles[:, 0]]
    for joint in list(_depth_first())[1:]:
        columns += [angles[:, joint]] if rigid else [stretches[:, joint], unturned, angles[:, joint]]
    return np.hstack(columns)


def write_bvh(motion: Motion, path: Path, rigid: bool = False) -> None:
    """One person's motion."""
    offsets = _local(motion.last[None])[1][0]
    root = _node(f"ROOT {JOINT_NAMES[0]}", [*_FREE, *_below(0, offsets, rigid)])
    timing = ["MOTION", f"Frames: {len(motion)}", f"Frame Time: {motion.period:.7f}"]
    with path.open("w") as file:
        print("HIERARCHY", *root, *timing, sep="\n", file=file)
        for records in motion.frames():
            np.savetxt(file, _channels(records, offsets, rigid), "%.3f")

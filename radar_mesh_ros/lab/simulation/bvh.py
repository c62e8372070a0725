"""BVH motion capture, retargeted to SMPL-X's skeleton.

Files are y up and start with a T-pose, as the CMU, Daz and ACCAD conversions do.
"""

import re
from pathlib import Path

import numpy as np

from ...core.arrays import Floats
from ...core.body.rotations import swing, to_matrix, to_rotvec
from ...core.body.skeleton import JOINT, JOINT_NAMES, UPRIGHT, pose_body, relative
from ...core.errors import RecordingError
from .motion import FEET, RATE, Motion, mannequin, sole_depth

_SPINE = {
    "pelvis": ("Hips", "hip"),
    "spine1": ("LowerBack", "abdomen", "Spine"),
    "spine2": ("Spine", "abdomen"),
    "spine3": ("Spine1", "chest"),
    "neck": ("Neck", "neck"),
    "head": ("Head", "head"),
}
_LIMBS = {
    "hip": ("UpLeg", "Thigh"),
    "knee": ("Leg", "Shin"),
    "ankle": ("Foot", "Foot"),
    "foot": ("Foot", "Foot"),  # captured toes are noise: they follow the ankle
    "collar": ("Shoulder", "Collar"),
    "shoulder": ("Arm", "Shldr"),
    "elbow": ("ForeArm", "ForeArm"),
    "wrist": ("Hand", "Hand"),
}
_SOURCE_NAMES = _SPINE | {
    f"{side}_{name}": (side.title() + long, side[0] + short)
    for name, (long, short) in _LIMBS.items()
    for side in ("left", "right")
}
_BONES = [("hip", "knee"), ("knee", "ankle"), ("shoulder", "elbow"), ("elbow", "wrist")]
_WRISTS = [JOINT["left_wrist"], JOINT["right_wrist"]]


def parse_bvh(text: str) -> tuple[dict[str, tuple[Floats, Floats]], float]:
    """Each joint's global rotations (frame, 3, 3) and positions (frame, 3), and the frame time [s]."""
    hierarchy, motion = text.split("MOTION")
    timing, _, rows = motion.split("Time:")[1].strip().partition("\n")
    channels = iter(np.loadtxt(rows.splitlines(), np.float32, ndmin=2).T)
    joints: dict[str, tuple[Floats, Floats]] = {}
    stack: list[tuple[Floats, Floats]] = [(np.eye(3, dtype=np.float32)[None], np.zeros((1, 3), np.float32))]
    pattern = r"(?:ROOT|JOINT)\s+(\S+)\s*\{\s*OFFSET(.*?)CHANNELS\s+\d+([^\n]*)|End Site.*?\}|(\})"
    for name, offset, kinds, closing in re.findall(pattern, hierarchy, re.DOTALL):
        if closing:
            stack.pop()
        elif name:
            above, origin = stack[-1]
            rotmats, shift = above, np.array(offset.split(), np.float32)[None]
            for kind in kinds.split():
                values = np.outer(next(channels), np.eye(3, dtype=np.float32)["XYZ".index(kind[0])])
                if kind.endswith("position"):
                    shift = shift + values
                else:
                    rotmats = rotmats @ to_matrix(np.radians(values))
            joints[name] = rotmats, origin + (above @ shift[..., None])[..., 0]
            stack.append(joints[name])
    return joints, float(timing)


def load_bvh(path: Path) -> Motion:
    """A clip without its T-pose, on the mannequin, with its feet on the floor."""
    try:
        source, frame_time = parse_bvh(path.read_text("utf-8-sig"))
        picked = [source[next(n for n in _SOURCE_NAMES[name] if n in source)] for name in JOINT_NAMES]
    except (OSError, ValueError, IndexError, StopIteration) as error:
        raise RecordingError(
            f"{path} is not a whole BVH file with CMU, Daz or ACCAD joint names ({error!r}). "
            "Move it out of the folder."
        ) from error
    rotmats, positions = (np.stack(part, 1) for part in zip(*picked, strict=True))
    rest = mannequin().rest

    # Zero rotations are no T-pose in these skeletons (CMU's legs are splayed), so rotations are
    # taken from frame 0, after pointing each of our limbs along its limb there.
    align = np.tile(np.eye(3, dtype=np.float32), (len(rest), 1, 1))
    our_legs = their_legs = 0.0
    for side in ("left", "right"):
        for names in _BONES:
            start, end = (JOINT[f"{side}_{name}"] for name in names)
            ours, theirs = rest[end] - rest[start], positions[0, end] - positions[0, start]
            align[start] = swing(ours, theirs)
            if names[0] in ("hip", "knee"):
                our_legs += float(np.linalg.norm(ours))
                their_legs += float(np.linalg.norm(theirs))
        align[JOINT[f"{side}_wrist"]] = align[JOINT[f"{side}_elbow"]]
    rel_rotmats = relative(UPRIGHT @ rotmats[1:] @ rotmats[0].swapaxes(-1, -2) @ align)
    rel_rotmats[:, _WRISTS] = to_matrix(to_rotvec(rel_rotmats[:, _WRISTS]) / 2)  # hands are noisy

    hips = [JOINT["left_hip"], JOINT["right_hip"]]
    joints = pose_body(rel_rotmats, np.broadcast_to(rest, rel_rotmats.shape[:-1]))[1]
    path_of_hips = positions[1:, hips].mean(1) @ UPRIGHT.T * (our_legs / their_legs)
    pelvis = path_of_hips - joints[:, hips].mean(1)
    soles = pelvis[:, 2:] + joints[:, FEET, 2] - sole_depth(rest)[FEET]
    pelvis[:, 2] -= np.percentile(soles.min(1), 10)
    times = np.arange(0, (len(pelvis) - 1) * frame_time + 1e-3, 1 / RATE)
    return Motion(rel_rotmats, pelvis).at(times / (frame_time * RATE))

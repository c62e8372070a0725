"""Other skeletons' joints as SMPL-X's."""

import re
from collections.abc import Mapping

import numpy as np

from ...core.arrays import Floats
from ...core.body.skeleton import JOINT_NAMES, JOINTS, LIMB_JOINTS

_SMPL = {name: [(1.0, [name])] for name in JOINT_NAMES}
_OTHERS = {
    "pelvis": [
        (0.3, ["spine_base"] * 4 + ["spine_mid"]),
        (0.3, ["pelvis"]),
        (0.2, ["left_hip", "right_hip"]),
    ],
    "neck": [(0.3, ["spine_shoulder", "neck"]), (0.3, ["neck"])],
    "head": [(0.3, ["neck", "head"]), (0.2, ["left_ear", "right_ear"])],
} | {
    name: [(1.0 if index in LIMB_JOINTS else 0.2, [name])]
    for index, name in enumerate(JOINT_NAMES)
    if index in LIMB_JOINTS or name.endswith(("hip", "foot"))
}
"""Kinect's and COCO's. For each joint, in order of preference: how alike a label is, and whose mean it is."""
_BONE_STARTS = {
    "shoulder": ("uarm", "upperarm", "arm"),
    "elbow": ("farm", "forearm"),
    "wrist": ("hand",),
    "hip": ("thigh", "upleg", "upperleg"),
    "knee": ("shin", "leg", "lowerleg"),
    "ankle": ("foot",),
    "foot": ("toe", "toebase"),
}
_BONES = {
    side + bone: side + joint
    for side in ("left", "right")
    for joint, bones in _BONE_STARTS.items()
    for bone in bones
} | {"hip": "pelvis", "hips": "pelvis"}
"""Motive's and FBX's skeletons name bones. Each is placed at the joint that it starts from."""
_FOREARMS = ("leftfarm", "leftforearm", "rightfarm", "rightforearm")


def plain(name: str) -> str:
    """The same for `left_hip`, `HipLeft`, `HIP_LEFT` and `L_Hip`."""
    name = re.sub(r"[^a-z0-9]", "", name.lower())
    name = re.sub(r"^[lr](?!eft|ight)", lambda side: "left" if side[0] == "l" else "right", name)
    return re.sub(r"(.+)(left|right)$", r"\2\1", name)


_KNOWN = {
    *_BONES,
    *map(plain, (*JOINT_NAMES, "spine_base", "spine_mid", "spine_shoulder", "left_ear", "right_ear")),
}


def is_known(name: str) -> bool:
    """Whether `as_smplx` has a use for a joint or a bone of this name."""
    return plain(name) in _KNOWN


def as_smplx(named: Mapping[str, Floats]) -> tuple[Floats, Floats]:
    """`Labels.joints` of one person, and `Labels.joint_weights`, from (frame, 3) positions by name.

    Joints without a label are put at the mean of the rest.
    """
    given = {plain(name): positions for name, positions in named.items()}
    if any(name in given for name in _FOREARMS):  # Then a "shoulder" is a collarbone, and a "foot" an ankle.
        given = {_BONES[name]: positions for name, positions in given.items() if name in _BONES}
    scheme = _SMPL if "spine3" in given else _OTHERS
    joints = np.zeros((len(next(iter(given.values()), ())), JOINTS, 3), np.float32)
    weights = np.zeros(JOINTS, np.float32)
    for index, name in enumerate(JOINT_NAMES):
        for weight, sources in reversed(scheme.get(name, [])):
            if all(plain(source) in given for source in sources):
                joints[:, index] = np.mean([given[plain(each)] for each in sources], 0)
                weights[index] = weight
    joints[:, weights == 0] = joints.sum(1, keepdims=True) / max(np.count_nonzero(weights), 1)
    return joints, weights

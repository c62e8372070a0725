"""A body as a few capsules, for collision checking."""

import numpy as np

from ..arrays import Floats
from .person import Person
from .skeleton import JOINT

_TRUNK = [
    # From this joint to that, going on by a share of the way; and the flesh around the axis [m].
    ("pelvis", "neck", 0.0, 0.21),
    ("neck", "head", 0.6, 0.14),
    ("left_hip", "right_hip", 0.0, 0.15),
    ("left_shoulder", "right_shoulder", 0.0, 0.11),
]
_SIDE = [
    ("shoulder", "elbow", 0.0, 0.08),
    ("elbow", "wrist", 0.6, 0.08),
    ("hip", "knee", 0.0, 0.12),
    ("knee", "ankle", 0.0, 0.09),
    ("ankle", "foot", 0.3, 0.08),
]
_LIMBS = _TRUNK + [
    (f"{side}_{start}", f"{side}_{end}", overhang, flesh)
    for side in ("left", "right")
    for start, end, overhang, flesh in _SIDE
]
_STARTS = [JOINT[start] for start, _, _, _ in _LIMBS]
_ENDS = [JOINT[end] for _, end, _, _ in _LIMBS]
_OVERHANGS, _FLESH = np.array([limb[2:] for limb in _LIMBS]).T


def limb_capsules(person: Person) -> Floats:
    """(14, 7) two ends and a radius [m]: each limb's flesh, grown by its ends' larger `joint_radius`."""
    starts, ends = person.joints[_STARTS], person.joints[_ENDS]
    radii = _FLESH + np.maximum(person.joint_radius[_STARTS], person.joint_radius[_ENDS])
    return np.column_stack([starts, ends + (ends - starts) * _OVERHANGS[:, None], radii])

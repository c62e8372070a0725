"""People as transforms: a readable skeleton, and the frames of REP-155."""

from collections.abc import Sequence

import numpy as np
from geometry_msgs.msg import Quaternion, Transform, TransformStamped, Vector3
from sensor_msgs.msg import MultiDOFJointState
from std_msgs.msg import Header

from ..core.arrays import Floats
from ..core.body.person import Person
from ..core.body.rotations import to_quaternion
from ..core.body.skeleton import JOINT, JOINT_NAMES, UPRIGHT, pose_body
from ..core.pose import Mount

_LINKS = {"waist": JOINT["spine1"], "torso": JOINT["neck"], "head": JOINT["head"]} | {
    f"{side[0]}_{name}": JOINT[f"{side}_{name}"]
    for side in ("left", "right")
    for name in ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
}
_HIPS = [JOINT["left_hip"], JOINT["right_hip"]]


def _transforms(positions: Floats, rotmats: Floats) -> list[Transform]:
    return [
        Transform(translation=Vector3(x=x, y=y, z=z), rotation=Quaternion(x=i, y=j, z=k, w=w))
        for x, y, z, i, j, k, w in np.hstack([positions, to_quaternion(rotmats)]).tolist()
    ]


def _orientations(person: Person) -> Floats:
    """(22, 3, 3) in the sensor frame. In a T-pose, each has x forward, y left and z up the body."""
    return pose_body(person.rel_rotmats, person.joints)[0] @ UPRIGHT.T


def skeleton_message(people: Sequence[Person], header: Header) -> MultiDOFJointState:
    """Each joint's pose in the sensor frame, named like `person_1/left_wrist`."""
    return MultiDOFJointState(
        header=header,
        joint_names=[f"person_{person.id}/{name}" for person in people for name in JOINT_NAMES],
        transforms=[
            transform for person in people for transform in _transforms(person.joints, _orientations(person))
        ],
    )


def body_transforms(person: Person, header: Header, label: str) -> list[TransformStamped]:
    """`body_<label>` between the hips, and the other links as its children."""
    rotmats, origin = _orientations(person), person.joints[_HIPS].mean(0)
    joints = list(_LINKS.values())
    (body,) = _transforms(origin[None], rotmats[:1])
    links = _transforms((person.joints[joints] - origin) @ rotmats[0], rotmats[0].T @ rotmats[joints])
    under = Header(stamp=header.stamp, frame_id=f"body_{label}")
    return [
        TransformStamped(header=header, child_frame_id=under.frame_id, transform=body),
        *(
            TransformStamped(header=under, child_frame_id=f"{name}_{label}", transform=link)
            for name, link in zip(_LINKS, links, strict=True)
        ),
    ]


def floor_transform(header: Header, floor_frame: str, mount: Mount) -> TransformStamped:
    """The floor as a child of the sensor frame, which may already have a parent in the robot's tree."""
    (transform,) = _transforms(mount.to_sensor(np.zeros((1, 3), np.float32)), mount.rotation.T[None])
    return TransformStamped(header=header, child_frame_id=floor_frame, transform=transform)

"""People made to order, as a perfect radar would report them."""

from dataclasses import replace
from functools import cache

import numpy as np

from radar_mesh_ros import Person, Posture, State
from radar_mesh_ros.core.body.model import BodyKind, load_body
from radar_mesh_ros.core.body.rotations import to_rotvec, yaw
from radar_mesh_ros.core.body.skeleton import pose_body
from radar_mesh_ros.lab.simulation.scripted import keyframes


@cache
def _scripted(angles):
    motion = keyframes([(0, dict(angles)), (0.1, dict(angles))])
    return motion.rel_rotmats[0], float(motion.pelvis[0, 2])


def figure(
    identity, xy, radius=0.15, heading=0.0, angles=None, velocity=(0, 0), betas=0.0, gender=0.9, **fields
):
    """In the world. `angles` are `keyframes`'s; `fields` are any others of `Person`."""
    rel_rotmats, height = _scripted(tuple((angles or {}).items()))
    rel_rotmats = rel_rotmats.copy()
    rel_rotmats[0] = yaw(heading) @ rel_rotmats[0]
    betas, pelvis = np.broadcast_to(betas, 10).astype("f4"), np.array([*xy, height], "f4")
    rest, rotvecs = load_body().template(gender).rest_joints(betas), to_rotvec(rel_rotmats)
    person = Person(
        id=identity,
        confidence=0.9,
        transl=pelvis - rest[0],
        global_orient=rotvecs[0],
        body_pose=rotvecs[1:].ravel(),
        betas=betas,
        gender=gender,
        joints=pose_body(rel_rotmats, rest)[1] + pelvis,
        velocity=np.array([*velocity, 0], "f4"),
        joint_radius=np.broadcast_to(radius, 22).astype("f4"),
        body_model=BodyKind.OPEN,
        state=State.SEEN,
        body=load_body(),
        posture=Posture.STANDING,
    )
    return replace(person, **fields)


def held(identity, xy, radius=0.3, **fields):
    return figure(identity, xy, radius, state=State.HELD, **fields)


def lying(identity, xy, **fields):
    return figure(identity, xy, angles={"pitch": 90}, posture=Posture.LYING, **fields)


def seen_from(pose, people):
    """From the world to the frame of a sensor at a (4, 4) pose."""
    return [person.transformed(np.linalg.inv(pose)) for person in people]

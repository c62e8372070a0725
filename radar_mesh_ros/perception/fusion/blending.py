"""One body from several radars' estimates of it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.arrays import Floats
from ...core.body.person import Person, Posture
from ...core.body.rotations import blend, to_rotvec
from ...core.body.skeleton import MIRRORED, pose_body
from ...core.body.transfer import fit_betas, fit_pose

_SMALLEST_RADIUS = 1e-3
"""Keeps the weights finite [m]."""
_SHARED_ERROR = 0.5
"""The share of the variance that radars have in common, which no number of them averages away."""
_FORWARD = 2
"""The column of a body's root rotation that is the way it faces."""


def shifted(person: Person, shift: Floats) -> Person:
    """The same person, moved by (3,) [m]."""
    return replace(person, joints=person.joints + shift, transl=person.transl + shift)


def blend_people(people: Sequence[Person], male: bool) -> Person:
    """The mean of estimates in one frame, each joint weighted by its inverse squared `joint_radius`.

    The parameters are fitted to that mean, and the joints are posed from them, so that the mesh fits both.

    Args:
        people: At least one. The result has the id and state of the surest.
        male: Which template the result has.
    """
    people = sorted(people, key=lambda person: float(person.joint_radius.mean()))
    surest = people[0]
    if len(people) == 1 and (surest.gender > 0.5) == male:
        return surest
    joints, radii = map(np.array, zip(*(_sides_matched(person, surest) for person in people), strict=True))
    precisions = np.maximum(radii, _SMALLEST_RADIUS) ** -2
    weights = precisions / precisions.sum(0)
    shares = weights.mean(1)
    mean = np.einsum("pj,pja->ja", weights, joints)
    if surest.body is None:
        body = shifted(surest, (mean - surest.joints).mean(0))
    else:
        body = _fitted(people, shares, mean, male)
    variance = _SHARED_ERROR / precisions.max(0) + (1 - _SHARED_ERROR) / precisions.sum(0)
    scatter = (weights * ((joints - body.joints) ** 2).sum(2)).sum(0)
    return replace(
        body,
        confidence=max(person.confidence for person in people),
        velocity=shares @ np.array([person.velocity for person in people]),
        joint_radius=np.sqrt(variance + scatter),
        posture=_likeliest_posture(people, shares),
    )


def _faces_alike(first: Person, second: Person) -> bool:
    return bool(first.rel_rotmats[0, :, _FORWARD] @ second.rel_rotmats[0, :, _FORWARD] > 0)


def _sides_matched(person: Person, reference: Person) -> tuple[Floats, Floats]:
    """(22, 3) joints and (22,) radii [m], with left and right swapped if the two face opposite ways.

    A radar can take someone's back for their front. The mean of such a pair would have no width.
    """
    order = slice(None) if _faces_alike(person, reference) else MIRRORED
    return person.joints[order], person.joint_radius[order]


def _fitted(people: Sequence[Person], shares: Floats, joints: Floats, male: bool) -> Person:
    """The first of `people`, with their mean shape by (person,) `shares`, posed on (22, 3) `joints` [m]."""
    surest = people[0]
    gender = float(shares @ [person.gender for person in people])
    gender = max(gender, 0.51) if male else min(gender, 0.49)
    template = replace(surest, gender=gender).template
    betas, rel_rotmats, shape_weight, pose_weight = np.zeros_like(surest.betas), surest.rel_rotmats, 0.0, 0.0
    for person, share in zip(people, shares.tolist(), strict=True):
        if person.body is not None:
            own = person.betas
            if person.template is not template:
                own = fit_betas(person.template.rest_joints(own), template)
            shape_weight += share
            betas += (own - betas) * (share / shape_weight)
        if _faces_alike(person, surest):
            pose_weight += share
            rel_rotmats = blend(rel_rotmats, person.rel_rotmats, np.array(share / pose_weight, np.float32))
    rest = template.rest_joints(betas)
    rel_rotmats, pelvis = fit_pose(rel_rotmats, joints, rest)
    rotvecs = to_rotvec(rel_rotmats)
    return replace(
        surest,
        gender=gender,
        betas=betas,
        transl=pelvis - rest[0],
        global_orient=rotvecs[0],
        body_pose=rotvecs[1:].ravel(),
        joints=pose_body(rel_rotmats, rest)[1] + pelvis,
    )


def _likeliest_posture(people: Sequence[Person], shares: Floats) -> Posture:
    """By a weighted vote among the radars that know one."""
    votes = np.bincount([person.posture for person in people], shares)
    votes[Posture.UNKNOWN] = 0
    return Posture(int(votes.argmax()))

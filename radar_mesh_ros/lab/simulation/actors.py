"""Bodies that perform motions, and the truth about them as a sensor would label it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Floats
from ...core.body.model import BodyModel
from ...core.body.rotations import to_rotvec, yaw
from ...core.body.skeleton import BETAS, JOINTS, pose_body
from ...core.body.template import Template
from ...core.pose import Mount
from ...io.recordings.scenes import Labels
from .motion import Motion, mannequin, sole_depth

_MAX_BETA = 2.3
_TOGETHER_SHARE = 0.4
_TOGETHER_GAP = (0.7, 1.4)
"""[m]."""


@dataclass(frozen=True)
class Actor:
    """A body and its pose in each radar frame."""

    template: Template
    betas: Floats
    """(beta,)."""
    male: bool
    motion: Motion
    """In the world."""
    brightness: float = 1.0
    """To an imaging radar, beside other people."""


def cast(
    body: BodyModel,
    motion: Motion,
    rng: np.random.Generator,
    keep_path: bool = False,
    male: bool | None = None,
) -> Actor:
    """A random adult to perform a motion. The path is scaled to their legs, unless `keep_path`."""
    male = bool(rng.integers(2)) if male is None else male
    template = body.template(male)
    betas = rng.normal(0, 1, BETAS).clip(-_MAX_BETA, _MAX_BETA).astype(np.float32)
    scale = sole_depth(template.rest_joints(betas))[0] / sole_depth(mannequin().rest)[0]
    centre = motion.pelvis if keep_path else motion.pelvis[len(motion) // 2]
    centre = centre * np.array([1, 1, 0], np.float32)
    return Actor(template, betas, male, Motion(motion.rel_rotmats, centre + (motion.pelvis - centre) * scale))


def to_floor_frames(xyz: Floats, placements: Floats | None) -> Floats:
    """Move (frame, point, 3) world positions into each frame's floor frame, given `Scene.placements`."""
    if placements is None:
        return xyz
    origins = (placements * (1, 1, 0)).astype(np.float32)
    return (xyz - origins[:, None]) @ yaw(placements[:, 2])


def in_floor_frames(actor: Actor, placements: Floats | None) -> Actor:
    """The actor as seen from each frame's floor frame, given `Scene.placements`."""
    if placements is None:
        return actor
    rel_rotmats = actor.motion.rel_rotmats.copy()
    rel_rotmats[:, 0] = yaw(-placements[:, 2]) @ rel_rotmats[:, 0]
    pelvis = to_floor_frames(actor.motion.pelvis[:, None], placements)[:, 0]
    return replace(actor, motion=Motion(rel_rotmats, pelvis))


def labels_of(actors: Sequence[Actor], mount: Mount, frames: int, placements: Floats | None = None) -> Labels:
    """The actors' joints and parameters in the frame of a sensor, which moves if it has `placements`."""
    joints, rotvecs = np.zeros((2, len(actors), frames, JOINTS, 3), np.float32)
    for index, actor in enumerate(actors):
        motion = in_floor_frames(actor, placements).motion
        rel_rotmats = motion.rel_rotmats.copy()
        rel_rotmats[:, 0] = mount.rotation.T @ rel_rotmats[:, 0]
        rest = np.broadcast_to(actor.template.rest_joints(actor.betas), rel_rotmats.shape[:-1])
        joints[index] = pose_body(rel_rotmats, rest)[1] + mount.to_sensor(motion.pelvis)[:, None]
        rotvecs[index] = to_rotvec(rel_rotmats)
    return Labels(
        joints,
        rotvecs=rotvecs,
        betas=np.array([actor.betas for actor in actors], np.float32).reshape(-1, BETAS),
        gender=np.array([actor.male for actor in actors], np.float32),
    )


def sometimes_together(actors: list[Actor], rng: np.random.Generator) -> list[Actor]:
    """Now and then, with the second carried along beside the first. A companion moves as a ghost would."""
    if len(actors) != 2 or rng.random() > _TOGETHER_SHARE:
        return actors
    leader, companion = actors
    angle, pelvis = rng.uniform(0, 2 * np.pi), companion.motion.pelvis.copy()
    offset = rng.uniform(*_TOGETHER_GAP) * np.array([np.cos(angle), np.sin(angle)])
    pelvis[:, :2] = leader.motion.pelvis[:, :2] + offset
    return [leader, replace(companion, motion=replace(companion.motion, pelvis=pelvis))]

"""A scene's labels in the floor frame, and the surfaces derived from them."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.spatial import ConvexHull

from ...core.arrays import Floats
from ...core.body.model import BodyModel
from ...core.body.rotations import to_matrix, to_rotvec
from ...core.body.skeleton import BETAS, JOINTS, MIRRORED, PARENTS, mirror_pose
from ...core.body.template import Skin, Template
from ...io.recordings.scenes import Scene

FLIP = np.array([1, -1, 1], np.float32)
_PLACEMENT_FLIP = np.array([1, -1, -1], np.float32)


def visible(points: Floats, viewpoint: Floats) -> Floats:
    """The (point, 3) surface points seen from a viewpoint, by hidden point removal (Katz et al. 2007)."""
    rays = (points - viewpoint).astype(float)
    lengths = np.linalg.norm(rays, axis=1, keepdims=True)
    flipped = rays * (2 * 100 * lengths.max() / lengths - 1)
    hull = ConvexHull(np.vstack([flipped, np.zeros(3)])).vertices
    return points[hull[hull < len(points)]]


def along_bones(joints: Floats, count: int) -> Floats:
    """(point, value) from (22, value) joints: `count` evenly spaced points on each bone, with its ends."""
    return np.linspace(joints[list(PARENTS[1:])], joints[1:JOINTS], count).reshape(-1, joints.shape[1])


@cache
def rough_skin(template: Template) -> Skin:
    """A few hundred vertices: enough for labels with a tolerance."""
    return template.skin.coarsened(0.1)


def mirrored(scene: Scene) -> Scene:
    """The scene with left and right swapped."""
    points = scene.points.copy(order="K")
    points[:, 1] *= -1
    labels = scene.labels
    rotvecs = None if labels.rotvecs is None else to_rotvec(mirror_pose(to_matrix(labels.rotvecs)))
    flipped = replace(
        labels,
        joints=labels.joints[:, :, MIRRORED] * FLIP,
        joint_weights=labels.joint_weights[MIRRORED],
        rotvecs=rotvecs,
    )
    mount = replace(scene.mount, roll=-scene.mount.roll)
    placements = None if scene.placements is None else scene.placements * _PLACEMENT_FLIP
    return replace(scene, points=points, labels=flipped, mount=mount, placements=placements)


def shifted(scene: Scene, x: float, y: float) -> Scene:
    """The scene moved along the floor [m]. Junk points, which are not ahead of the antenna, stay."""
    shift = np.array([x, y, 0], np.float32) @ scene.mount.rotation
    points = scene.points.copy(order="K")
    points[points[:, 0] > 0, :3] += shift
    return replace(scene, points=points, labels=replace(scene.labels, joints=scene.labels.joints + shift))


@dataclass(frozen=True)
class Truth:
    """Where labels are skeletons only, `posed` is false and the parameters are placeholders."""

    joints: Floats
    """(person, frame, 22, 3) [m, floor frame]."""
    rel_rotmats: Floats
    """(person, frame, 22, 3, 3) with the root in the floor frame."""
    betas: Floats
    """(person, frame, beta)."""
    gender: Floats
    """(person,)."""
    posed: bool

    @classmethod
    def of(cls, scene: Scene) -> "Truth":
        """From a scene's labels."""
        labels, joints = scene.labels, scene.mount.to_floor(scene.labels.joints)
        if labels.rotvecs is None or labels.betas is None or labels.gender is None:
            unknown = np.zeros((*joints.shape[:2], BETAS), np.float32)
            return cls(joints, to_matrix(np.zeros_like(joints)), unknown, unknown[:, 0, 0], False)
        rel_rotmats = to_matrix(labels.rotvecs)
        rel_rotmats[:, :, 0] = scene.mount.rotation @ rel_rotmats[:, :, 0]
        betas = labels.betas if labels.betas.ndim == 3 else labels.betas[:, None].repeat(len(scene), 1)
        return cls(joints, rel_rotmats, betas, labels.gender, True)

    def reflecting(self, person: int, frame: int, body: BodyModel, antenna: Floats, rough: bool) -> Floats:
        """(point, 3) the surface that faces the antenna, or for a skeleton, points along its bones [m]."""
        joints = self.joints[person, frame]
        if not self.posed:
            return along_bones(joints, 4 if rough else 12)
        template = body.template(self.gender[person])
        skin = rough_skin(template) if rough else template.skin
        return visible(
            template.vertices(self.rel_rotmats[person, frame], self.betas[person, frame], joints[0], skin),
            antenna,
        )

"""A fixed, level radar's real scene as a rolled, distant or moving radar would have given it."""

from dataclasses import replace

import numpy as np

from radar_mesh_ros.core.pose import Mount
from radar_mesh_ros.io.recordings.scenes import Scene

NONE = np.zeros((0, 3))


def restaged(scene, mount, placements=None, reflectors=NONE):
    """With the same points in the world, and fixed reflectors there too, whose Doppler is the base's."""
    rng = np.random.default_rng(0)
    moved = replace(scene, mount=mount, placements=placements)
    poses = [moved.pose(index) for index in range(len(scene))]
    velocities = np.gradient([pose.antenna for pose in poses], scene.stamps, axis=0)
    clouds, joints = [], scene.mount.to_floor(scene.labels.joints)
    for index, (pose, velocity) in enumerate(zip(poses, velocities, strict=True)):
        own = scene.frame_points(index)
        own = own[own[:, 0] > 0]
        xyz = np.vstack([scene.mount.to_floor(own[:, :3]), rng.normal(reflectors, 0.03)])
        values = np.vstack([own[:, 3:], np.outer(rng.uniform(5, 60, len(reflectors)), [1, 0])])
        rays = xyz - pose.antenna
        values[:, 1] -= rays @ velocity / np.linalg.norm(rays, axis=1)
        points = np.column_stack([pose.to_sensor(xyz), values]).astype(np.float32)
        clouds.append(points[points[:, 0] > 0])
        joints[:, index] = pose.to_sensor(joints[:, index])
    labels = replace(scene.labels, joints=joints)
    return replace(Scene.of(scene.stamps, clouds, mount, labels, scene.tags), placements=placements)


def on_its_side(scene):
    return restaged(scene, Mount(scene.mount.height, 0.0, np.pi / 2))


def on_a_base(scene):
    """To and fro at up to 0.5 m/s, swinging at up to 0.4 rad/s, among thirty reflectors."""
    rng, time = np.random.default_rng(1), scene.stamps
    placements = np.column_stack([np.cos(0.5 * time) - 0.8, 0 * time, 0.4 * np.sin(time)])
    reflectors = rng.uniform([0.5, -3, 0], [6, 3, 2.2], (60, 3))
    clear = np.linalg.norm(reflectors[:, :2] - (2, 0), axis=1) > 0.9
    return restaged(scene, scene.mount, placements, reflectors[clear][:30])

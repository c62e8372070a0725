"""Real MARS points of a stranger: before a rolled, distant or moving radar, and in company."""

from itertools import islice, pairwise

import numpy as np
import pytest

from radar_mesh_ros import Pipeline
from radar_mesh_ros.core.body.rotations import yaw
from radar_mesh_ros.core.body.skeleton import LIMB_JOINTS
from radar_mesh_ros.core.pose import Mount, Pose
from radar_mesh_ros.io.recordings.mars import read_subject

SETTLING_FRAMES, FRAMES = 15, 100
SPEED, TURN_RATE, LEG_SECONDS = 0.5, 0.4, 2.0


@pytest.fixture(scope="module")
def takes(mars):
    parts = read_subject(next(mars.rglob("subject1")))
    return list(islice((scene for part, scene in parts if part == "test"), 0, None, 2))


def weaving(mount, stamps):
    """Poses and world velocities of a base that backs away and returns, swinging from side to side."""
    speeds = SPEED * np.where(stamps // LEG_SECONDS % 2, 1, -1)
    yaws = np.cumsum(TURN_RATE * np.where((stamps + 1) // LEG_SECONDS % 2, 1, -1)) * stamps[1]
    velocities = speeds[:, None] * np.column_stack([np.cos(yaws), np.sin(yaws), 0 * yaws])
    places = np.cumsum(velocities, 0) * stamps[1]
    return [
        Pose(mount, x, y, yaw) for (x, y, _), yaw in zip(places.tolist(), yaws.tolist(), strict=True)
    ], velocities


def scored(takes, roll=0.0, distance=0.0, moving=False):
    """Mean limb error [m] less one offset, and the share of frames with exactly one person, in place."""
    rng, errors, right = np.random.default_rng(0), [], []
    for scene in takes:
        pipeline, stamps = Pipeline("ti"), np.arange(min(len(scene), FRAMES)) / 10
        mount = Mount(scene.mount.height, scene.mount.pitch, roll)
        poses, velocities = [Pose(mount, -distance)] * len(stamps), np.zeros((len(stamps), 3))
        fixed = rng.uniform([3, -3, 0.2], [6, 3, 2], (12 * moving, 3))
        if moving:
            poses, velocities = weaving(mount, stamps)
        for index, (pose, velocity) in enumerate(zip(poses, velocities, strict=True)):
            own = scene.frame_points(index)
            own = own[own[:, 0] > 0]
            world = np.vstack([scene.mount.to_floor(own[:, :3]), fixed + rng.normal(0, 0.02, fixed.shape)])
            rays = world - pose.antenna
            doppler = np.r_[own[:, 4], 0 * fixed[:, 0]] - rays @ velocity / np.linalg.norm(rays, axis=1)
            intensities = np.r_[own[:, 3], rng.choice(scene.points[:, 3], len(fixed))]
            points = np.column_stack([pose.to_sensor(world), intensities, doppler])
            people = [each.transformed(pose) for each in pipeline.step(points, stamps[index], pose)]
            if index >= SETTLING_FRAMES:
                truth = scene.mount.to_floor(scene.labels.joints[0, index])
                near = [each for each in people if np.linalg.norm((each.joints - truth)[0, :2]) < 0.75]
                right.append(len(near) == len(people) == 1)
                errors += [(each.joints - truth)[LIMB_JOINTS] for each in near[:1]]
    return np.linalg.norm(errors - np.mean(errors, (0, 1)), axis=2).mean(), np.mean(right)


@pytest.fixture(scope="module")
def level_error(takes):
    return scored(takes)[0]


@pytest.mark.parametrize("roll", [np.pi / 2, np.pi])
def test_a_rolled_radar_is_as_good_as_a_level_one(takes, level_error, roll):
    error, right = scored(takes, roll=roll)
    print(f"rolled: {1000 * error:.0f} mm beside {1000 * level_error:.0f} level, {right:.1%} right")
    assert error < 1.1 * level_error
    assert right >= 0.95


def test_a_person_is_found_at_8_m(takes):
    error, right = scored(takes, distance=6)
    print(f"8 m: {1000 * error:.0f} mm, {right:.1%} right")
    assert right >= 0.95


def test_a_moving_base_among_fixed_reflectors(takes, level_error):
    error, right = scored(takes, moving=True)
    print(f"moving: {1000 * error:.0f} mm beside {1000 * level_error:.0f} at rest, {right:.1%} right")
    assert error < 1.35 * level_error
    assert right >= 0.95


@pytest.mark.parametrize(("turn", "further"), [(0.55, 0), (0.3, 0.8), (-0.5, 1.5)])
def test_two_real_people_laid_over_each_other_are_both_found(takes, turn, further):
    right = []
    for first, second in pairwise(takes):
        pipeline = Pipeline("ti", first.mount.height)
        for index in range(60):
            other = second.frame_points(index)
            other = other[other[:, 0] > 0]
            other[:, :3] = (other[:, :3] + np.float32([further, 0, 0])) @ yaw(turn).T
            people = pipeline.step(np.vstack([first.frame_points(index), other]), index / 10)
            right += [len(people) == 2] * (index >= SETTLING_FRAMES)
    print(f"two people: {np.mean(right):.1%} right")
    assert np.mean(right) >= 0.9

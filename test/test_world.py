"""Poses, ignored regions, glare and restarts, through both stages."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import affine_transform
from scipy.spatial.transform import Rotation

from radar_mesh_ros import Pipeline, State
from radar_mesh_ros.core.errors import FrameError, SettingError
from radar_mesh_ros.core.pose import Mount, Pose
from radar_mesh_ros.perception.cloud import clean
from radar_mesh_ros.perception.design import Design
from radar_mesh_ros.perception.detection import Detection, Sweep
from radar_mesh_ros.perception.extractor import Extractor
from radar_mesh_ros.perception.ignoring import BLUR, IgnoredRegions
from radar_mesh_ros.perception.model import Model
from radar_mesh_ros.perception.odometry import Odometer, as_if_at_rest
from radar_mesh_ros.perception.recoverer import Recoverer
from radar_mesh_ros.perception.views import FadingSlices
from radar_mesh_ros.perception.warping import Warp

EMPTY = np.zeros((0, 4), np.float32)
MOUNT = Mount(1.5)


def transform(x, y, yaw, roll=0.0):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("xyz", [roll, 0, yaw]).as_matrix()
    matrix[:3, 3] = x, y, MOUNT.height
    return matrix


def seen_from(pose, points):
    """The built-in scene's points, to a sensor with another (4, 4) pose in that scene's floor frame."""
    return np.column_stack([(MOUNT.to_floor(points[:, :3]) - pose[:3, 3]) @ pose[:3, :3], points[:, 3]])


def test_a_constant_pose_anywhere_in_the_world_gives_what_the_mounting_gives(pipeline, frames):
    posed, pose = Pipeline("vayyar"), transform(120, -45, 2.5)
    for frame in frames[:30]:
        ours, theirs = posed.step(frame.points, frame.stamp, pose), pipeline.step(frame.points, frame.stamp)
    np.testing.assert_allclose(ours[0].joints, theirs[0].joints, atol=2e-3)


def test_a_rolled_sensor_sees_the_same_person(pipeline, frames):
    rolled, pose = Pipeline("vayyar", 1.5, 0, math.pi / 2), transform(0, 0, 0, math.pi / 2)
    for frame in frames[:30]:
        ours = rolled.step(seen_from(pose, frame.points), frame.stamp)
        theirs = pipeline.step(frame.points, frame.stamp)
    np.testing.assert_allclose(ours[0].transformed(pose).joints, MOUNT.to_floor(theirs[0].joints), atol=2e-3)


def test_from_a_moving_base_joints_and_velocity_are_the_persons_own(scene, frames):
    pipeline, errors, velocities = Pipeline("vayyar"), [], []
    for index, frame in enumerate(frames[:56]):
        pose = transform(-1.5 + 0.4 * frame.stamp, 0, 0.3 * math.sin(1.3 * frame.stamp))
        people = pipeline.step(seen_from(pose, frame.points), frame.stamp, pose)
        if index >= 38:  # They wave on the spot.
            (person,) = (each.transformed(pose) for each in people)
            errors.append(
                np.linalg.norm(person.joints - MOUNT.to_floor(scene.labels.joints[0, index]), axis=1)
            )
            velocities.append(person.velocity)
    assert np.mean(errors) < 0.13
    assert np.linalg.norm(np.mean(velocities, 0)) < 0.15


def test_a_held_person_stays_put_while_the_radar_drives_past_and_turns_away(frames):
    pipeline, places = Pipeline("vayyar"), []
    for frame in frames[:60]:
        pipeline.step(frame.points, frame.stamp, transform(0, 0, 0))
    for tick in range(1, 100):
        pose = transform(0.05 * tick, 0.02 * tick, 0.03 * tick)
        (person,) = pipeline.step(EMPTY, frames[59].stamp + tick / 12, pose)
        places.append(person.transformed(pose).joints)
    assert person.state == State.HELD
    np.testing.assert_allclose(places[-1], places[20], atol=1e-3)
    assert np.linalg.norm(places[-1][0] - places[0][0]) < 0.2


def test_a_robot_that_relocalises_does_not_see_double(frames):
    pipeline = Pipeline("vayyar")
    for index, frame in enumerate(frames[:70]):
        people = pipeline.step(
            frame.points, frame.stamp, transform(*((3, -2, 1) if index > 45 else (0, 0, 0)))
        )
    assert [(person.id, person.state) for person in people] == [(1, State.SEEN)]


@pytest.mark.parametrize("rate", [8, 30])
def test_the_sensors_velocity_is_steady_under_jitter_and_a_jump(rate):
    rng, odometer, velocities = np.random.default_rng(0), Odometer(), []
    for tick in range(6 * rate):
        x, y = np.array([1.2, -0.5]) * tick / rate + rng.normal(0, 0.005, 2) + (tick > 3 * rate) * 0.8
        velocities.append(odometer.velocity(Pose(MOUNT, x, y), 1 / rate))
        assert (odometer.jump > 0) == (tick == 3 * rate + 1)
    assert np.abs(np.array(velocities[rate:]) - (1.2, -0.5, 0)).max() < 0.1


def test_a_sensor_that_only_jitters_is_at_rest():
    rng, odometer = np.random.default_rng(0), Odometer()
    speeds = [odometer.velocity(Pose(MOUNT, *rng.normal(0, 0.001, 3)), 0.1).any() for _ in range(100)]
    assert not any(speeds)


def test_the_sensors_own_motion_is_taken_out_of_doppler_and_walls_are_dropped():
    places, velocities = (
        np.array([[4, 3, 1], [2, 5, 0.5], [3, 4, 1]]),
        np.array([[0, 0, 0]] * 2 + [[1, 0.5, 0]]),
    )
    own = np.array([0.8, 0.3, 0], np.float32)
    pose = Pose(Mount(1, 0.2, 0.5), 1, 2, 0.7)

    def range_rates(sensor_velocity):
        later = places + 1e-4 * (velocities - sensor_velocity)
        return (
            np.linalg.norm(later - pose.antenna, axis=1) - np.linalg.norm(places - pose.antenna, axis=1)
        ) * 1e4

    points = np.column_stack([pose.to_sensor(places), np.ones(3), range_rates(own)]).astype(np.float32)
    (walker,) = as_if_at_rest(Sweep(points, pose, 0.1, own))
    assert walker[4] == pytest.approx(range_rates(0)[2], abs=1e-3)


def test_the_fading_images_follow_the_world():
    design, post = Design("default", "tensor"), np.array([[4, 0.5, 1]], np.float32)
    views, pose = FadingSlices(design, MOUNT), Pose(MOUNT)
    views(clean(np.float32([[*pose.to_sensor(post)[0], 1]]), MOUNT, design), 0.1)
    for tick in range(1, 11):
        before, pose = pose, Pose(MOUNT, 0.07 * tick, 0.01 * tick, 0.03 * tick)
        views.move(before, pose)
    remembered = views(clean(EMPTY, MOUNT, design), 0.1)["slices"][0].sum(0)
    pixel = np.array(np.unravel_index(remembered.argmax(), remembered.shape))
    np.testing.assert_allclose(pixel * 0.1 + (0.525, -2.975), pose.to_sensor(post)[0, :2], atol=0.1)


@given(st.integers(0, 2**32 - 1), st.floats(-4, 4), st.floats(-15, 15), st.floats(-15, 15))
def test_a_warp_is_scipys_bilinear_one(seed, turn, down, across):
    rng = np.random.default_rng(seed)
    images = (rng.uniform(0.1, 1, (3, 9, 12)) * (rng.random((3, 9, 12)) < rng.random() ** 2)).astype("f4")
    sources = np.float32([[np.cos(turn), -np.sin(turn), down], [np.sin(turn), np.cos(turn), across]])
    expected = [affine_transform(image, sources, order=1, mode="grid-constant") for image in images]
    Warp(images)(sources)
    np.testing.assert_allclose(images, expected, atol=1e-5)


@given(st.integers(0, 2**32 - 1))
def test_capsules_take_out_what_is_within_their_blur_and_nothing_far_off(seed):
    rng = np.random.default_rng(seed)
    points = rng.uniform([1, -2, -1], [5, 2, 1], (60, 3)).astype(np.float32)
    ends = rng.uniform([1, -2, -1], [5, 2, 1], (3, 2, 3))
    ends[0, 1] = ends[0, 0]  # a ball
    radii = rng.uniform(0, 0.3, 3)
    axes = np.linspace(ends[:, 0], ends[:, 1], 200)
    gaps = (np.linalg.norm(points[:, None, None] - axes, axis=3).min(1) - radii).min(1)
    regions, pose = IgnoredRegions(np.column_stack([ends.reshape(3, 6), radii])), Pose(MOUNT, 1, 2, 3)
    clear = np.isin(range(len(points)), regions.without(np.column_stack([points, range(len(points))]))[:, 3])
    for point, is_clear in zip(points[:20], clear, strict=False):
        crowded = Sweep(np.tile([*point, 1], (50, 1)), pose, 0.1, np.zeros(3))
        judged = regions.discounted(Detection(pose.to_world(point), 0.99, True), crowded)
        assert (judged.probability > 0.9) == is_clear
    assert not clear[gaps < BLUR - 0.01].any()
    assert clear[gaps > 0.72].all()


@pytest.mark.parametrize(
    ("ignore", "expected"),
    [
        ([[1, 2, 3]], r"\(N, 7\)"),
        ([[0] * 6 + [-1]], "negative"),
        ([[np.nan] * 7], "finite"),
        ("arm", "numbers"),
    ],
)
def test_bad_capsules_are_explained(pipeline, ignore, expected):
    with pytest.raises(FrameError, match=expected):
        pipeline.step(EMPTY, 0, ignore=ignore)


@pytest.mark.parametrize("exits", [[1, 2], [(1, 2, 0)], [(1, 2, np.nan)], "door", [(1, 2, 3, 4)]])
def test_bad_exits_are_explained(exits):
    with pytest.raises(SettingError, match="positive radius"):
        Pipeline("vayyar", 1.5, exits=exits)


def test_a_declared_exit_reaches_the_tracker(scene, frames):
    x, y, _ = scene.labels.joints[0, 147, 0]
    pipeline = Pipeline("vayyar", 1.5, exits=[(x, y, 0.5)])
    assert [pipeline.step(frame.points, frame.stamp) for frame in frames[120:148]][-1]
    assert [pipeline.step(EMPTY, frames[147].stamp + tick / 12) for tick in range(1, 24)][-1] == []


@pytest.mark.parametrize("width", [0, 3], ids=["one voxel", "a blur"])
def test_a_person_is_found_beside_glare(pipeline, scene, frames, width):
    steps = np.indices([2 * width + 1] * 3).reshape(3, -1).T - width
    glare = np.column_stack([(2, -1.5, 0) + steps * (0.05, 0.05, 0.1), 25 * np.exp(-(steps**2).sum(1) / 4)])
    for frame in frames[:20]:
        peak = frame.points[:, 3].max()
        people = pipeline.step(np.vstack([frame.points, glare * (1, 1, 1, peak)]), frame.stamp)
    (person,) = people
    assert np.linalg.norm(person.joints - scene.labels.joints[0, 19], axis=1).mean() < 0.15


@pytest.mark.parametrize("faded", [False, True])
@pytest.mark.parametrize("restarted", ["stage 1", "stage 2", "both"])
def test_people_outlast_a_restart(frames, restarted, faded):
    model, pose = Model("vayyar"), Pose(MOUNT, 4, 5, 1)
    extractor, recoverer = Extractor(model), Recoverer(model)
    for index in range(40, 90 if faded else 60):
        reflections = extractor.step(frames[index].points if index < 60 else EMPTY, index / 12, pose)
        (before,) = recoverer.step(reflections, pose)
    if restarted != "stage 2":
        extractor = Extractor(model)
        extractor.restore(reflections, pose)
    if restarted != "stage 1":
        recoverer = Recoverer(model)
        recoverer.restore([before.transformed(pose)], Pose(Mount(0)))
    for tick in range(36):
        (after,) = recoverer.step(extractor.step(EMPTY, 20 + tick / 12, pose), pose)
    assert (after.id, after.state, after.posture) == (before.id, State.HELD, before.posture)
    assert np.abs(after.joints - before.joints).max() < (1e-4 if faded else 0.8)
    assert (after.joint_radius >= before.joint_radius).all()
    for frame in frames[60:75]:
        (back,) = recoverer.step(extractor.step(frame.points, 18 + frame.stamp, pose), pose)
    assert (back.id, back.state) == (before.id, State.SEEN)


@pytest.mark.parametrize(("speed", "expected"), [(0.0, []), (0.6, [1])])
def test_the_second_pose_tells_whether_the_first_frame_was_taken_on_the_move(speed, expected):
    odometer, began = Odometer(), []
    for index in range(8):
        odometer.velocity(Pose(Mount(1.0), x=speed * index / 10), 0.1)
        began += [index] * odometer.began_moving
    assert began == expected

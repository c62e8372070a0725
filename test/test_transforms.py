"""The TF buffer, regions and mountings, without ROS."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation, Slerp
from transforms import matrix, tf_message

from radar_mesh_ros.core.errors import FrameError, SettingError
from radar_mesh_ros.core.pose import Mount, Pose
from radar_mesh_ros.io.messages.mount import mount_pose, read_mount
from radar_mesh_ros.io.regions import chain_capsules, outside_boxes, parse_boxes, parse_chains
from radar_mesh_ros.io.transforms import TransformBuffer, TransformError, TransformPendingError

SECOND = 10**9


@given(st.integers(0, 10**6), st.floats(0, 1))
def test_any_two_frames_of_a_moving_tree(seed, share):
    rng, buffer, in_root = np.random.default_rng(seed), TransformBuffer(), [np.eye(4)]
    for child in range(1, 7):
        parent, static = rng.integers(child), rng.random() < 0.4
        start, end = (matrix(rng.normal(0, 2, 3), rng.uniform(-3, 3, 3)) for _ in range(2))
        link = start.copy()
        if static:
            buffer.add(tf_message(f"f{parent}", f"f{child}", start), static=True)
        else:
            for transform, stamp in ((end, 5.5), (start, 5.0)):
                buffer.add(tf_message(f"/f{parent}", f"f{child}", transform, stamp))
            turns = Rotation.from_matrix([start[:3, :3], end[:3, :3]])
            link[:3, :3] = Slerp([0, 1], turns)(share).as_matrix()
            link[:3, 3] += share * (end - start)[:3, 3]
        in_root.append(in_root[parent] @ link)
    target, source = rng.integers(7, size=2)
    found = buffer.lookup(f"f{target}", f"f{source}", round((5 + share / 2) * SECOND))
    np.testing.assert_allclose(found, np.linalg.inv(in_root[target]) @ in_root[source], atol=1e-6)


@pytest.fixture
def driving():
    """At 1 m/s from second 100 to 101, with a radar 0.5 m up."""
    buffer = TransformBuffer()
    buffer.add(tf_message("base", "radar", matrix((0, 0, 0.5), (0.1, 0.2, 0))), static=True)
    for tick in range(11):
        buffer.add(tf_message("odom", "base", matrix((tick / 10, 0, 0)), 100 + tick / 10))
    return buffer


def test_a_pose_stands_on_the_floor_that_is_named(driving):
    pose = driving.pose("odom", "radar", 100_250_000_000, floor_height=-0.3)
    assert (pose.x, pose.mount.height, pose.mount.pitch, pose.mount.roll) == pytest.approx(
        (0.25, 0.8, 0.2, 0.1)
    )
    with pytest.raises(FrameError, match="floor_height"):
        driving.pose("odom", "radar", 100 * SECOND, floor_height=1)


@pytest.mark.parametrize(
    ("target", "stamp", "expected"),
    [
        ("odom", 101.01, "odom to base is stale"),
        ("odom", 99, "1.00 s too late"),
        ("map", 100, "end at odom and map"),
    ],
)
def test_what_tf_does_not_say_is_not_guessed(driving, target, stamp, expected):
    with pytest.raises(TransformPendingError, match=expected):
        driving.lookup(target, "radar", round(stamp * SECOND))


def test_a_stale_link_matters_only_on_the_path_and_beyond_the_age_allowed(driving):
    assert driving.lookup("base", "radar", 900 * SECOND)[2, 3] == 0.5
    assert driving.lookup("odom", "base", 101_200_000_000, max_age=0.25)[0, 3] == 1
    with pytest.raises(TransformPendingError):
        driving.lookup("odom", "base", 101_300_000_000, max_age=0.25)


def test_a_gap_is_bridged_only_if_nothing_moved(driving):
    driving.add(tf_message("odom", "base", matrix((1, 0, 0)), 104))
    driving.add(tf_message("odom", "base", matrix((2, 0, 0)), 107))
    assert driving.lookup("odom", "base", 102 * SECOND)[0, 3] == 1
    with pytest.raises(TransformError, match=r"gap of 3\.0 s"):
        driving.lookup("odom", "base", 105 * SECOND)


def test_a_bag_that_loops_leaves_nothing_of_its_last_round(driving):
    driving.add(tf_message("odom", "base", matrix((7, 0, 0)), 90))
    assert driving.lookup("odom", "base", 90 * SECOND)[0, 3] == 7
    with pytest.raises(TransformPendingError):
        driving.lookup("odom", "base", 100 * SECOND)


def test_old_transforms_and_abandoned_frames_are_forgotten(driving):
    for tick in range(300):
        for child in ("base", f"body_{tick}"):
            driving.add(tf_message("odom", child, np.eye(4), 101.1 + tick / 10))
    assert driving.lookup("body_299", "radar", 131 * SECOND, max_age=1)[2, 3] == 0.5
    for frame, expected in (("base", "too late"), ("body_0", "does not connect")):
        with pytest.raises(TransformError, match=expected):
            driving.lookup("odom", frame, 101_100_000_000)


@pytest.mark.parametrize(("part", "name", "value"), [("rotation", "w", 0.0), ("translation", "x", math.nan)])
def test_a_malformed_transform_is_named(driving, part, name, value):
    message = tf_message("base", "radar", np.eye(4))
    setattr(getattr(message.transforms[0].transform, part), name, value)
    driving.add(message, static=True)
    with pytest.raises(TransformError, match="base to radar is not finite"):
        driving.lookup("odom", "radar", 100 * SECOND)


def test_a_loop_is_named(driving):
    driving.add(tf_message("radar", "odom", np.eye(4)), static=True)
    with pytest.raises(TransformError, match="loop"):
        driving.lookup("odom", "radar", 100 * SECOND)


@given(
    st.floats(0, 4), st.floats(-1.56, 1.56) | st.sampled_from([math.pi / 2, 1.571]), st.floats(-3.14, 3.14)
)
def test_a_mounting_comes_through_its_message(height, pitch, roll):
    position, orientation = mount_pose(Mount(height, pitch, roll))
    truth = matrix(rpy=(roll, pitch, 0))[:3, :3]
    np.testing.assert_allclose(Rotation.from_quat([*orientation.values()]).as_matrix(), truth, atol=1e-5)
    pose = SimpleNamespace(position=SimpleNamespace(**position), orientation=SimpleNamespace(**orientation))
    mount = read_mount(SimpleNamespace(pose=pose))
    assert mount.height == height
    np.testing.assert_allclose(mount.rotation, truth, atol=1e-3)


def test_chains_become_capsules():
    origins = {"a": (0, 0, 0), "b": (0, 0, 1), "c": (1, 0, 1), "fan": (3, 3, 3)}
    chains = parse_chains(["a:0.5 b c:0.75", "fan:0.25", "a:0.5, b:0.25", ""], "chains")
    assert chain_capsules(chains, lambda frame: matrix(origins[frame])).tolist() == [
        [0, 0, 0, 0, 0, 1, 0.5],
        [0, 0, 1, 1, 0, 1, 0.5],
        [1, 0, 1, 1, 0, 1, 0.75],
        [3, 3, 3, 3, 3, 3, 0.25],
        [0, 0, 0, 0, 0, 1, 0.5],
    ]


@pytest.mark.parametrize("text", ["a b", "a:150", "a:-1", "a:nan", ":0.1", "a:0,1", "a:0.1 b 0.2", "a:10cm"])
def test_a_malformed_chain_is_refused(text):
    with pytest.raises(SettingError, match="chains has"):
        parse_chains([text], "chains")


def test_a_box_is_any_two_opposite_corners():
    assert parse_boxes([1, 5, 0, 2, 4, 3]).tolist() == [[[1, 4, 0], [2, 5, 3]]]
    with pytest.raises(SettingError, match="6 for each"):
        parse_boxes([1, 2, 3])


def test_a_box_hides_what_is_in_it_and_its_blur_wherever_the_radar_is():
    placed = matrix((1, -2, 2), (0.1, 0.4, 1.2))
    world = np.array([[2, 1, 1], [2.6, 1, 1], [2, 0.4, 0.1], [3.1, 1, 1], [2, 1, 2.7], [-2, 0, 1]])
    points = np.column_stack([(world - placed[:3, 3]) @ placed[:3, :3], np.arange(6)]).astype("f4")
    boxes = parse_boxes([1.5, 0.5, 0, 2.5, 1.5, 2, -3, -1, 0, -1, 1, 2])
    assert outside_boxes(points, Pose.of(placed), boxes)[:, 3].tolist() == [3, 4]

"""Poses against SciPy's rotations."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from radar_mesh_ros import RadarMeshError
from radar_mesh_ros.core.pose import Mount, Pose

ANGLES = st.floats(-np.pi, np.pi)
PITCHES = st.floats(-np.pi / 2, np.pi / 2) | st.sampled_from([np.pi / 2, -np.pi / 2, np.pi / 2 - 1e-3])


def matrix(yaw=0.0, pitch=0.0, roll=0.0, place=(3.0, -2.0, 1.5)):
    result = np.eye(4)
    result[:3, :3], result[:3, 3] = Rotation.from_euler("ZYX", [yaw, pitch, roll]).as_matrix(), place
    return result


@given(ANGLES, PITCHES, ANGLES)
def test_a_pose_is_rep_103s_and_survives_being_taken_apart(yaw, pitch, roll):
    true = matrix(yaw, pitch, roll)
    assert np.allclose(Pose(Mount(1.5, pitch, roll), 3, -2, yaw).matrix, true, atol=1e-6)
    pose = Pose.of(true)
    assert np.allclose(np.asarray(pose), true, atol=3e-3)
    assert np.allclose(pose.to_world(np.ones(3)), (true @ np.ones(4))[:3], atol=5e-3)


@given(ANGLES, PITCHES, ANGLES)
def test_a_pose_typed_to_three_decimals_is_rigid(yaw, pitch, roll):
    assert Pose.of(matrix(yaw, pitch, roll).round(3)).mount.height == 1.5


@pytest.mark.parametrize(
    ("pose", "cause"),
    [
        (matrix(0.3) @ np.diag([1.1, 1.1, 1.1, 1]), "not rigid"),
        (matrix(0.3) @ np.diag([1, -1, 1, 1]), "not rigid"),
        (matrix(0.3) + 0.05 * np.eye(4, k=1), "not rigid"),
        (matrix(place=(np.nan, 0, 1)), "not finite"),
        (matrix(place=(500_000, 0, 1)), "from the origin"),
        (np.linalg.inv(matrix()), "not its inverse"),
        (matrix().T, "last column"),
        (np.eye(3), "shape"),
        ("up", "array of numbers"),
    ],
)
def test_a_bad_pose_names_its_fault(pose, cause):
    with pytest.raises(RadarMeshError, match=cause):
        Pose.of(pose)

"""The launch file under launch_pytest. The package must be built with colcon, and sourced."""

import os
import time
from pathlib import Path

import pytest

launch_pytest = pytest.importorskip(
    "launch_pytest", reason="launch_pytest comes only with a full ROS 2 install"
)

import numpy as np
import rclpy
from ament_index_python.packages import get_package_share_directory, get_packages_with_prefixes
from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_pytest.actions import ReadyToTest
from sensor_msgs.msg import PointCloud2
from sensor_msgs_py import point_cloud2

pytestmark = pytest.mark.skipif(
    "radar_mesh_ros" not in get_packages_with_prefixes(), reason="run `colcon build` and source it first"
)
NAMESPACE = f"launched_{os.getpid()}"


@launch_pytest.fixture
def description(tmp_path):
    share = Path(get_package_share_directory("radar_mesh_ros"))
    parameters = tmp_path / "parameters.yaml"
    parameters.write_text(
        (share / "config" / "pipeline.yaml").read_text().replace('frame_id: ""', "frame_id: overridden")
    )
    arguments = {
        "namespace": NAMESPACE,
        "rviz": "false",
        "params_file": str(parameters),
        "frame_id": "2026",
        "mount_pitch": "0",
    }
    source = PythonLaunchDescriptionSource(str(share / "launch" / "pipeline.launch.py"))
    return LaunchDescription(
        [IncludeLaunchDescription(source, launch_arguments=arguments.items()), ReadyToTest()]
    )


@pytest.mark.launch(fixture=description)
def test_the_launch_file_publishes_the_person():
    context, messages = rclpy.Context(), []
    context.init(args=[])
    node, executor = (
        rclpy.create_node("listener", context=context),
        rclpy.executors.SingleThreadedExecutor(context=context),
    )
    node.create_subscription(
        PointCloud2, f"/{NAMESPACE}/human_mesh", lambda message: messages.append(message), 10
    )
    executor.add_node(node)
    deadline = time.monotonic() + 60
    while sum(message.width for message in messages) < 12 and time.monotonic() < deadline:
        executor.spin_once(0.1)
    node.destroy_node()
    context.shutdown()
    (person,) = point_cloud2.read_points(messages[-1])
    assert (messages[-1].header.frame_id, person["id"]) == ("2026", 1)
    joints = np.array([person[f"joints_{index}"] for index in range(66)]).reshape(22, 3)
    np.testing.assert_array_equal(joints[0], [person[axis] for axis in "xyz"])
    assert 2 < person["x"] < 4.5
    assert joints[:, 2].min() == pytest.approx(-1.5, abs=0.15)

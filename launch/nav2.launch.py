"""Nav2's navigation nodes, with every velocity command led through `speed_limiter`.

Humble's Nav2 starts no collision monitor, and that monitor ignores a silent source. The limiter stops the
robot on every release. Other arguments go to nav2_bringup's navigation_launch.py.
"""

from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription, OpaqueFunction
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import SetRemap

from radar_mesh_ros.ros.launch_actions import our_node, shipped
from radar_mesh_ros.ros.launching import clock_parameter, parameter_files
from radar_mesh_ros.ros.nav2 import limiter_remappings


def _actions(context: LaunchContext) -> list[Any]:
    given = context.launch_configurations
    (file,) = parameter_files(given["params_file"])
    navigation = Path(get_package_share_directory("nav2_bringup"), "launch", "navigation_launch.py")
    rules = limiter_remappings(has_monitor="nav2_collision_monitor" in navigation.read_text())
    arguments = {"params_file": str(file), "use_composition": "False"}
    nav2 = IncludeLaunchDescription(
        PythonLaunchDescriptionSource(str(navigation)), launch_arguments=arguments.items()
    )
    return [
        GroupAction([*(SetRemap(*rule) for rule in rules), nav2]),
        our_node("speed_limiter", [shipped("config", "nav2.yaml"), file, clock_parameter(given)]),
    ]


def generate_launch_description() -> LaunchDescription:
    """Use it in place of navigation_launch.py."""
    description = "Your Nav2 parameters, with config/nav2.yaml merged in."
    return LaunchDescription(
        [DeclareLaunchArgument("params_file", description=description), OpaqueFunction(function=_actions)]
    )

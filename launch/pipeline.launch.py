"""The three nodes, and RViz. With no arguments it plays the built-in simulated scene."""

import os
from pathlib import Path

from ament_index_python.packages import get_package_share_directory, get_packages_with_prefixes
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.events.process import ProcessExited
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from radar_mesh_ros.io.messages.mount import FLOOR_FRAME
from radar_mesh_ros.ros.launching import ARGUMENTS, node_parameters, parameter_files, parse_switch

PACKAGE = "radar_mesh_ros"


def _end_if_refused(event: ProcessExited, _: LaunchContext) -> list[Shutdown]:
    """A node that refuses its settings ends the launch. If one is killed, the others report its silence."""
    return [Shutdown(reason=f"{event.process_name} could not start")] if event.returncode == 1 else []


def _actions(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    namespace = given["namespace"].strip("/")
    files = parameter_files(given["params_file"])
    actions = [
        Node(
            package=PACKAGE,
            executable=name,
            name=name,
            namespace=namespace,
            # Typed, or launch would read a frame named `1` or a bag named `2026-01-02` as YAML.
            parameters=[
                *files,
                {key: ParameterValue(value, value_type=type(value)) for key, value in values.items()},
            ],
            output="screen",
            on_exit=_end_if_refused,
        )
        for name, values in node_parameters(given).items()
    ]
    has_display = any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY"))
    can_show = has_display and "rviz2" in get_packages_with_prefixes()
    if not (can_show if given["rviz"] == "auto" else parse_switch("rviz", given["rviz"])):
        return actions
    view = Path(get_package_share_directory(PACKAGE), "config", "pipeline.rviz")
    fixed_frame = given["world_frame"] or f"{namespace}/{FLOOR_FRAME}".lstrip("/")
    clock = {"use_sim_time": parse_switch("use_sim_time", given["use_sim_time"] or "false")}
    return [
        *actions,
        Node(
            package="rviz2",
            executable="rviz2",
            namespace=namespace,
            arguments=["-d", str(view), "-f", fixed_frame],
            parameters=[clock],
        ),
    ]


def generate_launch_description() -> LaunchDescription:
    """An argument left empty takes its value from `params_file`, or else the node's default."""
    declared = [
        DeclareLaunchArgument(name, default_value="auto" if name == "rviz" else "", description=text)
        for name, text in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=_actions)])

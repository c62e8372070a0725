"""The three nodes, and RViz. With no arguments it plays the built-in simulated scene."""

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from radar_mesh_ros.io.messages.mount import FLOOR_FRAME
from radar_mesh_ros.ros.launch_actions import our_node, rviz_nodes
from radar_mesh_ros.ros.launching import ARGUMENTS, node_parameters, parameter_files


def _actions(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    namespace = given["namespace"].strip("/")
    files = parameter_files(given["params_file"])
    nodes = []
    for name, values in node_parameters(given).items():
        # Typed, or launch would read a frame named `1` or a bag named `2026-01-02` as YAML.
        typed = {key: ParameterValue(value, value_type=type(value)) for key, value in values.items()}
        nodes.append(our_node(name, [*files, typed], namespace))
    fixed_frame = given["world_frame"] or f"{namespace}/{FLOOR_FRAME}".lstrip("/")
    return [*nodes, *rviz_nodes(given, "pipeline.rviz", fixed_frame, namespace)]


def generate_launch_description() -> LaunchDescription:
    """An argument left empty takes its value from `params_file`, or else the node's default."""
    declared = [
        DeclareLaunchArgument(name, default_value="auto" if name == "rviz" else "", description=text)
        for name, text in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=_actions)])

"""The radars `front` and `back`, their fusion, and RViz. Any argument of pipeline.launch.py goes to both."""

from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription, OpaqueFunction
from launch.launch_description_sources import PythonLaunchDescriptionSource

from radar_mesh_ros.ros.launch_actions import our_node, rviz_nodes, shipped
from radar_mesh_ros.ros.launching import ARGUMENTS, clock_parameter, parameter_files

RADARS = ("front", "back")


def _pipeline(radar: str) -> GroupAction:
    source = PythonLaunchDescriptionSource(str(shipped("launch", "pipeline.launch.py")))
    arguments = {"namespace": radar, "frame_id": f"{radar}/radar", "rviz": "false"}
    return GroupAction([IncludeLaunchDescription(source, launch_arguments=arguments.items())])


def _actions(context: LaunchContext) -> list[Any]:
    given = context.launch_configurations
    (file,) = parameter_files(given["params_file"])
    shared = {name: given[name] for name in ("world_frame", "floor_height", "body_model") if given.get(name)}
    return [
        *map(_pipeline, RADARS),
        our_node("people_fusion", [{"radars": ";".join(RADARS)}, file, shared | clock_parameter(given)]),
        *rviz_nodes(given, "two_radars.rviz", given["world_frame"]),
    ]


def generate_launch_description() -> LaunchDescription:
    """The parameter file says where each radar is, and where its frames come from."""
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                "params_file",
                default_value=str(shipped("config", "two_radars.yaml")),
                description="Your copy of config/two_radars.yaml.",
            ),
            DeclareLaunchArgument("world_frame", default_value="map", description="The room's TF frame."),
            DeclareLaunchArgument("rviz", default_value="auto", description=ARGUMENTS["rviz"]),
            OpaqueFunction(function=_actions),
        ]
    )

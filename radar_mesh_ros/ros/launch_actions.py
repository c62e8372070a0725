"""What the launch files share."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory, get_packages_with_prefixes
from launch import LaunchContext
from launch.actions import Shutdown
from launch.events.process import ProcessExited
from launch_ros.actions import Node

from .launching import clock_parameter, parse_switch

PACKAGE = "radar_mesh_ros"


def shipped(*parts: str) -> Path:
    """A file in the package's share folder."""
    return Path(get_package_share_directory(PACKAGE), *parts)


def _end_if_refused(event: ProcessExited, _: LaunchContext) -> list[Shutdown]:
    return [Shutdown(reason=f"{event.process_name} could not start")] if event.returncode == 1 else []


def our_node(name: str, parameters: list[Any], namespace: str = "") -> Node:
    """A node that refuses its settings ends the launch. If one is killed, the others report its silence."""
    return Node(
        package=PACKAGE,
        executable=name,
        name=name,
        namespace=namespace,
        parameters=parameters,
        output="screen",
        on_exit=_end_if_refused,
    )


def rviz_nodes(given: Mapping[str, str], view: str, fixed_frame: str, namespace: str = "") -> list[Node]:
    """RViz with a shipped configuration, or nothing, as the `rviz` argument says."""
    has_display = any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY"))
    can_show = has_display and "rviz2" in get_packages_with_prefixes()
    if not (can_show if given["rviz"] == "auto" else parse_switch("rviz", given["rviz"])):
        return []
    arguments = ["-d", str(shipped("config", view)), "-f", fixed_frame]
    parameters = [clock_parameter(given)]
    return [
        Node(
            package="rviz2",
            executable="rviz2",
            namespace=namespace,
            arguments=arguments,
            parameters=parameters,
        )
    ]

"""A dataclass of parameters on a node: declaring them, reading them, and refusing misspelt ones."""

import difflib
from dataclasses import fields
from typing import Any, TypeVar

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from ..core.errors import SettingError
from .parameters import DECLARED, convert

Settings = TypeVar("Settings")
_ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides.")
_ALIKE = 0.75
"""difflib's ratio from which an unknown name is taken for a misspelling."""


def ros_value(value: Any) -> Any:
    """A parameter's value as ROS can hold it. An empty list has no type there, so it becomes text."""
    return list(value) or "" if isinstance(value, tuple | list) else value


def _check_unknown(node: Node, name: str, known: list[str]) -> None:
    """A file's `/**` section reaches other packages' nodes too, so only a name like ours is refused."""
    alike = difflib.get_close_matches(name.lower(), known, 1, _ALIKE) or [
        each for each in known if each.endswith(f"_{name}")
    ]
    if alike:
        raise SettingError(f"{node.get_name()} has no parameter {name}. Did you mean {alike[0]}?")
    node.get_logger().warning(f"Ignoring the parameter {name}, which this node does not have.")


def declare(node: Node, kind: Any) -> None:
    """Declare a dataclass's fields on a node made with `automatically_declare_parameters_from_overrides`."""
    own = {each.name: each for each in fields(kind)}
    for name in node.get_parameters_by_prefix(""):
        if name in own:
            node.undeclare_parameter(name)
        elif name not in DECLARED and not name.startswith(_ROS_OWN):
            _check_unknown(node, name, [*own, *DECLARED, _ROS_OWN[0]])
    for name, each in own.items():
        # Typed dynamically, so that `mount_height: 1` is a number like any other.
        descriptor = ParameterDescriptor(description=each.metadata["description"], dynamic_typing=True)
        node.declare_parameter(name, ros_value(each.default), descriptor)


def read(node: Node, kind: type[Settings]) -> Settings:
    """A node's declared parameters as they are now."""
    declared = fields(kind)  # type: ignore[arg-type]
    return kind(**{each.name: convert(each, node.get_parameter_or(each.name).value) for each in declared})

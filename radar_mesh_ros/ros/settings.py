"""A node whose parameters are the fields of a dataclass."""

import difflib
from dataclasses import fields
from typing import Any, Generic, TypeVar

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.lifecycle import LifecycleNode
from rclpy.parameter import Parameter

from ..core.errors import SettingError
from .parameters import DECLARED, Parameters, check_namespace, convert

Settings = TypeVar("Settings", bound=Parameters)
_ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides.")
_ALIKE = 0.75
"""difflib's ratio from which an unknown name is taken for a misspelling."""


def _ros_value(value: Any) -> Any:
    """A parameter's value as ROS can hold it. An empty list has no type there, so it becomes text."""
    return list(value) or "" if isinstance(value, tuple | list) else value


class SettingsNode(LifecycleNode, Generic[Settings]):
    """Declares the fields of `kind` as parameters, and refuses misspelt ones."""

    settings: Settings
    """As they were when the node was configured."""

    def __init__(
        self,
        name: str,
        kind: type[Settings],
        overrides: dict[str, Any] | None = None,
        namespace: str | None = None,
    ) -> None:
        self._kind = kind
        self._declared = {each.name: each for each in fields(kind)}
        self._given: list[str] = []
        self.configured = False
        given = [Parameter(key, value=_ros_value(value)) for key, value in (overrides or {}).items()]
        super().__init__(
            name,
            namespace=check_namespace(namespace),
            parameter_overrides=given,
            automatically_declare_parameters_from_overrides=True,
        )
        for key in self._given:
            self._check_name(key)
        for key, each in self._declared.items():
            # Typed dynamically, so that `mount_height: 1` is a number like any other.
            descriptor = ParameterDescriptor(description=each.metadata["description"], dynamic_typing=True)
            self.declare_parameter(key, _ros_value(each.default), descriptor)
        self.add_on_set_parameters_callback(self._allow_change)

    def declare_parameters(self, namespace: str, parameters: Any, ignore_override: bool = False) -> Any:
        """Only note the names that rclpy would declare by itself: it offers no other list of those given."""
        if not ignore_override:
            return super().declare_parameters(namespace, parameters)
        self._given += [name for name, *_ in parameters]
        return []

    def _check_name(self, name: str) -> None:
        """A file's `/**` section reaches other packages' nodes too, so only a name like ours is refused."""
        known = [*self._declared, *DECLARED, _ROS_OWN[0]]
        if name in known or name.startswith(_ROS_OWN[1:]):
            return
        alike = difflib.get_close_matches(name.lower(), known, 1, _ALIKE)
        alike += [each for each in known if each.endswith(f"_{name}")]
        if alike:
            raise SettingError(f"{self.get_name()} has no parameter {name}. Did you mean {alike[0]}?")
        self.get_logger().warning(f"Ignoring the parameter {name}, which this node does not have.")

    def read_settings(self) -> Settings:
        """The parameters as they are now."""
        values = {
            name: convert(each, self.get_parameter_or(name).value) for name, each in self._declared.items()
        }
        return self._kind(**values)

    def _allow_change(self, changes: list[Parameter]) -> SetParametersResult:
        """Once configured, a parameter may only be set to what it is, as `ros2 param load` does."""
        for change in changes:
            if change.name not in self._declared:
                continue
            try:
                value = convert(self._declared[change.name], change.value)
            except SettingError as error:
                return SetParametersResult(successful=False, reason=str(error))
            if self.configured and value != getattr(self.settings, change.name):
                reason = "It is read at configuration: deactivate and clean up the node first."
                return SetParametersResult(successful=False, reason=reason)
        return SetParametersResult(successful=True)

"""From the launch file's arguments to each node's parameters.

`ros2 launch` runs under the system's Python even if the nodes use a venv, so this needs only NumPy and
opens no source.
"""

import re
from collections.abc import Mapping
from dataclasses import Field, fields
from typing import Any

from ..core.errors import SettingError
from ..core.pose import choose_mount
from ..perception.model import Model
from .parameters import ExtractionParameters, Parameters, PublisherParameters, RecoveryParameters
from .sourcing import source_kind

_NODES = {
    "tensor_publisher": PublisherParameters,
    "reflection_extractor": ExtractionParameters,
    "mesh_recovery": RecoveryParameters,
}
_TI_RECORDING = re.compile(r"(\.dat|\.bin|radar_data\d+\.mat)$", re.IGNORECASE)
_FIELDS = {each.name: each for kind in _NODES.values() for each in fields(kind)}

ARGUMENTS = {
    name: each.metadata["description"] for name, each in _FIELDS.items() if name != "floor_frame"
} | {
    "rviz": "true, false, or auto: start RViz if it is installed and there is a display.",
    "namespace": "Of the nodes and their topics.",
    "params_file": "A YAML file of parameters, like config/pipeline.yaml. Arguments override it.",
    "use_sim_time": "Take the time from /clock.",
}
"""Each launch argument's description."""


def parse_switch(name: str, text: str) -> bool:
    """As launch's own conditions read one."""
    if text.lower() not in ("true", "false", "1", "0"):
        raise SettingError(f"{name} is '{text}'; give true or false.")
    return text.lower() in ("true", "1")


def _parse(field: "Field[Any]", text: str) -> Any:
    if isinstance(field.default, bool):
        return parse_switch(field.name, text)
    kind: Any = float if field.default is None else type(field.default)
    try:
        return kind(text)
    except ValueError:
        raise SettingError(
            f"{field.name} is '{text}'; give a plain number, without a unit and with a point for decimals."
        ) from None


def node_parameters(given: Mapping[str, str]) -> dict[str, dict[str, Any]]:
    """By executable, the parameters that the arguments set.

    Unless a `params_file` may set more, the source picks the model, and an unknown model or a live
    source without a mounting is refused before anything starts.
    """
    values = {
        name: _parse(field, given[name])
        for name, field in _FIELDS.items()
        if name in ARGUMENTS and given.get(name)
    }
    clock = (
        {"use_sim_time": parse_switch("use_sim_time", given["use_sim_time"])}
        if given.get("use_sim_time")
        else {}
    )

    def own(kind: type[Parameters]) -> dict[str, Any]:
        return {each.name: values[each.name] for each in fields(kind) if each.name in values}

    if not given.get("params_file"):
        settings = PublisherParameters(**own(PublisherParameters))
        kind = source_kind(settings)
        if kind not in ("demo", "bag"):
            choose_mount(values.get("mount_height"), values.get("mount_pitch"))
        sparse = kind == "ti" or _TI_RECORDING.search(settings.bag)
        Model(values.setdefault("model", "ti" if sparse else ExtractionParameters.model))
    return {node: own(kind) | clock for node, kind in _NODES.items()}

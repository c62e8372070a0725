"""From the launch file's arguments to each node's parameters.

`ros2 launch` runs under the system's Python even if the nodes use a venv, so this needs only NumPy and
opens no source.
"""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from ..core.errors import SettingError
from ..io.regions import parse_boxes, parse_chains
from ..perception.exits import as_exits
from ..perception.model import Model
from .parameters import (
    DECLARED,
    PIPELINE,
    ExtractionParameters,
    PublisherParameters,
    check_namespace,
    convert,
)
from .sourcing import source_kind

ARGUMENTS = {
    name: each.metadata["description"] for name, each in DECLARED.items() if name != "floor_frame"
} | {
    "rviz": "true, false, or auto: start RViz if it is installed and there is a display.",
    "namespace": "Of the nodes and their topics.",
    "params_file": "A YAML file of parameters, like config/pipeline.yaml. Arguments override it.",
    "use_sim_time": "Take the time from /clock. A played recording then publishes it.",
}
"""Each launch argument's description."""


def parse_switch(name: str, text: str) -> bool:
    """As launch's own conditions read one."""
    if text.lower() not in ("true", "false", "1", "0"):
        raise SettingError(f"{name} is '{text}'; give true or false.")
    return text.lower() in ("true", "1")


def clock_parameter(given: Mapping[str, str]) -> dict[str, bool]:
    """`use_sim_time`, if the launch arguments set it."""
    text = given.get("use_sim_time")
    return {"use_sim_time": parse_switch("use_sim_time", text)} if text else {}


def parameter_files(name: str) -> list[Path]:
    """The `params_file` argument: no file, or one that exists."""
    path = Path(name).expanduser().resolve()
    if name and not path.is_file():
        raise SettingError(f"params_file {path} is not a file. Give a copy of config/pipeline.yaml.")
    return [path] if name else []


def _own(values: Mapping[str, Any], kind: Any) -> dict[str, Any]:
    return {each.name: values[each.name] for each in fields(kind) if each.name in values}


def _check(values: Mapping[str, Any]) -> None:
    extraction = ExtractionParameters(**_own(values, ExtractionParameters))
    live = source_kind(PublisherParameters(**_own(values, PublisherParameters))) not in ("demo", "bag")
    if live and not extraction.world_frame:
        extraction.mount()
    if extraction.model:
        Model(extraction.model)
    as_exits(extraction.exits)
    parse_boxes(extraction.ignore_boxes)
    parse_chains(extraction.ignore_chains, "ignore_chains")


def node_parameters(given: Mapping[str, str]) -> dict[str, dict[str, Any]]:
    """By executable, the parameters that the arguments set. Lists stay text, which the nodes read too.

    Unless a `params_file` may set more, an unknown model or a live source without a pose is refused before
    anything starts.
    """
    values = {
        name: convert(each, given[name])
        for name, each in DECLARED.items()
        if name in ARGUMENTS and given.get(name)
    }
    check_namespace(given.get("namespace"))
    if not given.get("params_file"):
        _check(values)
    values = {
        name: given[name] if isinstance(value, tuple) else value
        for name, value in values.items()
        if value is not None
    }
    return {node: _own(values, kind) | clock_parameter(given) for node, kind in PIPELINE.items()}

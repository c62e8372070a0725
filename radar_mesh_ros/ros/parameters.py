"""Each node's parameters. The nodes, the launch file and the command line all take them from here."""

import math
import re
from dataclasses import Field, dataclass, field, fields
from typing import Any

from ..core.errors import SettingError
from ..core.pose import Mount, choose_mount
from ..io.messages.mount import FLOOR_FRAME

SOURCES = ("demo", "bag", "topic", "vayyar", "ti")
Numbers = tuple[float, ...]
"""A list of numbers, or text in which spaces, commas, semicolons or brackets part them."""
Texts = tuple[str, ...]
"""A list of strings, or text in which semicolons part them."""
_UNSET = ("", "null", "~", "None")
"""How YAML and `ros2 param` spell no value. ROS reads these as strings."""
_NUMBER = "a plain number, without a unit and with a point for decimals"
_EXPECTED: dict[Any, str] = {
    bool: "true or false",
    int: "a whole number",
    float: _NUMBER,
    float | None: _NUMBER,
    str: "text, in quotes if it looks like a number",
    Numbers: "a list of plain numbers",
    Texts: "a list of strings",
}


def described(default: Any, description: str, *, positive: bool = False) -> Any:
    """Declare a parameter, as a field of one of the types that `convert` reads."""
    return field(default=default, metadata={"description": description, "positive": positive})


def _number(value: Any) -> float:
    if isinstance(value, bool) or math.isnan(number := float(value)):
        raise ValueError(value)
    return number


def _read(kind: Any, value: Any) -> Any:
    """Raises ValueError, TypeError or KeyError for a value of another kind."""
    if kind is bool:
        return {"true": True, "1": True, "false": False, "0": False}[str(value).lower()]
    if kind is int:
        return int(str(value).removesuffix(".0"))
    if kind is str:
        return "".join([value])
    if kind not in (Numbers, Texts):
        return None if kind == float | None and (value is None or value in _UNSET) else _number(value)
    text = value if isinstance(value, str) else ";".join(map(str, () if value is None else value))
    separators = r"[;\[\]\"']" if kind == Texts else r"[;\[\]\"',()\s]"
    items = [item for part in re.split(separators, text) if (item := part.strip(", ")) not in _UNSET]
    if kind == Texts:
        return tuple(items)
    if not all(math.isfinite(float(item)) for item in items):
        raise ValueError(value)
    return tuple(map(float, items))


def convert(parameter: "Field[Any]", value: Any) -> Any:
    """A parameter's checked value, from a ROS value or from text as typed."""
    try:
        result = _read(parameter.type, value)
    except (ValueError, TypeError, KeyError):
        raise SettingError(f"{parameter.name} is {value!r}; give {_EXPECTED[parameter.type]}.") from None
    if parameter.metadata["positive"] and result is not None and not 0 < result < math.inf:
        raise SettingError(f"{parameter.name} is {value}; give a number above zero.")
    return result


def check_namespace(namespace: str | None) -> str | None:
    """A namespace as ROS takes it, without a slash at its end."""
    if namespace and not re.fullmatch(r"/?([A-Za-z_]\w*(/|$))*", namespace, re.ASCII):
        raise SettingError(
            f"namespace is '{namespace}'. Use letters, digits and underscores, as in front_radar or "
            "/robot/front, and start each part with a letter."
        )
    return namespace and namespace.rstrip("/")


@dataclass(frozen=True)
class Parameters:
    """What every node has."""

    autostart: bool = described(True, "Configure and activate at start-up, without a lifecycle manager.")
    timeout: float = described(2.0, "Seconds without a frame after which the diagnostics report an error.")


@dataclass(frozen=True)
class WorldParameters:
    """The world that TF places a sensor in."""

    world_frame: str = described(
        "", "A TF frame whose z is up, such as odom. With it, TF gives the pose, and no mounting is needed."
    )
    floor_height: float = described(0.0, "z of the floor in world_frame [m].")


@dataclass(frozen=True)
class MountParameters:
    """A constant mounting."""

    mount_height: float | None = described(
        None, "Antenna above the floor [m]. Required unless the recording or world_frame gives it."
    )
    mount_pitch: float | None = described(
        None, "Boresight below the horizontal [rad]. Default: the recording's, or 0."
    )
    mount_roll: float | None = described(
        None, "About the boresight, raising the left side [rad]. Default: the recording's, or 0."
    )

    @property
    def names_a_mount(self) -> bool:
        """Whether any part of one is given."""
        return any(getattr(self, each.name) is not None for each in fields(MountParameters))

    def mount(self, own: Mount | None = None) -> Mount:
        """What these parameters say, and otherwise what the source's `own` mounting does."""
        return choose_mount(self.mount_height, self.mount_pitch, own, self.mount_roll)


@dataclass(frozen=True)
class ReadingParameters(WorldParameters):
    """How to read a recording or a driver."""

    topic: str = described(
        "",
        "The driver's PointCloud2 or RadarScan topic, or a bag's. Empty: radar/tensor, or a bag's only one.",
    )
    axes: str = described("", "Where the source's x, y and z point. Empty means forward,left,up.")
    doppler_sign: int = described(1, "1 if the source's radial velocity is positive when receding, else -1.")
    unit: str = described("", "Of the positions in a CSV table: m, cm or mm.")
    frame_id: str = described("", "Name of the sensor frame. Empty keeps the source's, or else is 'radar'.")
    frame_rate: float | None = described(
        None, "Frames per second of a recording that has no times.", positive=True
    )


@dataclass(frozen=True)
class PublisherParameters(MountParameters, ReadingParameters, Parameters):
    """The tensor publisher's."""

    source: str = described(
        "", f"{', '.join(SOURCES)}. Empty means the one that other settings name, or else demo."
    )
    bag: str = described("", "Path of the recording to play.")
    rate: float = described(1.0, "Speed of playback; 1 is real time.", positive=True)
    loop: bool = described(False, "Play the recording again and again. The built-in scene always loops.")
    stamp_tolerance: float = described(
        2.0, "topic: stamps further than this from the node's clock are replaced [s]. 0 keeps them all."
    )
    silent_when_empty: bool = described(
        False,
        "topic: the driver sends nothing for a frame without points. It counts as empty while it lives.",
    )
    url: str = described("ws://127.0.0.1:1234/", "vayyar: the EVK engine's WebSocket.")
    data_port: str = described(
        "", "ti: the serial port that sends points. Empty looks for a TI board on USB."
    )
    command_port: str = described("", "ti: the serial port that takes config.")
    baud: int = described(921600, "ti: of the data port.", positive=True)
    config: str = described(
        "",
        "ti: iwr6843isk, iwr6843aop, iwrl6432, or a .cfg file. Empty attaches to a running radar.",
    )


@dataclass(frozen=True)
class ModelParameters(Parameters):
    """What both stages have."""

    model: str = described("", "vayyar, ti, or the path of a model folder. Empty chooses by the data.")
    threads: int = described(1, "CPU threads for the networks.", positive=True)
    provider: str = described("cpu", "ONNX Runtime's execution provider, such as cuda or tensorrt.")


@dataclass(frozen=True)
class RoomParameters:
    """What is known of the room, in the world frame. For a constant mounting, that is the floor frame."""

    exits: tuple[float, ...] = described(
        (), "Where people can leave, such as doors: x y radius for each [m]."
    )
    ignore_boxes: tuple[float, ...] = described(
        (), "What moves and is no person, such as a fan: opposite corners x1 y1 z1 x2 y2 z2 for each [m]."
    )


@dataclass(frozen=True)
class ExtractionParameters(RoomParameters, MountParameters, WorldParameters, ModelParameters):
    """The extraction node's."""

    ignore_chains: tuple[str, ...] = described(
        (), "The robot's own links, as TF frames with radii [m]: 'base_link:0.15 elbow:0.1 tool0:0.1'."
    )
    tf_timeout: float = described(0.3, "Seconds for which a frame waits for its TF.", positive=True)
    floor_frame: str = described(
        FLOOR_FRAME, "TF frame on the floor under the sensor, prefixed by the namespace. Empty: none."
    )


@dataclass(frozen=True)
class OutputParameters:
    """What every publisher of `human_mesh` has."""

    body_model: str = described("", "Your SMPL-X .npz file or folder. Empty uses the open body.")
    marker_lifetime: float = described(1.0, "Seconds for which RViz shows a person after the last frame.")


@dataclass(frozen=True)
class RecoveryParameters(OutputParameters, ModelParameters):
    """The recovery node's."""


PIPELINE: dict[str, type[Parameters]] = {
    "tensor_publisher": PublisherParameters,
    "reflection_extractor": ExtractionParameters,
    "mesh_recovery": RecoveryParameters,
}
"""By node, in the order in which frames pass."""
DECLARED = {each.name: each for kind in PIPELINE.values() for each in fields(kind)}
"""Every parameter of those nodes."""

"""Each node's parameters. These classes are their only definition."""

from dataclasses import dataclass, field
from typing import Any

from ..io.messages.mount import FLOOR_FRAME

SOURCES = ("demo", "bag", "topic", "vayyar", "ti")
_MOUNT_HEIGHT = "Antenna above the floor [m]. Required unless the recording has its own."


def _described(default: Any, description: str) -> Any:
    return field(default=default, metadata={"description": description})


@dataclass(frozen=True)
class Parameters:
    """What every node has."""

    autostart: bool = _described(True, "Configure and activate at start-up, without a lifecycle manager.")
    timeout: float = _described(2.0, "Seconds without a frame after which the diagnostics report an error.")


@dataclass(frozen=True)
class PublisherParameters(Parameters):
    """The tensor publisher's."""

    source: str = _described(
        "", f"{', '.join(SOURCES)}. Empty means the one that other settings name, or else demo."
    )
    bag: str = _described("", "Path of the recording to play.")
    topic: str = _described(
        "", "The driver's PointCloud2 topic, or a bag's. Empty means radar/tensor, or a bag's only one."
    )
    axes: str = _described(
        "", "Where the driver's or the recording's x, y and z point. Empty means forward,left,up."
    )
    frame_id: str = _described("", "Name of the sensor frame. Empty keeps the source's, or else is 'radar'.")
    rate: float = _described(1.0, "Speed of playback; 1 is real time.")
    loop: bool = _described(False, "Play the recording again and again. The built-in scene always loops.")
    frame_rate: float | None = _described(None, "Frames per second of a recording that has no times.")
    mount_height: float | None = _described(None, _MOUNT_HEIGHT)
    url: str = _described("ws://127.0.0.1:1234/", "vayyar: the EVK engine's WebSocket.")
    data_port: str = _described(
        "", "ti: the serial port that sends points. Empty looks for a TI board on USB."
    )
    command_port: str = _described("", "ti: the serial port that takes config.")
    baud: int = _described(921600, "ti: of the data port.")
    config: str = _described(
        "", "ti: iwr6843isk, or the path of a .cfg file. Empty attaches to a running radar."
    )


@dataclass(frozen=True)
class ModelParameters(Parameters):
    """What both stages have."""

    model: str = _described("vayyar", "vayyar, ti, or the path of a model folder. Both stages need the same.")
    threads: int = _described(1, "CPU threads for the networks.")
    provider: str = _described("cpu", "ONNX Runtime's execution provider, such as cuda or tensorrt.")


@dataclass(frozen=True)
class ExtractionParameters(ModelParameters):
    """The extraction node's."""

    mount_height: float | None = _described(None, _MOUNT_HEIGHT)
    mount_pitch: float | None = _described(
        None, "Boresight below the horizontal [rad]. Default: the recording's, or 0."
    )
    floor_frame: str = _described(
        FLOOR_FRAME, "Static frame on the floor under the sensor, prefixed by the namespace. Empty: none."
    )


@dataclass(frozen=True)
class RecoveryParameters(ModelParameters):
    """The recovery node's."""

    body_model: str = _described("", "Your SMPL-X .npz file or folder. Empty uses the open body.")
    marker_lifetime: float = _described(1.0, "Seconds for which RViz shows a person after the last frame.")

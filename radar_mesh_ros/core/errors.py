"""The errors a user can cause. Each message names the cause and the fix."""

import sys
from collections.abc import Callable

_EXTRAS = {
    "train": ("torch", "onnx", "onnxscript", "safetensors", "tensorboard"),
    "ros": ("rclpy", "sensor_msgs", "visualization_msgs", "diagnostic_msgs", "std_srvs"),
}


class RadarMeshError(Exception):
    """Base of every error that is the input's fault rather than the package's."""


class FrameError(RadarMeshError, ValueError):
    """One frame is malformed. A node drops it, counts it and carries on."""


class UnsuitableInputError(FrameError):
    """The frames are well formed, but the model cannot see people in them."""


class WrongModelError(UnsuitableInputError):
    """The frames are of another kind of radar than the model's."""

    def __init__(self, message: str, model: str = "") -> None:
        super().__init__(message)
        self.model = model
        """The shipped model that reads them."""


class SettingError(RadarMeshError, ValueError):
    """A setting is missing or out of range."""


class ModelError(RadarMeshError):
    """A model folder or a body file is missing or damaged."""


class RecordingError(RadarMeshError):
    """A recording or dataset cannot be read or written."""


class SensorError(RadarMeshError):
    """A live sensor cannot be reached, or has fallen silent. A node reports it and tries again."""


def reporting(action: Callable[[], object]) -> int:
    """Run a program's body and return its exit status, printing a user's error as one line."""
    try:
        action()
    except (RadarMeshError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except ModuleNotFoundError as error:
        extra = next((f"[{name}]" for name, modules in _EXTRAS.items() if error.name in modules), "")
        source = "Source your ROS 2 installation. Without one, run" if extra == "[ros]" else "Run"
        print(
            f"error: {sys.executable} cannot import {error.name}. {source} "
            f"`{sys.executable} -m pip install '.{extra}'` in the radar_mesh_ros checkout.",
            file=sys.stderr,
        )
        return 1
    except KeyboardInterrupt:
        return 130
    return 0

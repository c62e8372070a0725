"""The binary messages of Vayyar's EVK engine, and its tensors as points."""

import math
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats
from ...core.errors import FrameError
from ...core.frames import MAX_POINTS, from_right_forward_up

IMAGE = "rawImage_XYZ"
ROOM = (-3.0, 3.0, 0.5, 6.0, 0.0, 3.0)
"""M4Human's: the limits of x (right), y (range) and z (above the floor) [m]."""
SHAPE = (121, 111, 31)
RATE = 12.0
_TYPES = ("i1", "u1", "<i2", "<u2", "<i4", "<u4", "<f4", "<f8")
_MAX_HEADER, _MAX_AXES = 4096, 8


def decode(message: bytes) -> tuple[str, dict[str, NDArray[Any]]]:
    """A binary message's id, and its arrays by name."""
    try:
        (length,) = struct.unpack_from("<4xI", message)
        if length > min(_MAX_HEADER, len(message) - 8):
            raise ValueError(f"a header of {length} bytes")
        identity, _, names = message[8 : 8 + length].decode().partition("\x1e")
        position, arrays = 8 + length, {}
        for name in filter(None, names.split("\x1f")):
            code, axes = struct.unpack_from("<4x2I", message, position)
            if code >= len(_TYPES) or axes > _MAX_AXES:
                raise ValueError(f"type {code} with {axes} axes")
            shape = struct.unpack_from(f"<{axes}I", message, position + 12)
            position += 12 + 4 * axes
            if math.prod(shape) * np.dtype(_TYPES[code]).itemsize > len(message) - position:
                raise ValueError(f"too few bytes for shape {shape}")
            arrays[name] = np.frombuffer(message, _TYPES[code], math.prod(shape), position).reshape(shape)
            position += arrays[name].nbytes
    except (struct.error, ValueError) as error:
        raise FrameError(
            f"A message of the Vayyar engine is malformed ({error}). Check that "
            "the address is an EVK engine's."
        ) from error
    return identity, arrays


def tensor_points(tensor: NDArray[Any], height: float, room: Sequence[float] = ROOM) -> Floats:
    """`Frame.points` for the non-zero voxels of an (x, y, z) tensor that spans a room. NaN means zero.

    Args:
        tensor: Intensities.
        height: Of the antenna [m].
        room: Limits as in `ROOM`, which are the centres of the outermost voxels.
    """
    low, high = np.reshape(room, (3, 2)).T
    steps = (
        (high - low) / (np.array(tensor.shape) - 1)
        if tensor.ndim == 3 and min(tensor.shape) > 1
        else np.zeros(3)
    )
    if (
        not (steps.min() > 0 and steps.max() <= 0.3 and 0.75 < steps[0] / steps[1] < 1.33)
        or tensor.size > MAX_POINTS
    ):
        raise FrameError(
            f"A tensor of shape {tensor.shape} does not fit the room {tuple(room)} as x "
            f"(right), y (range), z. M4Human's is {SHAPE}."
        )
    with np.errstate(over="ignore", invalid="ignore"):
        values = (
            (np.abs(tensor) if tensor.dtype.kind == "c" else tensor)
            .astype(np.float32, "C", copy=False)
            .ravel()
        )
        kept = np.flatnonzero((values > 0) | (values < 0))
    xyz = np.stack(np.unravel_index(kept, tensor.shape), 1) * steps + low - (0, 0, height)
    return np.column_stack([from_right_forward_up(xyz), values[kept]]).astype(np.float32)

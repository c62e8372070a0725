"""PointCloud2 as NumPy records, and any radar driver's cloud as a frame's points."""

import math
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np

from ...core.arrays import Floats, Records
from ...core.errors import FrameError, SettingError
from ...core.frames import MAX_POINTS, check_point_count

TENSOR_TOPIC = "radar/tensor"
_DATATYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 8: "f8"}
"""By the constants of sensor_msgs/PointField."""
_CODES = {np.dtype(kind): code for code, kind in _DATATYPES.items()}
_POINT_FIELDS = ("x", "y", "z", "intensity", "velocity")
_PACKED = {count: np.dtype([(name, "<f4") for name in _POINT_FIELDS[:count]]) for count in (4, 5)}
"""The layouts of `radar/tensor`, which are read without a copy."""
INTENSITY_FIELDS = (
    "intensity",
    "i",
    "intensities",
    "snr",
    "power",
    "amplitude",
    "magnitude",
    "peak_val",
    "peakval",
    "peak_value",
    "rcs",
    "strength",
    "reflectivity",
)
VELOCITY_FIELDS = (
    "velocity",
    "doppler",
    "doppler_velocity",
    "radial_velocity",
    "v_doppler_mps",
    "radial_speed",
    "vel",
    "v",
)
_AFFIXES = re.compile(r"^(radar|signal|point)_|_?(db|dbm|dbsm|linear|val|value|mps|ms|m_s)$")
"""What drivers add to those names, as in `snr_db` and `signal_power`."""
_NEITHER = {"x", "y", "z", "range", "azimuth", "elevation", "ring", "t", "time", "timestamp", "id", "_", ""}
"""Fields that are plainly neither an intensity nor a velocity."""
_DIRECTIONS = {
    "forward": (1, 0, 0),
    "back": (-1, 0, 0),
    "left": (0, 1, 0),
    "right": (0, -1, 0),
    "up": (0, 0, 1),
    "down": (0, 0, -1),
}


def read_records(message: Any, wanted: Iterable[str]) -> Records:
    """(point,) those of a cloud's fields whose lower-case names are `wanted`, whatever its layout."""
    height, width, step, data = (
        int(message.height),
        int(message.width),
        int(message.point_step),
        memoryview(message.data),
    )
    check_point_count(height * width, "cloud")
    fields = {field.name.lower(): field for field in message.fields}
    layout: Any = {"names": [], "formats": [], "offsets": []}
    for name in wanted:
        if (field := fields.get(name)) is not None:
            count = max(int(field.count), 1)  # Some drivers leave it at 0.
            kind = np.dtype((">" if message.is_bigendian else "<") + _DATATYPES.get(field.datatype, "u1"))
            if field.datatype not in _DATATYPES or (
                height * width and int(field.offset) + count * kind.itemsize > step
            ):
                raise FrameError(
                    f"Field '{name}' (datatype {field.datatype}, offset {field.offset}, count {count}) does "
                    f"not fit a point of {step} bytes. Fix the publisher's fields."
                )
            layout["names"].append(name)
            layout["formats"].append(kind if count == 1 else (kind, (min(count, MAX_POINTS),)))
            layout["offsets"].append(int(field.offset))
    if not height * width:
        return np.zeros(0, list(zip(layout["names"], layout["formats"], strict=True)))
    row_step = max(int(message.row_step), width * step) if height > 1 else width * step  # and this too
    needed = (height - 1) * row_step + width * step
    if len(data) < needed or not step:
        raise FrameError(
            f"The cloud is truncated: {height} x {width} points of {step} bytes need {needed}, and it has "
            f"{len(data)}. Check the publisher or the recording."
        )
    return np.ndarray(
        (height, width), np.dtype(layout | {"itemsize": step}), data, strides=(row_step, step)
    ).reshape(-1)


def require_fields(records: Records, wanted: "np.dtype[np.void]", message: Any, fix: str) -> None:
    """Raise unless the records have each field of `wanted`, with as many values."""
    have: Any = records.dtype.fields or {}
    missing = [
        name
        for name in wanted.names or ()
        if name not in have
        or have[name][0].itemsize // have[name][0].base.itemsize != math.prod(wanted[name].shape)
    ]
    if missing:
        names = ", ".join(repr(field.name[:40]) for field in message.fields[:30]) or "none"
        raise FrameError(f"The cloud has no usable field {', '.join(missing)}; its fields are {names}. {fix}")


def describe_fields(dtype: "np.dtype[np.void]") -> list[dict[str, Any]]:
    """The arguments of a PointField for each field of a little-endian record type."""
    return [
        {
            "name": name,
            "offset": offset,
            "datatype": _CODES[kind.base],
            "count": kind.itemsize // kind.base.itemsize,
        }
        for name, (kind, offset, *_) in (dtype.fields or {}).items()
    ]


def cloud_arguments(records: Records) -> dict[str, Any]:
    """A PointCloud2's arguments for (point,) records, all but `header`, `fields` and `data`."""
    return {
        "height": 1,
        "width": len(records),
        "is_bigendian": False,
        "point_step": records.itemsize,
        "row_step": records.nbytes,
        "is_dense": False,
    }


def axes_matrix(axes: str) -> Floats | None:
    """(3, 3) Where a driver's x, y and z point, in rows, from words like `right,forward,up`.

    None stands for REP-103's own axes, which no words mean too.
    """
    words = axes.lower().replace(",", " ").split() or ["forward", "left", "up"]
    if len(words) == 3 and all(word in _DIRECTIONS for word in words):
        matrix = np.array([_DIRECTIONS[word] for word in words], np.float32)
        if np.abs(matrix).sum(0).all():
            return None if (matrix == np.eye(3)).all() else matrix
    raise SettingError(
        f"The axes are given as '{axes}'. Say where x, y and z point, such as "
        f"'right,forward,up', using {', '.join(_DIRECTIONS)}."
    )


_XYZ = np.dtype([(name, "<f4") for name in "xyz"])


@lru_cache(64)
def measurement_fields(names: tuple[str, ...]) -> tuple[str | None, str | None]:
    """Which of a cloud's lower-case field names is the intensity, and which the radial velocity."""
    stems = {_AFFIXES.sub("", name): name for name in names} | {name: name for name in names}
    intensity, velocity = (
        next((stems[name] for name in known if name in stems), None)
        for known in (INTENSITY_FIELDS, VELOCITY_FIELDS)
    )
    return intensity, velocity


def _scalar_fields(message: Any) -> tuple[str, ...]:
    return tuple(field.name.lower() for field in message.fields if field.count <= 1)


def field_warning(message: Any) -> str:
    """Names a cloud's unknown fields, if none of its fields is known as the intensity; otherwise empty."""
    names = _scalar_fields(message) if hasattr(message, "fields") else ()
    intensity, velocity = measurement_fields(names)
    unknown = [repr(name[:40]) for name in names if name not in _NEITHER and name != velocity]
    if intensity or not unknown:
        return ""
    return (
        f"The cloud has no known intensity field, so all points count alike. If it is "
        f"{' or '.join(unknown[:8])}, rename that to 'intensity'."
    )


def radar_points(message: Any, axes: Floats | None = None) -> Floats:
    """A driver's cloud as `Frame.points`. Without an intensity field, every point's is 1."""
    intensity, velocity = measurement_fields(_scalar_fields(message))
    records = read_records(message, filter(None, ("x", "y", "z", intensity, velocity)))
    if not len(records):
        return np.zeros((0, 4), np.float32)
    if axes is None and records.dtype in _PACKED.values() and records.flags.c_contiguous:
        return records.view("<f4").reshape(len(records), -1)
    require_fields(records, _XYZ, message, "A radar cloud needs x, y and z in metres.")
    rows = np.ones((4 if velocity is None else 5, len(records)), np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        for row, name in zip(rows, ("x", "y", "z", intensity, velocity), strict=False):
            if name is not None and not records.dtype[name].shape:
                row[:] = records[name]
        if axes is not None:
            rows[:3] = axes.T @ rows[:3]
    return rows.T


def point_records(points: Floats) -> Records:
    """`Frame.points` as the records of `radar/tensor`."""
    return np.ascontiguousarray(points, "<f4").reshape(-1).view(_PACKED[points.shape[1]])


def stamp_ns(message: Any) -> int:
    """A message's header stamp in nanoseconds."""
    return int(message.header.stamp.sec) * 10**9 + int(message.header.stamp.nanosec)

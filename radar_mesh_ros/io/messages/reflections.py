"""`human_reflections`: all that stage 2 needs of one frame."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.arrays import Records
from ...core.body.person import State
from ...core.errors import FrameError, SettingError
from ...core.pose import MAX_DISTANCE, Mount, Pose
from ...perception.reflection import Reflection
from ...perception.tracker import MAX_HELD, MAX_SEEN
from .clouds import read_records, require_fields

_ROWS = ("x", "y", "z", "intensity", "velocity", "confidence")
_REQUIRED = [
    *((name, "<f4") for name in _ROWS),
    ("id", "<u4"),
    ("age_ms", "<u4"),
    ("mount_height", "<f4"),
    ("mount_pitch", "<f4"),
    ("anchor", "u1"),
    ("state", "u1"),
]
_OPTIONAL = ("mount_roll", "world_x", "world_y", "world_yaw", "reach")
"""Fields that read as 0 where a recording lacks them."""
RECORD = np.dtype([*_REQUIRED, *((name, "<f4") for name in _OPTIONAL), ("model", "<u4")], align=True)
"""Each person has an anchor record, then their points. Only anchors fill the fields after `id`.
`model` is the publishing node's to fill."""
_FARTHEST = 1000.0


def reflection_records(reflections: Sequence[Reflection], pose: Pose) -> Records:
    """(record,) of type `RECORD`."""
    records = np.zeros(sum(1 + reflection.rows.shape[1] for reflection in reflections), RECORD)
    start = 0
    for reflection in reflections:
        own = records[start : start + 1 + reflection.rows.shape[1]]
        own[0] = (
            *reflection.anchor,
            0,
            np.nan,
            reflection.confidence,
            0,
            reflection.age_ms,
            pose.mount.height,
            pose.mount.pitch,
            1,
            reflection.state,
            pose.mount.roll,
            pose.x,
            pose.y,
            pose.yaw,
            reflection.reach,
            0,
        )
        own["id"] = reflection.id
        for name, row in zip(_ROWS, reflection.rows, strict=True):
            own[name][1:] = row
        start += len(own)
    return records


def read_reflections(message: Any) -> tuple[list[Reflection], Pose]:
    """The inverse of `reflection_records`. Without people, the pose is of no account."""
    records = read_records(message, RECORD.names or ())
    require_fields(
        records, np.dtype(_REQUIRED), message, "Connect this node to the extraction node's human_reflections."
    )
    with np.errstate(over="ignore", invalid="ignore"):
        rows = np.array([records[name] for name in _ROWS], np.float32)
        sound = (
            (np.abs(rows[:3]) < _FARTHEST).all()
            and (np.abs(rows[[3, 5]] - 0.5) < 0.501).all()
            and not (np.abs(rows[4]) > _FARTHEST).any()
        )
    anchors = np.flatnonzero(records["anchor"])
    if not sound or len(set(records["id"][anchors[: MAX_SEEN + MAX_HELD]].tolist())) != len(anchors):
        raise FrameError(
            "The reflections have values out of range, a repeated id, or over "
            f"{MAX_SEEN + MAX_HELD} people. Check what publishes them."
        )
    reflections, pose = [], Pose(Mount(0.0))
    try:
        for index in anchors:
            anchor = records[index]
            roll, x, y, yaw, reach = _optional_fields(anchor)
            pose = Pose(Mount(float(anchor["mount_height"]), float(anchor["mount_pitch"]), roll), x, y, yaw)
            own = rows.compress((records["id"] == anchor["id"]) & (records["anchor"] == 0), 1)
            identity, age_ms, state = int(anchor["id"]) % 2**32, int(anchor["age_ms"]), State(anchor["state"])
            reflections.append(
                Reflection(identity, state, float(rows[5, index]), age_ms, rows[:3, index], own, abs(reach))
            )
    except (SettingError, ValueError, TypeError, OverflowError) as error:
        raise FrameError(
            f"An anchor record is malformed ({error}). Check what publishes the reflections."
        ) from error
    return reflections, pose


def _optional_fields(anchor: np.void) -> list[float]:
    """In the order of `_OPTIONAL`."""
    values = [float(anchor[name]) if name in (anchor.dtype.names or ()) else 0.0 for name in _OPTIONAL]
    if not all(abs(value) <= MAX_DISTANCE for value in values):
        raise ValueError("its pose or reach is out of range")
    return values

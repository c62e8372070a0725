"""Which columns of a table hold a radar's points, and in which units."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats
from ...core.errors import RecordingError, SettingError
from ..messages.clouds import measurement_fields
from .tables import Row, Table, plain_name
from .times import is_time_name

LENGTHS = {"m": 1.0, "cm": 0.01, "mm": 0.001}
"""Metres in each."""
_SPEEDS = {"ms": 1.0, "mps": 1.0, "cms": 0.01, "mms": 0.001, "kmh": 1 / 3.6, "kph": 1 / 3.6}
"""Metres a second in each, by its `plain_name`."""
_COORDINATE = re.compile(
    r"(?:pos|position|point|detected)?([xyz])(?:pos|position|coord|coordinate|location)?"
    r"(m|cm|mm|meters|metres)?"
)
_FRAME = re.compile(r"(?:radar)?frames?(?:id|idx|index|no|nr|num|number|count|counter)?|numframe|seq")
_BRACKETED = re.compile(r"\s*[\[(](.*)[\])]\s*$")
_SPEED_SUFFIX = re.compile(r"_(c?m|mm|km)_?[sh]$|_kph$")
_USUAL_RANGES = 0.2, 20.0
"""Where the median point of a table in metres lies [m]."""
_FASTEST = 20.0
"""Nearly every velocity in metres a second is under this."""


def _axis(name: str) -> str:
    return found[1] if (found := _COORDINATE.fullmatch(plain_name(name))) else ""


def find_header(rows: Sequence[Row]) -> Row | None:
    """The last row, if it names x, y and z."""
    return rows[-1] if {"x", "y", "z"} <= set(map(_axis, rows[-1])) else None


def _field_name(name: str) -> str:
    """As a cloud's field would be named: `radial_velocity` for `Radial Velocity (m/s)`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", "_", _BRACKETED.sub("", name))
    return _SPEED_SUFFIX.sub("", "_".join(re.findall(r"[a-z0-9]+", words.lower())))


def _position_columns(table: Table) -> list[int]:
    axes = [_axis(name) or "." for name in table.names]
    if all(axes.count(axis) == 1 for axis in "xyz"):
        return [axes.index(axis) for axis in "xyz"]
    if (spelt := "".join(axes)).count("xyz") == 1 and axes.count("x") == 1:  # beside a y for the year
        return [spelt.index("xyz") + offset for offset in range(3)]
    raise RecordingError(
        f"{table.path} has more than one column for x, y or z, or none. Keep one of each, in m, cm or mm."
    )


@dataclass(frozen=True)
class PointColumns:
    """The places in a table's rows of what a frame needs."""

    table: Table
    xyz: list[int]
    intensity: int | None
    velocity: int | None
    frame: int | None
    time: int | None

    @classmethod
    def of(cls, table: Table) -> "PointColumns":
        """By the usual names."""
        plain, fields = list(map(plain_name, table.names)), list(map(_field_name, table.names))
        frame = next((index for index, name in enumerate(plain) if _FRAME.fullmatch(name)), None)
        time = next((index for index, name in enumerate(plain) if is_time_name(name)), None)
        if frame is None and time is None:
            raise RecordingError(
                f"{table.path} does not say which points belong together. Add a column `frame` or `time`."
            )
        # Beside another intensity, `i` is a row's number.
        intensity, velocity = measurement_fields(tuple(name for name in fields if name != "i"))
        intensity = intensity or ("i" if "i" in fields else None)
        if twice := next((name for name in (intensity, velocity) if fields.count(name or "?") > 1), None):
            raise RecordingError(f"{table.path} has the column {twice} twice. Keep one.")
        found = [None if name is None else fields.index(name) for name in (intensity, velocity)]
        columns = cls(table, _position_columns(table), found[0], found[1], frame, time)
        columns._say_unknown()
        return columns

    def _say_unknown(self) -> None:
        used = (*self.xyz, self.intensity, self.velocity, self.frame, self.time)
        unknown = [
            repr(name[:40]) for index, name in enumerate(self.table.names) if name and index not in used
        ]
        missing = [name for name in ("intensity", "velocity") if getattr(self, name) is None]
        if unknown and missing:
            logging.getLogger(__name__).warning(
                "%s has no column known as %s. If one of %s is, give it that name.",
                *(self.table.path, " or ".join(missing), ", ".join(unknown[:10])),
            )

    def metres_per_unit(self, unit: str, xyz: Floats) -> float:
        """By the `unit` that the user gives, the header's, or else metres if the (row, 3) `xyz` fit them."""
        if unit and unit not in LENGTHS:
            raise SettingError(f"unit is '{unit}'; choose one of {', '.join(LENGTHS)}.")
        written = (_COORDINATE.fullmatch(plain_name(self.table.names[column])) for column in self.xyz)
        named = {LENGTHS.get(found[2], 1.0) for found in written if found and found[2]}
        if len(named := named | ({LENGTHS[unit]} if unit else set())) > 1:
            raise SettingError(
                f"unit and the header of {self.table.path} disagree. Give x, y and z one unit."
            )
        ranges = np.linalg.norm(xyz[np.isfinite(xyz).all(1) & xyz.any(1)].clip(-1e9, 1e9), axis=1)
        if not named and len(ranges) and not _USUAL_RANGES[0] < np.median(ranges) < _USUAL_RANGES[1]:
            raise SettingError(
                f"The median point of {self.table.path} is {np.median(ranges):.3g} from the radar. Say in "
                "which unit: --unit m, cm or mm."
            )
        return named.pop() if named else 1.0

    def speed_per_unit(self, velocities: Floats) -> float:
        """Metres a second in the header's unit, or else 1 if the (row,) `velocities` fit that."""
        name = "" if self.velocity is None else self.table.names[self.velocity]
        written = _BRACKETED.search(name) or _SPEED_SUFFIX.search(name.lower())
        if written and plain_name(written[0]) in _SPEEDS:
            return _SPEEDS[plain_name(written[0])]
        speeds = np.abs(velocities[np.isfinite(velocities)])
        are_bins = len(np.unique(speeds)) > 4 and not (speeds % 1).any()
        if written or are_bins or np.count_nonzero(speeds > _FASTEST) > len(speeds) / 20:
            raise RecordingError(
                f"{name[:40]!r} in {self.table.path} does not seem to be in m/s. Name its unit, as in "
                "'velocity (cm/s)', or if it counts bins, rename it to be left out."
            )
        return 1.0

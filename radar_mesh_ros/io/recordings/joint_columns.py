"""Which columns of a table hold one person's joints."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from pathlib import Path

import numpy as np

from ...core.arrays import Floats
from ...core.errors import RecordingError
from .joint_names import is_known, plain
from .tables import Row, Table, plain_name
from .times import is_time_name, named_unit

_COORDINATE = re.compile(r"(.+?)(?:pos|position)?([xyz])(?:m|cm|mm)?")
_UNIT = re.compile(r"\s*[\[(].*[\])]\s*$")
_FEWEST_COLUMNS = 3


@dataclass(frozen=True)
class NamedJoints:
    """Positions as a file has them."""

    names: list[str]
    positions: Floats
    """(row, name, 3) float32, with NaN for an empty cell."""
    times: Floats | None = None
    """(row,)."""
    seconds_per_unit: float | None = None
    """Where the file names the unit of its times."""

    def by_name(self) -> dict[str, Floats]:
        """(row, 3) for each joint."""
        return dict(zip(self.names, self.positions.swapaxes(0, 1), strict=True))


def _joint_and_axis(column: str) -> tuple[str, str] | None:
    """Of a name like `left_wrist_x`, `WristLeft.X (mm)` or `Actor:LHand X`."""
    found = _COORDINATE.fullmatch(plain_name(_UNIT.sub("", column).rpartition(":")[2]))
    return (plain(found[1]), found[2]) if found and is_known(found[1]) else None


def _joint_columns(names: Row) -> int:
    return sum(map(bool, map(_joint_and_axis, names)))


def _under(joints: Row, axes: Row, kinds: Row) -> Row:
    """Names for bare `axes`, from a row of `joints` that may name each only once, and one of `kinds`."""
    rotations = {index for index, kind in enumerate(kinds) if kind == "Rotation"}
    names, joint = [], ""
    for index, (axis, named) in enumerate(zip(axes, chain(joints, repeat("")), strict=False)):
        joint = named or joint
        name = f"{joint} {axis}" if plain_name(axis) in ("x", "y", "z") else axis
        names.append("" if index in rotations else name)
    return names


def _find_header(rows: Sequence[Row]) -> Row | None:
    """One row of names, or Motive's several: joints, then Rotation or Position, then X, Y and Z."""
    *above, names = rows
    if sum(plain_name(name) == "x" for name in names) > 1 and above:
        names = max((_under(row, names, above[-1]) for row in above), key=_joint_columns)
        if any("Coordinate Space" in row and "Local" in row for row in above):
            raise RecordingError("The joints are each in their parent's frame. Export Global coordinates.")
    return names if _joint_columns(names) >= _FEWEST_COLUMNS else None


def read_joint_table(path: Path) -> NamedJoints:
    """The times, and each known joint that has all three columns."""
    table = Table(path, _find_header, "stamp,left_shoulder_x,left_shoulder_y,...")
    found = {index: key for index, name in enumerate(table.names) if (key := _joint_and_axis(name))}
    counts = Counter(found.values())
    if twice := [index for index, key in found.items() if counts[key] > 1]:
        raise RecordingError(
            f"{path} has the column {table.names[twice[0]][:40]} twice. Keep one person's columns."
        )
    places = {key: index for index, key in found.items()}
    names = [name for name, axis in places if axis == "x" and (name, "y") in places and (name, "z") in places]
    if not names:
        raise RecordingError(f"{path} has no joint with all of x, y and z. Give positions in 3D.")
    time = next((index for index, name in enumerate(table.names) if is_time_name(plain_name(name))), None)
    columns = [places[name, axis] for name in names for axis in "xyz"]
    positions, times = bytearray(), bytearray()  # They grow in place, where joining blocks would copy.
    for _, values in table.blocks(columns if time is None else [*columns, time], time):
        with np.errstate(over="ignore"):
            positions += values[:, : len(columns)].astype(np.float32).tobytes()
        times += values[:, -1].tobytes()
    joints = np.frombuffer(positions, np.float32).reshape(-1, len(names), 3)
    if time is None:
        return NamedJoints(names, joints)
    return NamedJoints(names, joints, np.frombuffer(times), named_unit(plain_name(table.names[time])))

"""One person's 3D joints over time, from a CSV or `.npz` file."""

import csv
import re
import zipfile
import zlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...core.arrays import Bools, Floats
from ...core.body.skeleton import JOINT, JOINT_NAMES, LIMB_JOINTS
from ...core.errors import RecordingError
from .joint_names import as_smplx, plain

_TIMES = ("stamp", "stamps", "timestamp", "timestamps", "time", "times", "t", "seconds")
_COORDINATE = re.compile(r"(.+?)([xyz])")
_UNIT = re.compile(r"\s*[\[(].*[\])]\s*$")
_NOTHING = ("", "nan", "na", "n/a", "#n/a", "none", "null", "-")
_LONGEST_GAP = 0.26
"""Joints are interpolated between labels that are at most this many seconds apart."""
_BONES = [
    (JOINT[f"{side}_{upper}"], JOINT[f"{side}_{lower}"])
    for upper, lower in (("shoulder", "elbow"), ("elbow", "wrist"), ("knee", "ankle"))
    for side in ("left", "right")
]


@dataclass(frozen=True)
class Skeletons:
    """Labels as a file has them, in metres."""

    stamps: Floats
    """(row,) increasing [s]."""
    joints: Floats
    """(row, 22, 3) [m, the file's frame]."""
    weights: Floats
    """(22,) as `Labels.joint_weights`."""

    def at(self, stamps: Floats) -> tuple[Floats, Bools]:
        """(frame, 22, 3) joints at (frame,) times [s], and whether each frame is labelled."""
        after = self.stamps.searchsorted(stamps).clip(1, len(self.stamps) - 1)
        start, end = self.stamps[after - 1], self.stamps[after]
        share = ((stamps - start) / (end - start)).clip(0, 1).astype(np.float32)[:, None, None]
        between = (start <= stamps) & (stamps <= end) & (end - start <= _LONGEST_GAP)
        beside = np.minimum(np.abs(stamps - start), np.abs(stamps - end)) < 0.01
        return self.joints[after - 1] * (1 - share) + self.joints[after] * share, between | beside


def read_columns(path: Path) -> dict[str, Floats]:
    """A CSV's (row,) columns of times and coordinates by their `plain` names, with NaN for empty cells."""
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise RecordingError(
            f"{path} is not UTF-8 text. Save it as CSV UTF-8, or give an .npz file."
        ) from error
    # The header is the first line with a joint's three columns, and its commonest separator is the table's.
    mentions = (len(re.findall("(?i)shoulder|knee", line)) for line in lines)
    first = next((index for index, count in enumerate(mentions) if count >= 3), None)
    if first is None:
        raise RecordingError(f"{path} has no header like stamp,left_shoulder_x,left_shoulder_y,... Add one.")
    separator = max(",;\t", key=lines[first].count)
    reader = csv.reader(lines[first:], delimiter=separator, skipinitialspace=True)
    try:
        names = [re.sub(r"[^a-z0-9]", "", _UNIT.sub("", name.lower())) for name in next(reader)]
        rows = [(first + reader.line_num, row) for row in reader if "".join(row).strip()]
    except csv.Error as error:
        raise RecordingError(f"{path}, line {first + reader.line_num}: {error}. Correct it.") from error
    known = {
        plain(name)
        for name in ("spine_base", "spine_mid", "spine_shoulder", "left_ear", "right_ear", *JOINT_NAMES)
    }
    wanted = {
        index: name
        for index, name in enumerate(names)
        if name in _TIMES or ((found := _COORDINATE.fullmatch(name)) and plain(found[1]) in known)
    }
    if twice := [name for name, count in Counter(wanted.values()).items() if count > 1]:
        raise RecordingError(f"{path} has the column {twice[0]} twice. Keep one person's columns.")
    table = np.full((len(rows), len(wanted)), np.nan)
    for values, (line, row) in zip(table, rows, strict=True):
        if "".join(row[len(names) :]).strip() or len(row) <= max(wanted, default=0):
            raise RecordingError(
                f"{path}, line {line} has {len(row)} cells for {len(names)} columns. Correct it, and write "
                "decimals with a point."
            )
        for column, index in enumerate(wanted):
            if (cell := row[index].strip().lower()) not in _NOTHING:
                try:
                    values[column] = cell if separator == "," else cell.replace(",", ".")
                except ValueError:
                    raise RecordingError(
                        f"{path}, line {line}: {names[index]} is '{row[index][:40]}'. Give a plain number, "
                        "with a point for decimals, or nothing."
                    ) from None
    return dict(zip(wanted.values(), table.T, strict=True))


def named_joints(columns: dict[str, Floats]) -> dict[str, Floats]:
    """(row, 3) for each joint that has all three columns."""
    return {
        name[:-1]: np.stack([columns[name[:-1] + axis] for axis in "xyz"], 1)
        for name in columns
        if name.endswith("x") and all(name[:-1] + axis in columns for axis in "yz")
    }


def _read_arrays(path: Path) -> tuple[dict[str, Floats], dict[str, Floats]]:
    try:
        with np.load(path) as file:
            times, joints = (
                {name: file[name].astype(float) for name in _TIMES if name in file},
                file["joints"],
            )
            if joints.ndim != 3 or joints.shape[2] != 3:
                raise ValueError(f"joints has shape {joints.shape}")
            if "names" in file:
                names = file["names"].astype(str).tolist()
            elif joints.shape[1] in (22, 24, 55):  # SMPL's and SMPL-X's first 22 are the same
                names, joints = JOINT_NAMES, joints[:, :22]
            else:
                raise ValueError(f"{joints.shape[1]} joints need names")
            return times, dict(zip(names, joints.astype(float).swapaxes(0, 1), strict=True))
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise RecordingError(
            f"{path} cannot be read as joints ({error}). Save `stamps` (frame,), `joints` (frame, joint, 3) "
            "and `names` (joint,), as plain arrays."
        ) from error


def read_skeletons(path: Path) -> Skeletons:
    """Rows that lack a joint are left out, and so are joints that most rows lack."""
    if path.suffix.lower() == ".npz":
        times, named = _read_arrays(path)
    else:
        named = named_joints(times := read_columns(path))
    stamps = next((times[name] for name in _TIMES if name in times), None)
    if stamps is None or any(stamps.shape != each.shape[:1] for each in named.values()):
        raise RecordingError(
            f"{path} has no time for each row. Add `stamp`, in seconds on the recording's clock."
        )
    for positions in named.values():
        positions[~positions.any(1)] = np.nan  # as trackers write a joint that they lost
    joints, weights = as_smplx(
        {name: each for name, each in named.items() if np.isfinite(each).sum() > each.size / 2}
    )
    bones = [(upper, lower) for upper, lower in _BONES if weights[upper] and weights[lower]]
    if not (bones and weights[0] and np.count_nonzero(weights[LIMB_JOINTS]) >= 6):
        found = ", ".join(name for name in JOINT if weights[JOINT[name]]) or "no known joint"
        raise RecordingError(
            f"{path} labels {found}. Give x, y and z of the hips and most limb joints, by their Kinect, "
            "COCO or SMPL names."
        )
    whole = np.isfinite(joints).all((1, 2)) & np.isfinite(stamps)
    stamps, first, rows = np.unique(stamps[whole], return_index=True, return_inverse=True)
    joints, every = joints[whole][first], joints[whole]
    if (clashes := (joints[rows] != every).any((1, 2))).any():
        raise RecordingError(
            f"{path} has different joints for the time {stamps[rows[clashes][0]]}. Keep one person, and "
            "write times with all their decimals."
        )
    if len(stamps) < 2:
        raise RecordingError(f"{path} has under two rows with a time and every joint. Give more.")
    bone = np.median([np.linalg.norm(joints[:, upper] - joints[:, lower], axis=1) for upper, lower in bones])
    unit = next((unit for unit in (1, 100, 1000) if 0.12 < bone / unit < 0.6), None)
    if unit is None:
        raise RecordingError(f"A limb's bone is {bone:.3g} long in {path}. Give positions in m, cm or mm.")
    return Skeletons(stamps, joints / np.float32(unit), weights)

"""One person's 3D joints over time, from a CSV or `.npz` file."""

import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ...core.body.skeleton import JOINT, JOINT_NAMES, JOINTS, LIMB_JOINTS
from ...core.errors import RecordingError
from .archives import checked, opened_archive
from .joint_columns import NamedJoints, read_joint_table
from .joint_names import as_smplx
from .tables import plain_name
from .times import LATEST, is_time_name, named_unit, seconds_per_unit

_LONGEST_GAP = 0.26
"""Joints are interpolated between labels that are at most this many seconds apart."""
_BONES = [
    (JOINT[f"{side}_{upper}"], JOINT[f"{side}_{lower}"])
    for upper, lower in (("shoulder", "elbow"), ("elbow", "wrist"), ("knee", "ankle"))
    for side in ("left", "right")
]
_BONE_LENGTHS = 0.12, 0.6
"""Of anybody's limbs [m]."""
_FARTHEST_JOINT = 8
"""From a body's middle, in the median joint's distance from it. A raised hand is at about 3."""
_ROWS_AT_ONCE = 10_000
_LONG_FILE = 100_000
"""Rows. A longer one is thinned, to save memory."""
_DENSE_ENOUGH = 0.02
"""Across this many seconds, interpolation is right to a millimetre or two."""
_SMPL_COUNTS = (22, 24, 55)
"""Of the joints of SMPL-X's body, of SMPL and of all SMPL-X. Their first 22 are the same."""
_ROOTS = ("pelvis", "spinebase", "hip", "hips")
_CENTRED = 0.02
"""Hips that never leave this ball around the origin are the origin [m]."""


@dataclass(frozen=True)
class Skeletons:
    """Labels as a file has them, in metres."""

    stamps: Floats
    """(row,) increasing [s]."""
    joints: Floats
    """(row, 22, 3) [m, the file's frame]."""
    weights: Floats
    """(22,) as `Labels.joint_weights`."""

    def at(self, stamps: Floats, joints: Ints | slice = slice(None)) -> tuple[Floats, Bools]:
        """(frame, joint, 3) those `joints` at (frame,) times [s], and whether each frame is labelled."""
        after = self.stamps.searchsorted(stamps).clip(1, len(self.stamps) - 1)
        start, end = self.stamps[after - 1], self.stamps[after]
        share = ((stamps - start) / (end - start)).clip(0, 1).astype(np.float32)[:, None, None]
        between = (start <= stamps) & (stamps <= end) & (end - start <= _LONGEST_GAP)
        beside = np.minimum(np.abs(stamps - start), np.abs(stamps - end)) < 0.01
        positions = self.joints[after - 1][:, joints] * (1 - share)
        positions += self.joints[after][:, joints] * share
        return positions, between | beside


def _read_arrays(path: Path) -> NamedJoints:
    fix = "Save `stamps` (frame,), `joints` (frame, joint, 3) and `names` (joint,), as plain arrays."
    with opened_archive(path, "file of joints", fix) as arrays:
        joints = checked(arrays, "joints", (None, None, 3))
        if "names" in arrays:
            names = arrays["names"].astype(str).reshape(joints.shape[1]).tolist()
        elif joints.shape[1] in _SMPL_COUNTS:
            names, joints = list(JOINT_NAMES), joints[:, :JOINTS]
        else:
            raise ValueError(f"{joints.shape[1]} joints need names")
        positions = joints.astype(np.float32, copy=False)
        if not (time := next((name for name in arrays if is_time_name(plain_name(name))), None)):
            return NamedJoints(names, positions)
        times = checked(arrays, time, (len(joints),)).astype(float)
        return NamedJoints(names, positions, times, named_unit(plain_name(time)))


def _blank_lost(positions: Floats) -> None:
    """In (row, joint, 3), set to NaN what trackers write for a lost joint: 0, 0, 0, or a 9999 or the like."""
    for start in range(0, len(positions), _ROWS_AT_ONCE):
        rows = positions[start : start + _ROWS_AT_ONCE]
        rows[(rows[..., 0] == rows[..., 1]) & (rows[..., 1] == rows[..., 2]) | ~np.isfinite(rows).all(2)] = (
            np.nan
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)  # for a row that has no joint at all
            distances = np.linalg.norm(rows - np.nanmedian(rows, 1, keepdims=True), axis=2)
            rows[distances > _FARTHEST_JOINT * np.nanmedian(distances, 1, keepdims=True)] = np.nan


def _refuse_centred(path: Path) -> None:
    raise RecordingError(
        f"The joints of {path} are centred on the hips, so they do not say where the person is. Give "
        "positions in the camera's or the room's frame."
    )


def _read_labels(path: Path) -> tuple[Floats, Floats, Floats]:
    """(row,) times [s], and `as_smplx`'s joints and weights, in the file's order and unit of length."""
    named = _read_arrays(path) if path.suffix.lower() == ".npz" else read_joint_table(path)
    if named.times is None:
        raise RecordingError(f"{path} has no time for each row. Add `stamp`, in seconds.")
    root = next((each for name, each in named.by_name().items() if plain_name(name) in _ROOTS), None)
    if root is not None and len(root) and not root.any():
        _refuse_centred(path)
    _blank_lost(named.positions)
    usual = {name: each for name, each in named.by_name().items() if np.isfinite(each).sum() > each.size / 2}
    with np.errstate(all="ignore"):
        stamps = named.times * seconds_per_unit(named.times, str(path), named.seconds_per_unit)
        return stamps, *as_smplx(usual)


def _in_order(stamps: Floats, joints: Floats, path: Path) -> Ints:
    """The rows that have a time and every joint, by time, and one for each."""
    whole = np.flatnonzero(np.isfinite(joints).all((1, 2)) & (np.abs(stamps) < LATEST))
    rows = whole[np.argsort(stamps[whole], kind="stable")]
    repeats = np.flatnonzero(np.diff(stamps[rows]) == 0)
    for first, second in zip(rows[repeats], rows[repeats + 1], strict=True):
        if (joints[first] != joints[second]).any():
            raise RecordingError(
                f"{path} has different joints for the time {stamps[first]}. Keep one person, and "
                "write times with all their decimals."
            )
    if len(rows) - len(repeats) < 2:
        raise RecordingError(f"{path} has under two rows with a time and every joint. Give more.")
    return np.delete(rows, repeats)


def read_skeletons(path: Path) -> Skeletons:
    """Rows that lack a joint are left out, and so are joints that most rows lack."""
    stamps, joints, weights = _read_labels(path)
    bones = [(upper, lower) for upper, lower in _BONES if weights[upper] and weights[lower]]
    if not (bones and weights[JOINT["pelvis"]] and np.count_nonzero(weights[LIMB_JOINTS]) >= 6):
        found = ", ".join(name for name in JOINT if weights[JOINT[name]]) or "no known joint"
        raise RecordingError(
            f"{path} labels {found}. Give x, y and z of the hips and most limb joints, by their Kinect, "
            "COCO, SMPL or Motive names."
        )
    rows = _in_order(stamps, joints, path)
    if len(rows) > _LONG_FILE:
        rows = rows[:: max(1, int(_DENSE_ENOUGH / np.median(np.diff(stamps[rows]))))]
    joints = joints[rows]
    with np.errstate(over="ignore"):
        bone = np.median([np.linalg.norm(joints[:, one] - joints[:, other], axis=1) for one, other in bones])
    unit = next((unit for unit in (1, 100, 1000) if _BONE_LENGTHS[0] < bone / unit < _BONE_LENGTHS[1]), None)
    if unit is None:
        raise RecordingError(f"A limb's bone is {bone:.3g} long in {path}. Give positions in m, cm or mm.")
    joints /= unit
    hips = joints[:, [JOINT["left_hip"], JOINT["right_hip"]]].mean(1)
    if min(np.abs(hips).max(), np.abs(joints[:, JOINT["pelvis"]]).max()) < _CENTRED:
        _refuse_centred(path)
    return Skeletons(stamps[rows], joints, weights)

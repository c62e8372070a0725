"""MARS (An and Ogras 2021): a TI IWR1443 beside a Kinect v2, in its repository's layout."""

import csv
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..arrays import Floats
from ..body.skeleton import JOINT, JOINTS
from ..errors import RecordingError
from ..frames import Mount, from_right_forward_up
from .scenes import Labels, Scene

MOUNT = Mount(1.0)
RATE = 10.0
"""The files' own times are unreliable."""
CREDIT = "MARS, by Sizhe An and Umit Y. Ogras (2021), MIT licence"

_MOVEMENTS = range(1, 11)
_PARTS = ("train", "validate", "test")
_LIMBS = {"shoulder": 1.0, "elbow": 1.0, "wrist": 1.0, "knee": 1.0, "ankle": 1.0, "hip": 0.2, "foot": 0.2}
_KINECT = {
    "pelvis": (0.3, ["SpineBase"] * 4 + ["SpineMid"]),
    "neck": (0.3, ["SpineShoulder", "Neck"]),
    "head": (0.3, ["Neck", "Head"]),
} | {
    f"{side}_{name}": (weight, [name.title() + side.title()])
    for name, weight in _LIMBS.items()
    for side in ("left", "right")
}
"""For SMPL-X's joints: how alike the label is, and the Kinect joints whose mean it is."""


def read_clip(path: Path) -> list[Floats]:
    """Each frame's (point, 5) points from a `radar_data<movement>.mat`, junk included."""
    import h5py

    try:
        with h5py.File(path) as file:
            (table,) = (np.asarray(array, np.float32) for array in file.values())
        number, _, x, y, z, doppler, intensity, _ = table
    except (OSError, ValueError, TypeError) as error:
        raise RecordingError(
            f"{path} is not a MARS clip, a MATLAB 7.3 file of one 8 x N array ({error}). Check the download."
        ) from error
    points = np.column_stack([from_right_forward_up(np.stack([x, y, z], 1)), intensity, doppler])
    return np.split(points, np.flatnonzero(np.diff(number)) + 1)


def _read_skeletons(path: Path) -> Floats:
    """(frame, 22, 3) joints [m, Kinect's origin, REP-103 axes]. Those it lacks are put at the pelvis."""
    try:
        header, *rows = path.read_text("utf-8-sig").splitlines()
        columns = dict(
            zip(
                next(csv.reader([header])),
                np.loadtxt(rows, np.float32, delimiter=",", ndmin=2).T,
                strict=True,
            )
        )
        known = {
            JOINT[name]: np.mean([[columns[f"{joint}_{axis}"] for axis in "XYZ"] for joint in joints], 0).T
            for name, (_, joints) in _KINECT.items()
        }
    except (ValueError, KeyError) as error:
        raise RecordingError(
            f"{path} is not one of MARS's skeleton tables ({error!r}). Use the file as published."
        ) from error
    return from_right_forward_up(np.stack([known.get(joint, known[0]) for joint in range(JOINTS)], 1))


def read_subject(folder: Path) -> Iterator[tuple[str, Scene]]:
    """Each part of each movement that has skeletons, with the part's name. Labels are uncalibrated."""
    weights = np.zeros(JOINTS, np.float32)
    weights[[JOINT[name] for name in _KINECT]] = [weight for weight, _ in _KINECT.values()]
    clips = [read_clip(folder / f"radar_data{movement}.mat") for movement in _MOVEMENTS]
    for index, part in enumerate(_PARTS):
        if not (table := folder / "timesplit" / f"kinect_data_{part}.csv").exists():
            continue
        pieces = []
        for clip in clips:
            train, validate = math.ceil(0.6 * len(clip)), math.ceil(0.2 * len(clip))
            pieces.append([clip[:train], clip[train : train + validate], clip[train + validate :]][index])
        skeletons, ends = _read_skeletons(table), np.cumsum([len(piece) for piece in pieces])
        if ends[-1] != len(skeletons):
            raise RecordingError(
                f"{table} has {len(skeletons)} rows for {ends[-1]} radar frames. Check the download."
            )
        for movement, frames, joints in zip(_MOVEMENTS, pieces, np.split(skeletons, ends[:-1]), strict=True):
            tags = {
                "origin": "real",
                "dataset": "MARS",
                "credit": CREDIT,
                "kind": "single",
                "subject": folder.name,
                "action": f"movement{movement}",
            }
            yield (
                part,
                Scene.of(np.arange(len(frames)) / RATE, frames, MOUNT, Labels(joints[None], weights), tags),
            )

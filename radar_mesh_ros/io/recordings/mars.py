"""MARS (An and Ogras 2021): a TI IWR1443 beside a Kinect v2, in its repository's layout."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...core.arrays import Floats
from ...core.errors import RecordingError
from ...core.frames import from_right_forward_up
from ...core.pose import Mount
from .archives import DAMAGE, check_size
from .joint_columns import read_joint_table
from .joint_names import as_smplx
from .scenes import Labels, Scene

MOUNT = Mount(1.0)
RATE = 10.0
"""The files' own times are unreliable."""
CREDIT = "MARS, by Sizhe An and Umit Y. Ogras (2021), MIT licence"

_MOVEMENTS = range(1, 11)
_PARTS = ("train", "validate", "test")


def read_clip(path: Path) -> list[Floats]:
    """Each frame's (point, 5) points from a `radar_data<movement>.mat`, junk included."""
    import h5py

    try:
        with h5py.File(path) as file:
            (array,) = file.values()
            check_size(array.nbytes, path)
            table = np.asarray(array, np.float32).reshape(len(array), array.shape[-1])
        number, _, x, y, z, doppler, intensity, _ = table
    except (OSError, AttributeError, *DAMAGE) as error:
        raise RecordingError(
            f"{path} is not a MARS clip, a MATLAB 7.3 file of one 8 x N array ({error}). Check the download."
        ) from error
    points = np.column_stack([from_right_forward_up(np.stack([x, y, z], 1)), intensity, doppler])
    return np.split(points, np.flatnonzero(np.diff(number)) + 1)


def read_subject(folder: Path) -> Iterator[tuple[str, Scene]]:
    """Each part of each movement that has skeletons, with the part's name. Labels are uncalibrated."""
    clips = [read_clip(folder / f"radar_data{movement}.mat") for movement in _MOVEMENTS]
    for index, part in enumerate(_PARTS):
        if not (table := folder / "timesplit" / f"kinect_data_{part}.csv").exists():
            continue
        pieces = []
        for clip in clips:
            train, validate = math.ceil(0.6 * len(clip)), math.ceil(0.2 * len(clip))
            pieces.append([clip[:train], clip[train : train + validate], clip[train + validate :]][index])
        skeletons, weights = as_smplx(read_joint_table(table).by_name())
        skeletons, ends = from_right_forward_up(skeletons), np.cumsum([len(piece) for piece in pieces])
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

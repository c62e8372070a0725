"""Finding what `evaluate` is given, where that is not a dataset of scenes."""

from pathlib import Path

import numpy as np

from ...core.errors import RecordingError
from ...io.recordings import clips
from ...io.recordings.archives import array_names
from ...io.recordings.m4human_layout import m4human_folder
from ...io.source import Source, in_numbered_order
from ..datasets.dataset import RECIPES

_STILL = 0.05
"""Most that an element of a fixed radar's pose may vary over a recording [m, or about rad]."""


def clip_files(path: Path) -> list[Path]:
    """The clip that `path` is, or those in it and in its folders."""
    files = in_numbered_order([*path.glob("*.npz"), *path.glob("*/*.npz")]) if path.is_dir() else [path]
    if not (files and files[0].is_file() and array_names(files[0]) >= clips.ARRAYS):
        return []
    return [file for file in files if array_names(file) >= clips.ARRAYS]


def is_dataset(path: Path) -> bool:
    """Whether a path that holds no clips is meant as a dataset, rather than as a recording."""
    return bool(m4human_folder(path)) or any(path.glob("*/*.npz")) or any(path.glob(RECIPES))


def as_clip(source: Source, skip_bad: bool) -> clips.Clip:
    """The whole recording of a fixed radar."""
    from ...io.recordings.opening import whole_frames  # A machine that only trains may lack its libraries.

    frames = [frame for _, frame in whole_frames(source, skip_bad)]
    poses = [frame.pose for frame in frames if frame.pose]
    if poses and np.ptp([pose.matrix for pose in poses], axis=0).max() > _STILL:
        raise RecordingError(f"The radar moves in {source.name}. Record while it stands still.")
    width = max(frame.points.shape[1] for frame in frames)
    points = [np.pad(frame.points, ((0, 0), (0, width - frame.points.shape[1]))) for frame in frames]
    stamps = np.array([(frame.stamp_ns - frames[0].stamp_ns) / 1e9 for frame in frames])
    return clips.Clip(stamps, points, poses[0].mount if poses else source.mount, {})

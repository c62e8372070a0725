"""Reading recordings and writing results."""

import itertools
import json
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.frames import Frame
from ...core.pose import Pose
from ...io.exports.formats import writer_for
from ...io.exports.results import Result
from ...io.recordings.bag_writer import write_bag
from ...io.recordings.opening import open_recording, whole_frames
from ...perception.pipeline import Pipeline
from .timing import MOUNT, Timing, mean_points, there_and_back, timed


def _write_table(path: Path, frames: list[Frame]) -> None:
    rows = np.vstack(
        [np.column_stack([np.full(len(each.points), each.stamp), each.points]) for each in frames]
    )
    np.savetxt(path, rows, "%.4f", ",", header="time,x,y,z,snr,doppler", comments="")


def _write_replay(path: Path, frames: list[Frame]) -> None:
    """As TI's visualiser does: x right, y range, z, velocity and SNR, at times in milliseconds."""
    data = [
        {
            "timestamp": 1000 * frame.stamp,
            "frameData": {"pointCloud": (frame.points[:, [1, 0, 2, 4, 3]] * (-1, 1, 1, 1, 1)).tolist()},
        }
        for frame in frames
    ]
    path.write_text(json.dumps({"data": data}, indent=4))


def _write_posed_bag(path: Path, frames: list[Frame]) -> None:
    write_bag(path, (replace(frame, pose=Pose(MOUNT, x=frame.stamp % 5)) for frame in frames), None)


_RECORDINGS: dict[str, tuple[str, Callable[[Path, list[Frame]], object], dict[str, Any]]] = {
    "a bag": ("bag", lambda path, frames: write_bag(path, frames, MOUNT), {}),
    "a bag with poses": ("posed", _write_posed_bag, {}),
    "a CSV table": ("points.csv", _write_table, {"axes": "forward,left,up", "unit": "m"}),
    "TI's replay JSON": ("replay_1.json", _write_replay, {}),
}
_EXPORTS = {
    ".npz": ("out.npz", ""),
    ".csv": ("out.csv", ""),
    ".bvh": ("out.bvh", ""),
    ".bvh, rigid": ("rigid.bvh", "rigid"),
    "AMASS": ("amass.npz", "amass"),
}


def time_readers(points: list[Floats], count: int) -> Iterator[Timing]:
    """Opening each kind of recording of a sparse radar and reading it through, as a share for each frame."""
    frames = list(itertools.islice(there_and_back(points), count))
    with tempfile.TemporaryDirectory() as folder:
        for name, (file, write, options) in _RECORDINGS.items():
            write(path := Path(folder, file), frames)
            seconds = timed(lambda: sum(1 for _ in whole_frames(open_recording(path, **options))))  # noqa: B023
            yield Timing(f"read {name}", [seconds / count], mean_points(points))


def time_exports(model: str, points: list[Floats], count: int) -> Iterator[Timing]:
    """Writing each kind of file that `infer` does, as a share for each frame."""
    pipeline = Pipeline(model, MOUNT.height)
    results = [
        Result(index, frame.stamp, pipeline.step(frame.points, frame.stamp), Pose(MOUNT))
        for index, frame in enumerate(itertools.islice(there_and_back(points), count))
    ]
    people = float(np.mean([len(result.people) for result in results]))
    with tempfile.TemporaryDirectory() as folder:
        for name, (file, variant) in _EXPORTS.items():
            path = Path(folder, file)
            seconds = timed(lambda: writer_for(path, variant)(results, path))  # noqa: B023
            yield Timing(f"write {name}", [seconds / count], people=people)

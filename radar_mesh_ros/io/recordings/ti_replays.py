"""The `replay_<n>.json` files of TI's Industrial Visualizer."""

import json
import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.errors import RecordingError
from ...core.frames import Frame, check_point_count, from_right_forward_up
from ...core.pose import Mount, Pose
from ..source import Frames, Source, name_of, say_cut_off
from .archives import DAMAGE
from .ti_captures import RATE, say_damaged
from .times import advancing, seconds_per_unit

MAX_BYTES = 256 << 20
"""Of one file, which is read whole. The visualiser starts a new one every 100 frames."""
_UNPARSED = (1, 2)
"""The visualiser's `error` for a packet whose header, or a TLV's, it could not read."""
_HIGHEST_MIDDLE = 1.9
"""The median point of people is never higher above the floor than this [m]."""


@dataclass(frozen=True)
class _Part:
    """One file."""

    times: Floats
    """(frame,) in the file's unit."""
    clouds: list[Floats]
    """`Frame.points`, but as the file has them: some may be in the room's frame."""
    pose: Pose | None
    """From the configuration's `sensorPosition`."""
    damaged: int


def _sensor_position(config: list[str]) -> Pose | None:
    """That line ends in a height [m], a turn to the right and a tilt downwards [degrees]."""
    for words in map(str.split, config):
        if words[:1] == ["sensorPosition"]:
            height, turn, tilt = map(float, words[-3:])
            return Pose(Mount(height, math.radians(tilt)), yaw=-math.radians(turn))
    return None


def _points(frame: Any) -> Floats:
    """The visualiser's rows start with x (right), y (range), z, velocity and SNR."""
    rows = [row[:5] for name in ("pointCloud", "pointCloudMinor") for row in frame.get(name) or ()]
    check_point_count(len(rows), "frame")
    with np.errstate(over="ignore"):
        table = np.array(rows, np.float32).reshape(len(rows), 5)
    return np.column_stack([from_right_forward_up(table[:, :3]), table[:, 4], table[:, 3]])


def _read_part(path: Path) -> _Part:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is over {MAX_BYTES >> 20} MB")
        replay = json.loads(path.read_bytes())
        parsed = [
            each
            for each in replay["data"]
            if each["frameData"] and each["frameData"].get("error") not in _UNPARSED
        ]
        return _Part(
            np.array([float(each["timestamp"]) for each in parsed]),
            [_points(each["frameData"]) for each in parsed],
            _sensor_position(replay.get("cfg") or []),
            len(replay["data"]) - len(parsed),
        )
    except (*DAMAGE, AttributeError) as error:
        raise RecordingError(
            f"{path} is not a replay of TI's visualiser, with a `timestamp` and `frameData` for each "
            f"entry of `data` ({error!r}). Give the file as it was saved."
        ) from error


def _drawn_frames(clouds: list[Floats], pose: Pose, drawn_before: bool) -> int:
    """How many of a part's first frames are in the room's frame.

    The visualiser moves points by `sensorPosition`, in place, to draw them, and saves a part after drawing
    all its frames but the last. Programs that borrow its parser draw none.
    """
    *earlier, last = (points[np.isfinite(points[:, :3]).all(1), :3] for points in clouds)
    if not (earlier := [points for points in earlier if len(points)]):
        return 0
    if len(last):
        end, before = np.median(last, 0), np.median(earlier[-1], 0)
        if 2 * np.linalg.norm(pose.to_sensor(before) - end) < np.linalg.norm(before - end):
            return len(clouds) - 1
    middle = np.median(np.concatenate(earlier), 0)
    too_high = middle[2] < _HIGHEST_MIDDLE < pose.to_world(middle)[2]
    return len(clouds) if too_high or (drawn_before and not len(last)) else 0


def _parts(paths: Sequence[Path]) -> Iterator[_Part]:
    for path in paths:
        try:
            yield _read_part(path)
        except RecordingError:
            if path != paths[-1] or len(paths) == 1:
                raise
            say_cut_off(path)


def open_replay(paths: Sequence[Path], rate: float | None) -> Source:
    """The parts, in order, as one recording. Its mounting is the configuration's."""
    name, first = name_of(paths), _read_part(paths[0])
    unit = seconds_per_unit(first.times, name)
    mount = first.pose.mount if first.pose and first.pose.mount.height else None
    if mount:
        logging.getLogger(__name__).warning(
            "%s was configured for a sensor %g m up and tilted by %.0f degrees. If it was not there, give "
            "mount_height and mount_pitch.",
            *(name, mount.height, math.degrees(mount.pitch)),
        )

    def frames() -> Frames:
        damaged = drawn = 0
        previous: Floats = np.zeros(0)
        for part in _parts(paths):
            if part.pose and part.clouds:
                drawn = _drawn_frames(part.clouds, part.pose, bool(drawn))
                for points in part.clouds[:drawn]:
                    points[:, :3] = part.pose.to_sensor(points[:, :3])
            # Some versions save all frames so far in every part.
            goes_on = len(part.times) > len(previous) and (part.times[: len(previous)] == previous).all()
            repeated = len(previous) if goes_on else 0
            stamps = advancing(part.times * unit, name, rate or RATE)
            for stamp, points in zip(stamps[repeated:], part.clouds[repeated:], strict=True):
                yield Frame(round(stamp * 1e9), points)
            damaged, previous = damaged + part.damaged, part.times
        say_damaged(name, damaged)

    return Source(name, frames, mount, "ti")

"""A table with a row for each of a radar's points, and a column of frame numbers, of times, or both."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats
from ...core.errors import RecordingError, SettingError
from ...core.frames import MAX_POINTS, Frame
from ...perception.monitors.radars import model_for
from ..messages.clouds import axes_matrix
from ..messages.drivers import stamps_advance
from ..source import Frames, Source
from .point_columns import PointColumns, find_header
from .tables import Block, Table, plain_name
from .times import LATEST, LONGEST_PERIOD, named_unit, seconds_per_unit

_INTENSITY, _VELOCITY, _FRAME, _TIME = range(3, 7)
"""The columns of a block after x, y and z, whatever the file's are."""
_SHORTEST_PERIOD = 0.004
"""Times that are closer than this are of points, not of frames [s]."""
_LONGEST_EMPTY = 600
"""Most frame numbers in a row that are taken to be frames without points. More are a pause."""
_RESTART = 10
"""A frame number that falls by more than this is a counter that starts again. Less is disorder."""


class _Group(NamedTuple):
    """The rows of one frame."""

    line: int
    rows: Floats


def _blocks(columns: PointColumns) -> Iterator[Block]:
    """With all seven columns. One that the file lacks is 1."""
    places = [*columns.xyz, columns.intensity, columns.velocity, columns.frame, columns.time]
    present = [place is not None for place in places]
    for lines, values in columns.table.blocks([place for place in places if place is not None], columns.time):
        whole = np.ones((len(values), len(places)))
        whole[:, present] = values
        yield Block(lines, whole)


def _changes(values: Floats) -> int:
    return int(np.count_nonzero(values[1:] != values[:-1]))


def _key(columns: PointColumns, sample: Floats) -> int:
    """The column that tells frames apart. Some programs give a point's number a frame's name."""
    if columns.frame is None:
        return _TIME
    numbers, times = sample[:, _FRAME], sample[:, _TIME]
    restarts = np.count_nonzero(numbers[1:] < numbers[:-1])
    counts_points = 0 < _changes(times) <= 2 * restarts and _changes(numbers) > 0.9 * (len(sample) - 1)
    return _TIME if counts_points else _FRAME


def _groups(columns: PointColumns, key: int) -> Iterator[_Group]:
    path, open_group = columns.table.path, None
    for lines, values in _blocks(columns):
        if not (sound := np.isfinite(values[:, _FRAME:]).all(1)).all():
            raise RecordingError(f"{path}, line {lines[~sound][0]} has no frame or time. Give each row one.")
        starts = np.flatnonzero(values[1:, key] != values[:-1, key]) + 1
        for start, end in pairwise([0, *starts.tolist(), len(values)]):
            group = _Group(int(lines[start]), values[start:end])
            if open_group and open_group.rows[0, key] == group.rows[0, key]:
                group = _Group(open_group.line, np.concatenate([open_group.rows, group.rows]))
            elif open_group:
                yield open_group
            if len(group.rows) > MAX_POINTS:
                raise RecordingError(
                    f"{path}, line {group.line} starts a frame of over {MAX_POINTS:,} points."
                )
            open_group = group
    if open_group:
        yield open_group


@dataclass(frozen=True)
class _Timing:
    """Where stamps come from: the time column, or else the frame numbers."""

    seconds_per_unit: float | None
    period: float
    """Between frames [s]."""
    number_step: float
    """By how much the frame number usually goes up."""


def _timing(columns: PointColumns, key: int, sample: Floats, rate: float | None) -> _Timing:
    path = columns.table.path
    firsts = sample[np.r_[True, sample[1:, key] != sample[:-1, key]]]
    firsts = firsts[np.isfinite(firsts[:, _FRAME:]).all(1)].clip(-1e30, 1e30)
    steps = np.diff(firsts[:, _FRAME])
    number_step = float(steps[steps > 0].min()) if key == _FRAME and (steps > 0).any() else 1.0
    problem = "has frame numbers, but no times"
    if columns.time is not None:
        times = firsts[:, _TIME]
        unit = seconds_per_unit(times, str(path), named_unit(plain_name(columns.table.names[columns.time])))
        period = float(np.median(np.abs(np.diff(times)))) * unit if len(times) > 1 else LONGEST_PERIOD / 2
        if _SHORTEST_PERIOD < period < LONGEST_PERIOD and stamps_advance((times * unit * 1e9).tolist()):
            return _Timing(unit, period, number_step)
        problem = f"has times that go up by {period:.3g} s, and so do not tell its frames apart"
        if key == _TIME:
            raise RecordingError(
                f"{path} {problem}. Add a column `frame`, or name the unit, as in `time_ms`."
            )
    if rate is None:
        raise SettingError(f"{path} {problem}. Give its frames a second as frame_rate (--frame-rate).")
    return _Timing(None, 1 / rate, number_step)


def _stamped(columns: PointColumns, key: int, timing: _Timing) -> Iterator[tuple[float, Floats]]:
    """Each frame's stamp [s] and rows. A frame without points has no row, so missing numbers are those."""
    stamp, number = None, 0.0
    for line, rows in _groups(columns, key):
        before, numbers_on = stamp, (float(rows[0, _FRAME]) - number) / timing.number_step
        frames_on = numbers_on if key == _FRAME and numbers_on > 0 else 1
        if timing.seconds_per_unit:
            stamp = float(rows[0, _TIME]) * timing.seconds_per_unit
            in_order = before is None or stamp >= before
        else:
            stamp = 0.0 if before is None else before + frames_on * timing.period
            restarted = numbers_on < -_RESTART and rows[0, _FRAME] < number / 2
            in_order = before is None or numbers_on > 0 or restarted
        if not (in_order and abs(stamp) < LATEST):
            problem = "has a time after 2038" if in_order else "goes back in time"
            raise RecordingError(
                f"{columns.table.path}, line {line} {problem}. Keep one recording, sorted by frame or time."
            )
        if before is not None and frames_on <= _LONGEST_EMPTY:
            missing = min(round(frames_on), round((stamp - before) / timing.period)) - 1
            for index in range(1, missing + 1):
                yield before + (stamp - before) * index / (missing + 1), rows[:0]
        number = float(rows[0, _FRAME])
        yield stamp, rows[~np.isnan(rows[:, :_INTENSITY]).all(1)]


def open_table(path: Path, axes: str, unit: str, rate: float | None) -> Source:
    """Read as it is needed. Its units and its frames' pace are judged by its first block of rows."""
    columns = PointColumns.of(Table(path, find_header, "frame,x,y,z,doppler,snr"))
    if not (first := next(_blocks(columns), None)):
        raise RecordingError(f"{path} has no rows under its header. Check that it is the right recording.")
    if not axes:
        raise SettingError(
            f"{path} does not say which way its x, y and z point. Say so with axes: --axes right,forward,up "
            "for TI's programs, or forward,left,up for ROS's."
        )
    sample, turn = first.values, axes_matrix(axes)
    placed = sample[np.isfinite(sample[:, :_INTENSITY]).any(1), :_FRAME]
    if len(placed) and np.isnan(placed).all(0).any():
        raise RecordingError(
            f"{path} has an empty column for a coordinate, the intensity or the velocity. Fill or delete it."
        )
    scales = np.ones(_VELOCITY if columns.velocity is None else _VELOCITY + 1)
    scales[:_INTENSITY] = columns.metres_per_unit(unit, sample[:, :_INTENSITY])
    scales[_VELOCITY:] = columns.speed_per_unit(sample[:, _VELOCITY])
    key = _key(columns, sample)
    timing = _timing(columns, key, sample, rate)

    def frames() -> Frames:
        for stamp, rows in _stamped(columns, key, timing):
            with np.errstate(over="ignore", invalid="ignore"):
                points = (rows[:, : len(scales)] * scales).astype(np.float32)
                if turn is not None:
                    points[:, :_INTENSITY] = points[:, :_INTENSITY] @ turn
            yield Frame(round(stamp * 1e9), points)

    first_frames = np.split(sample[:, :_VELOCITY], np.flatnonzero(sample[1:, key] != sample[:-1, key]) + 1)
    model = model_for(rows * scales[:_VELOCITY] for rows in first_frames if np.isfinite(rows).all())
    return Source(str(path), frames, model=model)

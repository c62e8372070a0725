"""People read back from what was written of them: `infer`'s `.npz`, or a bag of `human_mesh`."""

import math
import zipfile
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from ...core.body.model import BodyModel, load_body
from ...core.body.person import from_records
from ...core.errors import FrameError, RecordingError
from ...core.pose import Pose
from ..messages import mount as mount_message
from ..messages.clouds import stamp_ns
from ..messages.people import FIELDS, PEOPLE_TOPIC, REQUIRED, people_from_message, person_records
from ..recordings.archives import DAMAGE, array_names, checked, opened_archive, read_header
from ..recordings.bag_files import CLOUD, POSE, Bag
from .results import Result
from .spool import CHUNK

_ROW_ARRAYS = {"stamp", "frame", *(REQUIRED.names or ())}
_MOST_VALUES = 100
"""In one row of any array. The widest has 66."""
_FIX = "Write it again with `radar-mesh infer`."
_SILENCE = 2.0
"""No `human_mesh` for this long means that the radar was blind [s]. It is the nodes' default `timeout`."""
_POSE_LEAD_NS = 10**8
_POSES_KEPT = 100


def is_result_file(path: Path) -> bool:
    """Whether `infer` wrote it."""
    return path.is_file() and array_names(path) >= _ROW_ARRAYS


def _chunks(archive: zipfile.ZipFile, name: str) -> Iterator[Any]:
    """An array, `CHUNK` rows at a time."""
    with archive.open(f"{name}.npy") as file:
        (rows, *row_shape), column_major, dtype = read_header(file)
        width = math.prod(row_shape)
        if column_major or dtype.kind not in "biuf" or not 0 < width <= _MOST_VALUES:
            raise ValueError(f"{name} is not a row of numbers for each person")
        for start in range(0, rows, CHUNK):
            count = min(CHUNK, rows - start)
            yield np.frombuffer(file.read(count * width * dtype.itemsize), dtype).reshape(count, *row_shape)


def _rows(path: Path, body: BodyModel) -> Iterator[Result]:
    """One result for each row, with its one person."""
    names = sorted(array_names(path) & {*_ROW_ARRAYS, *FIELDS, "pose", "key"})
    try:
        with zipfile.ZipFile(path) as archive:
            for pieces in zip(*(_chunks(archive, name) for name in names), strict=True):
                columns = dict(zip(names, pieces, strict=True))
                for row, person in enumerate(from_records(person_records(columns), body)):
                    placed = "pose" in columns and not np.isnan(columns["pose"][row]).any()
                    yield Result(
                        int(columns["frame"][row]),
                        float(columns["stamp"][row]),
                        [person],
                        Pose.of(columns["pose"][row]) if placed else None,
                        key=tuple(columns["key"][row].tolist()) if "key" in columns else None,
                    )
    except DAMAGE as error:
        raise RecordingError(f"{path} is not a readable result ({error}). {_FIX}") from error


def _blind_frames(path: Path) -> list[Result]:
    if "blind_frame" not in array_names(path):
        return []
    with opened_archive(path, "result", _FIX) as arrays:
        indices = checked(arrays, "blind_frame", (None,))
        stamps = checked(arrays, "blind_stamp", indices.shape)
    return [
        Result(int(index), float(stamp), blind="The radar was blind.")
        for index, stamp in zip(indices, stamps, strict=True)
    ]


def file_results(path: Path, body_model: str) -> Iterator[Result]:
    """The frames of `infer`'s `.npz`. Of each run of frames without anyone, only the first is given."""
    blind = _blind_frames(path)[::-1]
    previous = None
    for _, group in groupby(_rows(path, load_body(body_model)), lambda row: row.index):
        rows = list(group)
        result = replace(rows[0], people=[row.people[0] for row in rows])
        while blind and (blind[-1].stamp < result.stamp or 0 <= blind[-1].index < result.index):
            previous = blind.pop()
            yield previous
        if previous and 0 <= previous.index < result.index - 1:
            period = (result.stamp - previous.stamp) / (result.index - previous.index)
            yield Result(previous.index + 1, previous.stamp + period, pose=previous.pose, key=previous.key)
        yield result
        previous = result
    yield from reversed(blind)


def people_topic(bag: Bag, topic: str) -> str | None:
    """The `human_mesh` to read: the one named, or the only one of a bag that has no radar frames."""
    named = {name for name, kind in bag.topics if kind == CLOUD and name.split("/")[-1] == PEOPLE_TOPIC}
    if topic:
        return next((name for name in named if name.strip("/") == topic.strip("/")), None)
    if bag.radar_topics():
        return None
    if len(named) > 1:
        raise RecordingError(
            f"The bag has several lists of people. Set --topic to one of {', '.join(sorted(named))}."
        )
    return next(iter(named), None)


class _Poses:
    """A bag's `radar/pose` beside its `human_mesh`, or else its `radar/mount`."""

    def __init__(self, bag: Bag, namespace: str) -> None:
        self._bag = bag
        self._messages = bag.messages(namespace + mount_message.POSE_TOPIC, POSE)
        self._upcoming = next(self._messages, None)
        self._recent: OrderedDict[int, Pose] = OrderedDict()
        mounting = next(bag.messages(namespace + mount_message.TOPIC, POSE), None)
        self._latest = Pose(mount_message.read_mount(bag.decode(mounting))) if mounting else None

    def at(self, stamp: int, recorded: int) -> Pose | None:
        """For a message with this stamp and this time of recording [ns]; the latest if none matches."""
        while (message := self._upcoming) and (
            not self._recent or message.time_ns < recorded + _POSE_LEAD_NS
        ):
            self._upcoming = next(self._messages, None)
            decoded = self._bag.decode(message)
            self._latest = self._recent[stamp_ns(decoded)] = mount_message.read_pose(decoded)
            if len(self._recent) > _POSES_KEPT:
                self._recent.popitem(last=False)
        return self._recent.get(stamp, self._latest)


def bag_results(bag: Bag, topic: str, body_model: str) -> Iterator[Result | FrameError]:
    """Each message of a `human_mesh` topic. A long silence is given as a blind result."""
    poses = _Poses(bag, topic.removesuffix(PEOPLE_TOPIC))
    last = math.inf
    for index, message in enumerate(bag.messages(topic, CLOUD)):
        try:
            cloud = bag.decode(message)
            people = people_from_message(cloud, body_model)
            pose = poses.at(stamp_ns(cloud), message.time_ns)
        except FrameError as error:
            yield error
            continue
        stamp = (stamp_ns(cloud) or message.time_ns) / 1e9
        if stamp - last > _SILENCE:
            yield Result(-1, last + _SILENCE, blind=f"Nothing was published for {stamp - last:.1f} s.")
        yield Result(index, stamp, people, pose)
        last = stamp

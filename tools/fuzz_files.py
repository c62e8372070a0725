"""The targets of `tools.fuzz` that read a file: each takes its bytes."""

import gzip
import io
import json
import logging
import pickle
import struct
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import lmdb
import msgpack
import numpy as np

from radar_mesh_ros.core.errors import RadarMeshError
from radar_mesh_ros.io.recordings import m4human_files
from radar_mesh_ros.io.recordings.joint_files import read_skeletons
from radar_mesh_ros.io.recordings.opening import open_recording, whole_frames

_SEPARATOR = b"\n--\n"
"""Between the members of an archive, which is built around them: no mutation would keep its checksums."""
_MEMBERS = (
    ("points", "counts", "stamps", "about", "path"),
    ("xyz_mm", "values", "offsets", "stamps", "about", "joints"),
)
logging.disable(logging.WARNING)


@contextmanager
def _file(name: str, data: bytes) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder, suppress(RadarMeshError):
        (path := Path(folder, name)).write_bytes(data)
        yield path


def _stamps(name: str, data: bytes, axes: str = "") -> list[int]:
    """Of a recording's frames, each of which must have `Frame.points` and a stamp that fits a header."""
    stamps = []
    with _file(name, data) as path:
        for _, frame in whole_frames(open_recording(path, axes=axes, frame_rate=10)):
            assert frame.points.shape[1] in (4, 5)
            assert abs(frame.stamp) < 2**31
            stamps.append(frame.stamp_ns)
    return stamps


def points(data: bytes) -> None:
    """A table's frames must be in order."""
    stamps = _stamps("a.csv", data, "right,forward,up")
    assert stamps == sorted(stamps)


def joints(data: bytes) -> None:
    """Labels must be finite, and their times must rise."""
    with _file("a.csv", data) as path:
        skeletons = read_skeletons(path)
        assert np.isfinite(skeletons.joints).all()
        assert (np.diff(skeletons.stamps) > 0).all()


def replay(data: bytes) -> None:
    """Of TI's visualiser."""
    _stamps("a.json", data)


def archive(data: bytes) -> None:
    """A clip or a scene, by the count of its members."""
    members = data.split(_SEPARATOR)
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as file:
        for name, member in zip(_MEMBERS[len(members) > len(_MEMBERS[0])], members, strict=False):
            file.writestr(f"{name}.npy", member)
    _stamps("a.npz", packed.getvalue())


def m4human(data: bytes) -> None:
    """The pickled splits, or by the first byte, a value in one of the databases."""
    kind, value, frames = data[:1], data[1:], np.array([0])
    with _file("indeces.pkl.gz", gzip.compress(value, 1)) as path:
        if kind == b"s":
            m4human_files.read_splits(path.parent, "p1", "s1")
            return
        name = str(path.with_name("indicator.lmdb"))
        with (
            lmdb.open(name, subdir=False, lock=False, sync=False) as store,
            store.begin(write=True) as writer,
        ):
            writer.put(b"[1, 1, 0]", value)
        if kind == b"p":
            assert m4human_files.read_points(path.parent, "indicator", (1, 1), frames)[0].nbytes <= len(value)
        elif kind == b"f":
            m4human_files.read_fields(path.parent, "indicator", (1, 1), frames, {"trans": (3,)})
        else:
            m4human_files.read_frame_numbers(path.parent)


def _packed(*arrays: object) -> bytes:
    members = []
    for array in arrays:
        np.save(file := io.BytesIO(), np.asarray(array))
        members.append(file.getvalue())
    return _SEPARATOR.join(members)


def seeds() -> dict[str, list[bytes]]:
    """Valid inputs to start from."""
    parts = ("hip", "knee", "ankle", "shoulder", "elbow", "wrist")
    names = [f"{side}_{part}" for side in "LR" for part in parts]
    body = "".join(f",2,{index // 6},0.{3 * (index % 3) + 1}" for index in range(len(names)))
    rows = f"0{body}\n0.1{body}\n"
    flat = "time" + "".join(f",{name}_{axis}" for name in names for axis in "xyz")
    stacked = "".join(f",{name},," for name in names) + "\nTime (Seconds)" + ",X,Y,Z" * len(names)
    entries = [
        {"frameData": {"pointCloud": [[0, 2, 0, 1, 9]]}, "timestamp": 1.8e12 + 55 * at} for at in range(3)
    ]
    about = json.dumps(
        {"format": 3, "mount": [1, 0, 0], "mount_height": 1, "tags": {"origin": "real", "dataset": "a"}}
    )
    array = {"__nd__": True, "dtype": "float32", "shape": [3], "data": bytes(12)}
    splits = {"p1": {"s1": {name: [[1, 1, 0], [1, 2, 3]] for name in ("train", "val", "test")}}}
    return {
        "points": [
            b"frame,x,y,z,doppler,snr\n1,0.1,2,0,0.5,9\n1,0.2,2,0,0,9\n3,0,2,1,0,8\n",
            b"Walk\ntime;x;y;z;v\nms;mm;mm;mm;cm/s\n50;1;2000;3;0,5\n100;1;2000;3;0,5\n",
            b"frame,time,x,y,z\n1,2026-01-31 12:00:00.1Z,0,2,0\n2,2026-01-31 12:00:00.2Z,0,2,0\n",
        ],
        "joints": [f"{header}\n{rows}".encode() for header in (flat, stacked)],
        "replay": [json.dumps({"cfg": ["sensorPosition 2 0 15"], "data": entries}).encode()],
        "archive": [
            _packed(np.ones((3, 5)), [1, 2], [0, 0.1], about, np.ones((2, 2))),
            _packed(
                np.ones((3, 3), "i2"), np.ones((1, 3)), [0, 1, 3], [0, 0.1], about, np.ones((0, 2, 22, 3))
            ),
        ],
        "m4human": [
            b"s" + pickle.dumps(splits, 2),
            b"p" + struct.pack("<3I8f", 2, 2, 4, *range(8)),
            b"f" + msgpack.packb({"trans": array}),
            b"i" + msgpack.packb([1, 1, 0]),
        ],
    }


TARGETS: dict[str, Callable[[bytes], None]] = {
    target.__name__: target for target in (points, joints, replay, archive, m4human)
}

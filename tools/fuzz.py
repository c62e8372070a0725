"""Coverage-guided fuzzing of a reader: `python -m tools.fuzz TARGET -max_total_time=600`.

The targets are ti, vayyar, cloud, bag, points, joints, replay, archive and m4human. It needs
`pip install atheris`. Any exception but a `RadarMeshError` is a finding, as is a broken invariant.
"""

import struct
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import atheris
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

with atheris.instrument_imports(include=["radar_mesh_ros"]):
    from radar_mesh_ros.core.errors import FrameError
    from radar_mesh_ros.io.messages import clouds, reflections
    from radar_mesh_ros.io.recordings import salvage
    from radar_mesh_ros.io.sensors import ti_packets, vayyar_packets
    from tools import fuzz_files

_NAMES = (*(reflections.RECORD.names or ()), "snr", "I", "doppler", "")


def ti(data: bytes) -> None:
    """The frames must not depend on where the stream is split."""
    cut = data[-1] * len(data) // 256 if data else 0
    first, rest = ti_packets.decode(data[:cut])
    split, whole = first + ti_packets.decode(rest + data[cut:])[0], ti_packets.decode(data)[0]
    keys = [
        [str(each) if isinstance(each, FrameError) else each.tobytes() for each in frames]
        for frames in (split, whole)
    ]
    assert keys[0] == keys[1]


def vayyar(data: bytes) -> None:
    """Arrays must lie within the message, and a tensor must give at most a point for each voxel."""
    with suppress(FrameError):
        for array in vayyar_packets.decode(data)[1].values():
            assert array.nbytes <= len(data)
            assert len(vayyar_packets.tensor_points(array, 1.5, (0, 0.2, 0, 0.2, 0, 0.2))) <= array.size


def cloud(data: bytes) -> None:
    """A description of a PointCloud2, then its data."""
    if len(data) < 18 or len(data) < (end := 18 + 10 * (data[17] % 16)):
        return
    height, width, step, row_step, big = struct.unpack_from("<4I?", data)
    fields = [
        SimpleNamespace(name=_NAMES[name % len(_NAMES)], datatype=kind, offset=offset, count=count)
        for name, kind, offset, count in struct.iter_unpack("<2B2I", data[18:end])
    ]
    message = SimpleNamespace(
        height=height,
        width=width,
        point_step=step,
        row_step=row_step,
        is_bigendian=big,
        fields=fields,
        data=data[end:],
    )
    with suppress(FrameError):
        assert len(clouds.radar_points(message)) == height * width
    with suppress(FrameError):
        assert all(np.isfinite(each.rows[:4]).all() for each in reflections.read_reflections(message)[0])


def bag(data: bytes) -> None:
    """The readers of MCAP and ROS 1 bags that have no index."""
    with tempfile.NamedTemporaryFile(suffix=".mcap") as file:
        Path(file.name).write_bytes(data)
        assert all(isinstance(message.raw, bytes) for message in salvage.scan(Path(file.name)))


def _bags() -> list[bytes]:
    bags = []
    for mode in (None, "BZ2", "LZ4", "NONE", "STORAGE", "MESSAGE"):
        with tempfile.TemporaryDirectory() as folder:
            writer: Any
            if mode in (None, "BZ2", "LZ4"):
                writer = rosbag1.Writer(file := Path(folder, "a.bag"))
                if mode:
                    writer.set_compression(writer.CompressionFormat[mode])
            else:
                writer = rosbag2.Writer(
                    Path(folder, "a"), version=9, storage_plugin=rosbag2.StoragePlugin.MCAP
                )
                writer.set_compression(rosbag2.CompressionMode[str(mode)], rosbag2.CompressionFormat.ZSTD)
                file = Path(folder, "a", "a.mcap")
            with writer:
                connection = writer.add_connection(
                    "/a", "std_msgs/msg/Bool", typestore=get_typestore(Stores.LATEST)
                )
                for time_ns in range(3):
                    writer.write(connection, time_ns, b"message")
            bags.append(file.read_bytes())
    return bags


def _seeds() -> dict[str, list[bytes]]:
    """Valid inputs to start from."""
    payloads = [
        (1, 1, struct.pack("<2H", 2, 9) + bytes(24)),
        (3, 1, bytes(32)),
        (3, 1000, bytes(32)),
        (5, 301, bytes(40)),
        (3, 1020, bytes(36)),
    ]
    packets = [
        (
            ti_packets.MAGIC
            + struct.pack("<10I", sdk << 24, 128, 0xA6843, 1, 0, 2, 2, 0, kind, len(payload))
            + payload
            + struct.pack("<2I8x", 7, 8)
        ).ljust(128, b"\0")
        for sdk, kind, payload in payloads
    ]
    for start, payload in (
        ((92, 0xA6843), bytes(36)),
        ((0xA1642, 0, 96), bytes(36)),
        ((0xA1642, 0, 80), bytes(20)),
    ):
        header = struct.pack(f"<{len(start) + 7}I2H", 3 << 24, *start, *[0] * 6, 1, 0)
        packets.append(ti_packets.MAGIC + header + struct.pack("<2I", 6, 8 + len(payload)) + payload)
    names = b"BINARY_DATA\x1en\x1frawImage_XYZ"
    message = (
        struct.pack("<4xI", len(names))
        + names
        + struct.pack("<4x2Ii4x5I8f", 4, 0, 7, 6, 3, 2, 2, 2, *range(8))
    )
    records = np.ones(3, reflections.RECORD)
    records["anchor"][1:] = 0
    fields = clouds.describe_fields(records.dtype)
    layout = b"".join(
        struct.pack("<2B2I", number, each["datatype"], each["offset"], 1)
        for number, each in enumerate(fields)
    )
    described = (
        struct.pack("<4I?B", 1, 3, records.itemsize, 0, False, len(fields)) + layout + records.tobytes()
    )
    return {"ti": [*packets, b"".join(packets)], "vayyar": [message], "cloud": [described], "bag": _bags()}


if __name__ == "__main__":
    targets = {"ti": ti, "vayyar": vayyar, "cloud": cloud, "bag": bag} | fuzz_files.TARGETS
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate((_seeds() | fuzz_files.seeds())[sys.argv[1]]):
            Path(corpus, str(number)).write_bytes(seed)
        atheris.Setup([sys.argv[0], corpus, *sys.argv[2:]], targets[sys.argv[1]])
        atheris.Fuzz()

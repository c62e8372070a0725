"""Reading bags from the front, for those whose recorder never wrote an index or metadata."""

import bz2
import io
import shutil
import sqlite3
import struct
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

import lz4.frame
import zstandard

from ..source import in_numbered_order

ROS1_MAGIC = b"#ROSBAG V2.0\n"
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_MAX_RECORD = 1 << 28
_MESSAGE, _CHUNK, _CONNECTION = b"\x02", b"\x05", b"\x07"
_MCAP_SCHEMA, _MCAP_CHANNEL, _MCAP_MESSAGE, _MCAP_CHUNK = b"\x03", b"\x04", b"\x05", b"\x06"
_UNPACKERS: dict[bytes, Any] = {b"bz2": bz2.BZ2Decompressor, b"lz4": lz4.frame.LZ4FrameDecompressor}
_CUT = (
    sqlite3.DatabaseError,
    zstandard.ZstdError,
    struct.error,
    EOFError,
    ValueError,
    KeyError,
    RuntimeError,
    OverflowError,
)


class Message(NamedTuple):
    """One serialised message of a bag."""

    topic: str
    kind: str
    """As ROS 2 spells it: `sensor_msgs/msg/PointCloud2`."""
    time_ns: int
    raw: bytes


def _block(file: IO[bytes], whole: bool = True, width: int = 4) -> bytes:
    """A length of `width` bytes, then that many. Unless `whole`, those that are left will do."""
    (size,) = struct.unpack("<I" if width == 4 else "<Q", file.read(width))
    if len(data := file.read(min(size, _MAX_RECORD))) < size and whole:
        raise EOFError
    return data


def _unpacked(data: bytes, compression: bytes) -> io.BufferedReader:
    """As much of a chunk as its bytes give, even if its end is missing."""
    if compression == b"zstd":
        data = zstandard.open(io.BytesIO(data)).read(_MAX_RECORD)
    elif compression in _UNPACKERS:
        try:
            data = _UNPACKERS[compression]().decompress(data, _MAX_RECORD)
        except OSError as error:  # bz2's word for bad data, which must not be confused with a bad disk
            raise EOFError from error
    return io.BufferedReader(io.BytesIO(data))


def _mcap_records(file: IO[bytes], nested: bool = False) -> Iterator[tuple[bytes, io.BytesIO]]:
    """The mcap library drops a cut chunk whole, which can be minutes of a sparse radar."""
    while code := file.read(1):
        record = io.BytesIO(_block(file, code != _MCAP_CHUNK, 8))
        if code != _MCAP_CHUNK or nested:
            yield code, record
        else:
            record.seek(28)  # past two times, the unpacked size and a checksum
            compression = _block(record)
            yield from _mcap_records(_unpacked(_block(record, False, 8), compression), nested=True)


def _mcap(path: Path) -> Iterator[Message]:
    schemas, channels = {}, {}
    with path.open("rb") as file:
        if not file.read(8).startswith(b"\x89MCAP"):
            return
        for code, record in _mcap_records(file):
            number = record.read(2)
            if code == _MCAP_SCHEMA:
                schemas[number] = _block(record).decode()
            elif code == _MCAP_CHANNEL:
                kind = schemas.get(record.read(2), "")
                channels[number] = _block(record).decode(), kind
            elif code == _MCAP_MESSAGE:
                (time_ns,) = struct.unpack("<4xQ8x", record.read(20))
                yield Message(*channels[number], time_ns, record.read())


def _sqlite(path: Path) -> Iterator[Message]:
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
        database.execute(
            "PRAGMA writable_schema = ON"
        )  # or a file shorter than its header says is refused whole
        topics = {
            number: (name, kind)
            for number, name, kind in database.execute("SELECT id, name, type FROM topics")
        }
        last = -1
        # One row at a time: a cursor reads ahead, and would lose the last whole message to the cut one.
        while row := database.execute(
            "SELECT id, topic_id, timestamp, data FROM messages WHERE id = ?", (max(last + 1, 1),)
        ).fetchone():
            last, topic, time_ns, raw = row
            yield Message(*topics[topic], time_ns, raw)


def _fields(header: bytes) -> dict[bytes, bytes]:
    file, fields = io.BytesIO(header), {}
    while file.tell() < len(header):
        name, _, value = _block(file).partition(b"=")
        fields[name] = value
    return fields


def _ros1_records(
    file: io.BufferedReader, nested: bool = False
) -> Iterator[tuple[dict[bytes, bytes], bytes]]:
    """A chunk that was never closed has size 0, so its records simply follow it."""
    while file.peek(1):
        header = _fields(_block(file))
        if header[b"op"] != _CHUNK or nested:
            yield header, _block(file)
            continue
        data, compression = _block(file, whole=False), header[b"compression"]
        if not data and compression in _UNPACKERS:
            data = file.read(_MAX_RECORD)
        yield from _ros1_records(_unpacked(data, compression), nested=True)


def _ros1(path: Path) -> Iterator[Message]:
    connections = {}
    with path.open("rb") as file:
        file.seek(len(ROS1_MAGIC))
        for header, data in _ros1_records(file):
            if header[b"op"] == _CONNECTION:
                connections[header[b"conn"]] = (
                    header[b"topic"].decode(),
                    _fields(data)[b"type"].decode().replace("/", "/msg/"),
                )
            elif header[b"op"] == _MESSAGE:
                seconds, nanoseconds = struct.unpack("<2I", header[b"time"])
                yield Message(*connections[header[b"conn"]], seconds * 10**9 + nanoseconds, data)


def is_ros1(path: Path) -> bool:
    """Whether a path is a ROS 1 bag, whatever it is called."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(ROS1_MAGIC)) == ROS1_MAGIC


def storage_files(path: Path) -> list[Path]:
    """A ROS 2 bag's files, in order."""
    files = path.iterdir() if path.is_dir() else [path]
    return in_numbered_order(
        file for file in files if file.name.removesuffix(".zstd").endswith((".mcap", ".db3"))
    )


def is_bag(path: Path) -> bool:
    """Whether a path is a ROS 1 bag, or a ROS 2 bag's folder, `metadata.yaml` or other file."""
    return is_ros1(path) or bool(storage_files(path.parent if path.name == "metadata.yaml" else path))


def scan(path: Path) -> Iterator[Message]:
    """Every whole message of a bag, up to where each of its files is cut."""
    if is_ros1(path):
        with suppress(*_CUT):
            yield from _ros1(path)
        return
    for file in storage_files(path):
        with suppress(*_CUT), tempfile.TemporaryDirectory() as scratch:
            plain = file
            if file.suffix == ".zstd":
                plain = Path(scratch, file.stem)
                with zstandard.open(file) as packed, plain.open("wb") as unpacked:
                    shutil.copyfileobj(packed, unpacked)
            for message in _mcap(plain) if plain.suffix == ".mcap" else _sqlite(plain):
                compressed = message.raw.startswith(_ZSTD_MAGIC)
                yield message._replace(raw=_unpacked(message.raw, b"zstd").read()) if compressed else message

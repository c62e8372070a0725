"""The files of M4Human's processed release: single-file LMDBs, and a pickled list of each split."""

import gc
import gzip
import itertools
import pickle
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from operator import itemgetter
from pathlib import Path
from typing import Any, NoReturn

import lmdb
import msgpack
import numpy as np

from ...core.arrays import Floats, Ints
from ...core.errors import RecordingError

Clip = tuple[int, int]
"""Subject and action."""
_SPLITS = ("train", "val", "test")
_MAX_SPLITS_BYTES = 256 << 20
"""Unpacked. Nine lists of at most 661,132 keys each need under 100 MB."""


def _unreadable(path: Path, why: object) -> RecordingError:
    return RecordingError(f"{path} is not as M4Human publishes it ({why}). Download and unpack it again.")


def _existing(path: Path) -> Path:
    if not path.is_file():
        raise RecordingError(f"{path} is missing. Unpack it from M4Human's processed release.")
    return path


@contextmanager
def _reading(folder: Path, name: str) -> Iterator[Any]:
    """A transaction. The file is unmapped afterwards, so what was read does not stay resident."""
    path = _existing(folder / f"{name}.lmdb")
    try:
        with lmdb.open(str(path), subdir=False, readonly=True, lock=False) as database:
            # Reading past the end of a cut-off download would kill the process with SIGBUS.
            if path.stat().st_size < (database.info()["last_pgno"] + 1) * database.stat()["psize"]:
                raise _unreadable(path, "it is cut off")
            with database.begin(buffers=True) as transaction:
                yield transaction
    except (lmdb.Error, ValueError, TypeError, LookupError, OverflowError, SyntaxError) as error:
        raise _unreadable(path, repr(error)) from error


def _values(transaction: Any, clip: Clip, frames: Ints) -> Iterator[memoryview]:
    for frame in frames.tolist():
        if (value := transaction.get((key := str([*clip, frame])).encode())) is None:
            raise KeyError(key)
        yield value


def _table(keys: Iterable[Any]) -> Ints:
    """(key, 3) subject, action and frame."""
    return np.fromiter(itertools.chain.from_iterable(keys), np.int32).reshape(-1, 3)


def _by_clip(table: Ints) -> dict[Clip, Ints]:
    keys = np.unique(table, axis=0)
    clips = np.split(keys, np.flatnonzero(np.diff(keys[:, :2], axis=0).any(1)) + 1)
    return {(int(clip[0, 0]), int(clip[0, 1])): clip[:, 2] for clip in clips if len(clip)}


def read_frame_numbers(folder: Path) -> dict[Clip, Ints]:
    """Every clip's, in order."""
    with _reading(folder, "indicator") as transaction:
        return _by_clip(_table(msgpack.unpackb(value) for _, value in transaction.cursor()))


def read_points(folder: Path, name: str, clip: Clip, frames: Ints) -> tuple[Floats, Ints]:
    """The (4, point) values of `radar_comp` or `radar_pc`, and (frame + 1,) where each frame's start."""
    with _reading(folder, name) as transaction:
        tables = []
        for value in _values(transaction, clip, frames):
            words = np.frombuffer(value, "<u4")
            shape = words[1 : 1 + words[0]]
            table = words[1 + len(shape) :].view("<f4").reshape(shape)
            if table.size and table.shape[1:] != (4,):
                raise ValueError(f"points of shape {table.shape}")
            tables.append(table.reshape(-1, 4).T)
        offsets = np.cumsum([0, *(table.shape[1] for table in tables)])
        return np.concatenate(tables, 1, out=np.empty((4, offsets[-1]), np.float32)), offsets


def _decode_array(fields: dict[str, Any]) -> Any:
    if not fields.get("__nd__"):
        return fields
    return np.frombuffer(fields["data"], fields["dtype"])


def read_fields(
    folder: Path, name: str, clip: Clip, frames: Ints, shapes: Mapping[str, tuple[int, ...]]
) -> list[Floats]:
    """For each field of `params` or `calib` that is named, its (frame, *shape) values."""
    with _reading(folder, name) as transaction:
        rows = [
            msgpack.unpackb(value, object_hook=_decode_array) for value in _values(transaction, clip, frames)
        ]
        return [
            np.array([row[field] for row in rows], float).reshape(len(rows), *shape)
            for field, shape in shapes.items()
        ]


class _PlainUnpickler(pickle.Unpickler):
    """Builds lists, dicts, numbers and text. It can name no class or function, and so can run nothing."""

    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"it asks for {module}.{name}, which was not run")


def read_splits(folder: Path, scale: str, protocol: str) -> dict[str, dict[Clip, Ints]]:
    """For `train`, `val` and `test`, each clip's frame numbers, by the release's names such as p1 and s2."""
    path = _existing(folder / "indeces.pkl.gz")
    try:
        with gzip.open(path) as file:
            if file.seek(_MAX_SPLITS_BYTES) == _MAX_SPLITS_BYTES:  # This also checks the checksum.
                raise ValueError(f"it unpacks to over {_MAX_SPLITS_BYTES >> 20} MB")
            file.seek(0)
            # Nothing that lasts is built until the lists are gone, or it would keep their memory in use.
            tables = list(map(_table, itemgetter(*_SPLITS)(_PlainUnpickler(file).load()[scale][protocol])))
        gc.collect()  # empties the free lists, which would too
        return dict(zip(_SPLITS, map(_by_clip, tables), strict=True))
    except Exception as error:  # A damaged pickle can raise any kind.
        raise _unreadable(path, repr(error)) from error

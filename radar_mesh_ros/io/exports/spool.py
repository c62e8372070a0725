"""Records kept on disk, so that a long recording takes no more memory than a short one."""

import zipfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib import format as npy

from ...core.arrays import Records

CHUNK = 2048
"""Records in memory at once."""


class Spool:
    """A scratch file of records, written in order and then read in chunks."""

    def __init__(self, path: Path, dtype: "np.dtype[np.void]") -> None:
        self._path = path
        self.dtype = dtype
        self.count = 0

    def append(self, records: Records) -> None:
        """Add (record,) of this spool's type."""
        with self._path.open("ab") as file:
            file.write(records.tobytes())
        self.count += len(records)

    def chunks(self) -> Iterator[Records]:
        """All the records, in order."""
        for start in range(0, self.count, CHUNK):
            yield np.fromfile(self._path, self.dtype, CHUNK, offset=start * self.dtype.itemsize)

    def column(self, name: str) -> "Column":
        """One field of all the records."""
        kind = self.dtype[name]
        return Column(kind.base, (self.count, *kind.shape), (chunk[name] for chunk in self.chunks()))


class Column(NamedTuple):
    """An array that arrives in pieces along its first axis."""

    dtype: "np.dtype[Any]"
    shape: tuple[int, ...]
    pieces: Iterable[Any]


def write_npz(path: Path, columns: Mapping[str, Column], whole: Mapping[str, Any]) -> None:
    """Write what `numpy.savez` would, of arrays that need not fit in memory and of small `whole` ones."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, (dtype, shape, pieces) in columns.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                header = {"descr": npy.dtype_to_descr(dtype), "fortran_order": False, "shape": shape}
                npy.write_array_header_1_0(file, header)
                for piece in pieces:
                    file.write(np.asarray(piece, dtype).tobytes())
        for name, value in whole.items():
            with archive.open(f"{name}.npy", "w") as file:
                np.save(file, value, allow_pickle=False)

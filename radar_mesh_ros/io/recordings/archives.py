"""NumPy's `.npz` archives, whose sizes are checked before anything is allocated."""

import math
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.lib import format as npy

from ...core.errors import RecordingError
from .times import LATEST

_ALWAYS_ALLOWED = 64 << 20
"""Bytes that any archive may unpack to."""
_MAX_EXPANSION = 20
"""How many times its own size a larger one may unpack to. Radar points and joints reach about 4."""
DAMAGE = (
    ValueError,
    LookupError,
    TypeError,
    EOFError,
    OverflowError,
    RuntimeError,  # an encrypted member, an unknown compression, or JSON that nests too deeply
    SystemError,  # text that is no Unicode
    struct.error,
    zipfile.BadZipFile,
    zlib.error,
)
"""What zipfile, NumPy and json raise for a file that is not what it should be."""


class ArrayHeader(NamedTuple):
    """What a `.npy` stream says of its array."""

    shape: tuple[int, ...]
    column_major: bool
    dtype: "np.dtype[Any]"

    @property
    def nbytes(self) -> int:
        """Of the array in memory."""
        return abs(math.prod(self.shape)) * self.dtype.itemsize


def read_header(file: IO[bytes]) -> ArrayHeader:
    """Read a `.npy` stream up to its first value."""
    read = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    try:
        return ArrayHeader(*read(file))
    except Exception as error:  # The header is Python text, and its parsers have errors of their own.
        raise ValueError(f"an array's header is damaged: {error}") from error


def read_headers(archive: zipfile.ZipFile) -> dict[str, ArrayHeader]:
    """Of each array, by its name."""
    return {
        name.removesuffix(".npy"): read_header(archive.open(name))
        for name in archive.namelist()
        if name.endswith(".npy")
    }


def check_size(nbytes: int, path: Path) -> None:
    """Raise `ValueError` if a file declares far more bytes than it could honestly hold."""
    if nbytes > (limit := max(_ALWAYS_ALLOWED, _MAX_EXPANSION * path.stat().st_size)):
        raise ValueError(f"it declares {nbytes / 1e6:,.0f} MB, and may unpack to {limit / 1e6:,.0f}")


def array_names(path: Path) -> set[str]:
    """Of an archive's arrays; none if the file is no archive."""
    try:
        with zipfile.ZipFile(path) as archive:
            return {name.removesuffix(".npy") for name in archive.namelist()}
    except DAMAGE:
        return set()


@contextmanager
def opened_archive(path: Path, kind: str, fix: str) -> Iterator[Any]:
    """An archive's arrays by name. Any of `DAMAGE` in the block becomes a `RecordingError`.

    Args:
        path: The `.npz` file.
        kind: What it should be, such as `scene`.
        fix: What the user can do if it is not.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            check_size(sum(header.nbytes for header in read_headers(archive).values()), path)
        with np.load(path) as arrays:
            yield arrays
    except (OSError, *DAMAGE) as error:
        raise RecordingError(f"{path} is not a readable {kind} ({error}). {fix}") from error


def checked(arrays: Any, name: str, *shapes: tuple[int | None, ...]) -> Any:
    """An archive's array of real numbers, which must have one of `shapes`. None stands for any length."""
    array = arrays[name]
    if array.dtype.kind not in "biuf" or not any(
        len(shape) == array.ndim
        and all(wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True))
        for shape in shapes
    ):
        expected = " or ".join(str(shape).replace("None", "any") for shape in shapes)
        raise ValueError(f"{name} is {array.dtype} of shape {array.shape}, not numbers of shape {expected}")
    return array


def checked_stamps(arrays: Any) -> Any:
    """(frame,) an archive's times [s], which must fit a ROS header."""
    stamps = checked(arrays, "stamps", (None,)).astype(float)
    if not (np.abs(stamps) < LATEST).all():
        raise ValueError("stamps must be finite, and in seconds")
    return stamps

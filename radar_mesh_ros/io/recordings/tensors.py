"""Dense tensors on M4Human's grid: Vayyar `.mat` frames, `.npy` and `.npz`."""

import math
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from ...core.arrays import Floats
from ...core.errors import FrameError, RecordingError
from ...core.frames import Frame
from ...core.pose import Mount
from ..sensors.vayyar_packets import IMAGE, RATE, SHAPE, tensor_points
from ..source import Frames, Source, at_rate, say_cut_off

M4HUMAN_MOUNT = Mount(1.5)
_STAMPS = ("stamps", "stamp", "timestamps")


def is_mars_clip(path: Path) -> bool:
    """Whether a `.mat` file is MATLAB 7.3 without a tensor."""
    import h5py

    try:
        with h5py.File(path) as file:
            return IMAGE not in file
    except OSError:
        return False


def _read_mat(path: Path) -> NDArray[Any]:
    import h5py
    from scipy.io import loadmat

    if h5py.is_hdf5(path):
        with h5py.File(path) as file:
            return np.asarray(file[IMAGE], np.float32).T  # MATLAB's axes are reversed in HDF5
    tensor: NDArray[Any] = loadmat(path, variable_names=[IMAGE])[IMAGE]
    return tensor


def open_mat_frames(paths: Sequence[Path], height: float | None, rate: float | None) -> Source:
    """One file a frame, as in M4Human's raw release, whose mounting they have unless told otherwise."""
    mount = M4HUMAN_MOUNT if height is None else Mount(height)

    def clouds() -> Iterator[Floats | FrameError]:
        for path in paths:
            try:
                yield tensor_points(_read_mat(path), mount.height)
            except FrameError as error:
                yield error
            except Exception as error:  # scipy raises many kinds for a damaged file
                if path == paths[-1] != paths[0]:
                    say_cut_off(path.parent)
                else:
                    yield FrameError(
                        f"{path} is not a MATLAB file with a {IMAGE} ({error!r}). Check that it is whole."
                    )

    return Source(
        str(paths[0].parent if len(paths) > 1 else paths[0]), lambda: at_rate(clouds(), rate or RATE), mount
    )


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, "np.dtype[Any]"]:
    return (npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0)(file)


def _holds_tensors(shape: tuple[int, ...], dtype: "np.dtype[Any]") -> bool:
    return shape[-3:] == SHAPE and len(shape) <= 4 and dtype.kind in "biufc"


@contextmanager
def _array_file(path: Path) -> Iterator[tuple[IO[bytes], Floats | None]]:
    """The tensors' `.npy` stream, and their stamps [s] if an archive has them."""
    from isal import isal_zlib

    inflate_error: Any = isal_zlib.error
    try:
        if path.suffix.lower() == ".npy":
            with path.open("rb") as file:
                yield file, None
            return
        with np.load(path) as archive:
            headers = {name: _header(archive.zip.open(name)) for name in archive.zip.namelist()}
            names = [name for name, (shape, _, dtype) in headers.items() if _holds_tensors(shape, dtype)]
            if len(names) != 1:
                found = ", ".join(
                    f"{name.removesuffix('.npy')} {shape}" for name, (shape, *_) in headers.items()
                )
                raise RecordingError(
                    f"{path} must hold one array of shape (frames, 121, 111, 31). It has {found}."
                )
            stamps = next((archive[name].astype(float).ravel() for name in _STAMPS if name in archive), None)
            if stamps is not None and (
                len(stamps) != math.prod(headers[names[0]][0][:-3])
                or not ((stamps >= 0) & (stamps < 2**31)).all()
            ):
                raise RecordingError(f"{path} must have one stamp for each frame, in seconds.")
            with archive.zip.open(names[0]) as member:
                if archive.zip.getinfo(names[0]).compress_type == zipfile.ZIP_DEFLATED:
                    # zlib takes 6 ms to inflate one frame's zeros, and zipfile offers no other way in.
                    member._decompressor = isal_zlib.decompressobj(-zlib.MAX_WBITS)
                yield member, stamps
    except (ValueError, TypeError, EOFError, zipfile.BadZipFile, zlib.error, inflate_error) as error:
        raise RecordingError(
            f"{path} is not a readable NumPy file ({error}). Save it again with numpy.save or numpy.savez."
        ) from error


def _tensors(file: IO[bytes], path: Path) -> Iterator[NDArray[Any]]:
    """One frame at a time, so that a long recording takes no more memory than a short one."""
    shape, column_major, dtype = _header(file)
    if not _holds_tensors(shape, dtype):
        raise RecordingError(
            f"{path} holds {dtype} of shape {shape}. Save numbers of shape (frames, "
            "121, 111, 31): x (right), y (range), z."
        )
    if column_major:  # Each frame is spread over the whole file.
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(file, copy)
            copy.flush()
            whole = np.memmap(copy, dtype, "r", shape=shape, order="F")
            yield from whole if len(shape) == 4 else [whole]
        return
    size = math.prod(SHAPE) * dtype.itemsize
    for _ in range(math.prod(shape[:-3])):
        if len(data := file.read(size)) < size:
            say_cut_off(path)
            return
        yield np.frombuffer(data, dtype).reshape(SHAPE)


def open_arrays(path: Path, height: float | None, rate: float | None) -> Source:
    """A `.npy` or `.npz` file. It says nothing of the mounting, so without a `height` no model can be run."""
    mount = None if height is None else Mount(height)

    def frames() -> Frames:
        with _array_file(path) as (file, stamps):
            clouds = (
                tensor_points(tensor, (mount or M4HUMAN_MOUNT).height) for tensor in _tensors(file, path)
            )
            if stamps is None:
                yield from at_rate(clouds, rate or RATE)
            else:
                yield from (
                    Frame(round(stamp * 1e9), points) for stamp, points in zip(stamps, clouds, strict=False)
                )

    next(frames(), None)  # so that a wrong file is refused now
    return Source(str(path), frames, mount, assumed_mount=M4HUMAN_MOUNT)

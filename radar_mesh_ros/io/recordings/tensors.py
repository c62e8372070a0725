"""Dense tensors on M4Human's grid: Vayyar `.mat` frames, `.npy` and `.npz`."""

import io
import math
import shutil
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats
from ...core.errors import FrameError, RecordingError
from ...core.frames import MAX_POINTS, Frame
from ...core.pose import Mount
from ..sensors.vayyar_packets import IMAGE, RATE, SHAPE, tensor_points
from ..source import Frames, Source, at_rate, name_of, say_cut_off
from .archives import DAMAGE, ArrayHeader, check_size, read_header, read_headers
from .inflating import Inflating
from .times import LATEST, advancing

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


def _check_voxels(shape: tuple[int, ...], path: Path) -> None:
    if math.prod(shape) > MAX_POINTS:
        raise FrameError(
            f"The {IMAGE} of {path} has shape {shape}; the limit is {MAX_POINTS:,} voxels. "
            "Save one frame a file."
        )


def _read_mat(path: Path) -> NDArray[Any]:
    import h5py
    from scipy.io import loadmat, whosmat

    if h5py.is_hdf5(path):
        with h5py.File(path) as file:
            _check_voxels(file[IMAGE].shape[::-1], path)
            return np.asarray(file[IMAGE], np.float32).T  # MATLAB's axes are reversed in HDF5
    shape, kind = {name: about for name, *about in whosmat(path)}[IMAGE]
    _check_voxels(shape, path)
    if kind in ("cell", "struct", "object", "sparse"):  # whose shape does not bound their size
        raise TypeError(f"it is a {kind}")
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

    return Source(name_of(paths), lambda: at_rate(clouds(), rate or RATE), mount)


def _holds_tensors(header: ArrayHeader) -> bool:
    return header.shape[-3:] == SHAPE and len(header.shape) <= 4 and header.dtype.kind in "biufc"


def _tensor_name(headers: dict[str, ArrayHeader], path: Path) -> str:
    names = [name for name, header in headers.items() if _holds_tensors(header)]
    if len(names) != 1:
        found = ", ".join(f"{name} {header.shape}" for name, header in headers.items())
        raise RecordingError(
            f"{path} must hold one array of shape (frames, 121, 111, 31), or a clip's `points`, `counts` "
            f"and `stamps`. It has {found}."
        )
    return names[0]


def _stamps(path: Path, headers: dict[str, ArrayHeader], count: int) -> Floats | None:
    """(frame,) an archive's [s], if it has any."""
    if not (name := next((name for name in _STAMPS if name in headers), None)):
        return None
    check_size(headers[name].nbytes, path)
    with np.load(path) as arrays:
        stamps: Floats = arrays[name].astype(float).ravel()
    if len(stamps) != count or not ((stamps >= 0) & (stamps < LATEST)).all():
        raise RecordingError(f"{path} must have one stamp for each frame, in seconds.")
    return stamps


@contextmanager
def _array_file(path: Path) -> Iterator[tuple[IO[bytes], Floats | None]]:
    """The tensors' `.npy` stream, and their stamps [s] if an archive has them."""
    try:
        with path.open("rb") as file:
            if path.suffix.lower() == ".npy":
                yield file, None
                return
            archive = zipfile.ZipFile(file)
            headers = read_headers(archive)
            name = _tensor_name(headers, path)
            stamps = _stamps(path, headers, math.prod(headers[name].shape[:-3]))
            info = archive.getinfo(f"{name}.npy")
            is_deflated = info.compress_type == zipfile.ZIP_DEFLATED
            yield io.BufferedReader(Inflating(file, info)) if is_deflated else archive.open(info), stamps
    except DAMAGE as error:
        raise RecordingError(
            f"{path} is not a readable NumPy file ({error}). Save it again with numpy.save or numpy.savez."
        ) from error


def _tensors(file: IO[bytes], path: Path) -> Iterator[NDArray[Any]]:
    """One frame at a time, so that a long recording takes no more memory than a short one."""
    shape, column_major, dtype = header = read_header(file)
    if not _holds_tensors(header):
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
    height = (mount or M4HUMAN_MOUNT).height
    with _array_file(path) as (file, own_stamps):
        next(_tensors(file, path), None)  # so that a wrong file is refused now
    stamps = None if own_stamps is None else advancing(own_stamps, str(path), rate or RATE)

    def frames() -> Frames:
        with _array_file(path) as (file, _):
            clouds = (tensor_points(tensor, height) for tensor in _tensors(file, path))
            if stamps is None:
                yield from at_rate(clouds, rate or RATE)
            else:
                yield from (
                    Frame(round(stamp * 1e9), points) for stamp, points in zip(stamps, clouds, strict=False)
                )

    return Source(str(path), frames, mount, assumed_mount=M4HUMAN_MOUNT)

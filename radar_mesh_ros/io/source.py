"""What every sensor and recording offers."""

import logging
import re
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..core.arrays import Floats
from ..core.errors import FrameError, SettingError
from ..core.frames import Frame
from ..core.pose import Mount
from .messages.clouds import axes_matrix

Frames = Generator[Frame | FrameError | None, None, None]
"""In order. A frame that cannot be read is yielded as its error, so that the caller may go on. A live
sensor yields None several times a second while it waits, so that the caller may stop."""


@dataclass(frozen=True)
class Source:
    """A stream of frames, and what is known about it."""

    name: str
    frames: Callable[[], Frames]
    """Starts from the beginning, or connects, each time. A sensor's raises `SensorError` when it is lost."""
    mount: Mount | None = None
    model: str = "vayyar"
    """The shipped model that is used unless the user names one."""
    simulated: bool = False
    live: bool = False
    assumed_mount: Mount | None = None
    """Where the sensor was taken to be, to bring voxels that stand on the floor into its frame."""
    posed: bool = False
    """Whether every frame has its `pose`, so that no mounting is needed."""


def signed(source: Source, doppler_sign: int) -> Source:
    """The source with its radial velocities times `doppler_sign`."""
    if doppler_sign not in (1, -1):
        raise SettingError(
            f"doppler_sign is {doppler_sign}; give 1 if receding is positive, or -1 if approaching is."
        )
    signs = np.array([1, 1, 1, 1, doppler_sign], np.float32)

    def frames() -> Frames:
        with closing(source.frames()) as own:
            for frame in own:
                if isinstance(frame, Frame) and frame.points.shape[1] == len(signs):
                    frame = replace(frame, points=frame.points * signs)
                yield frame

    return source if doppler_sign == 1 else replace(source, frames=frames)


def refuse_axes(name: str, axes: str) -> None:
    """Refuse any but REP-103's `axes` for a source whose own are known, and are converted."""
    if axes_matrix(axes) is not None:
        raise SettingError(
            f"The axes of {name} are known, and are converted: leave axes out. For a sensor that is upside "
            "down or on its side, set mount_roll (3.142, or 1.571 with its left side up)."
        )


def at_rate(clouds: Iterable[Floats | FrameError], rate: float) -> Frames:
    """Frames for points that have no times, stamped from zero at `rate` [Hz]."""
    for index, points in enumerate(clouds):
        yield points if isinstance(points, FrameError) else Frame(round(index * 1e9 / rate), points)


def numbered(name: str) -> str:
    """A key that sorts 9 before 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(24), name)


def in_numbered_order(paths: Iterable[Path]) -> list[Path]:
    """With `9.mat` before `10.mat`, and without the hidden files that macOS leaves in copies."""
    visible = (path for path in paths if not path.name.startswith("."))
    return sorted(visible, key=lambda path: numbered(path.name))


def name_of(parts: Sequence[Path]) -> str:
    """A recording's name: its one file, or the folder of its several."""
    return str(parts[0].parent if len(parts) > 1 else parts[0])


def say_cut_off(path: Path) -> None:
    """Tell the user that a recording's end is missing."""
    logging.getLogger(__name__).warning("%s was cut off mid-write. Using its whole frames.", path)

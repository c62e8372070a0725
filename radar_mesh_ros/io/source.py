"""What every sensor and recording offers."""

import logging
import re
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from pathlib import Path

from ..core.arrays import Floats
from ..core.errors import FrameError
from ..core.frames import Frame
from ..core.pose import Mount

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


def say_cut_off(path: Path) -> None:
    """Tell the user that a recording's end is missing."""
    logging.getLogger(__name__).warning("%s was cut off mid-write. Using its whole frames.", path)

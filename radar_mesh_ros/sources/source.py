"""What every sensor and recording offers."""

from collections.abc import Callable, Generator
from dataclasses import dataclass

from ..errors import FrameError
from ..frames import Frame, Mount

Frames = Generator[Frame | FrameError, None, None]
"""In order. A frame that cannot be read is yielded as its error, so that the caller may go on."""


@dataclass(frozen=True)
class Source:
    """A stream of frames, and what is known about it."""

    name: str
    frames: Callable[[], Frames]
    """Starts from the beginning each time."""
    mount: Mount | None = None
    model: str = "vayyar"
    """The shipped model that is used unless the user names one."""
    simulated: bool = False

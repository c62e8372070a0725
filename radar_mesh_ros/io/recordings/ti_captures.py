"""The bytes of a TI radar's data port: one file, or the numbered parts that TI's visualiser saves."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...core.arrays import Floats
from ...core.errors import FrameError
from ..sensors.ti_packets import MAGIC, decode
from ..sensors.ti_points import DamagedPacketError
from ..source import Source, at_rate, name_of, say_cut_off

RATE = 10.0
"""Of most configurations. Packets have no times [Hz]."""
_CHUNK_BYTES = 1 << 16


def say_damaged(name: str, count: int) -> None:
    """Tell the user how many packets were left out, if any were."""
    if count:
        logging.getLogger(__name__).warning("%s: left out %d damaged packets.", name, count)


def open_capture(parts: Sequence[Path], rate: float | None) -> Source:
    """The parts, in order, as one stream."""

    def clouds() -> Iterator[Floats | FrameError]:
        rest, damaged = b"", 0
        for path in parts:
            with path.open("rb") as file:
                while chunk := file.read(_CHUNK_BYTES):
                    frames, rest = decode(rest + chunk)
                    damaged += sum(isinstance(frame, DamagedPacketError) for frame in frames)
                    yield from (frame for frame in frames if not isinstance(frame, DamagedPacketError))
        say_damaged(name_of(parts), damaged)
        if rest.startswith(MAGIC):
            say_cut_off(parts[-1])

    return Source(name_of(parts), lambda: at_rate(clouds(), rate or RATE), model="ti")

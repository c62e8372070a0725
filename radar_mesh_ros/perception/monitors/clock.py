"""Checking the frames' stamps."""

import math

from ...core.errors import FrameError, UnsuitableInputError

MAX_GAP = 1.0
"""After this many seconds without a frame, the history is forgotten. Held people stay."""
MAX_REORDER = 0.5
"""A frame at most this many seconds older than the newest is late. An older one starts a new run."""

_UNITS = (("milliseconds", 1e3), ("microseconds", 1e6), ("nanoseconds", 1e9))
_UNIX_TIMES = (1e9, 4.2e9)
"""From 2001 to 2103 [s]."""
_PERIODS = (0.01, 1.0)
"""Between the frames of any radar that can follow people [s]."""
_NOMINAL_PERIOD = 0.1
_EVEN, _DROPPED, _UNEVEN = 1.15, 2.3, 10.0
"""Ratios between intervals: at a steady rate, with single frames dropped, and at any rate at all."""
_JUMPS = 5
"""So many jumps in a row are a fault, not a pause or a restart."""


class Clock:
    """Brings Unix times to seconds, and refuses stamps by which no frame follows another."""

    def __init__(self) -> None:
        self.now = 0.0
        """Seconds of frames so far, without the pauses."""
        self.interval = 0.0
        """Between the last two stamps [s]."""
        self._stamp: float | None = None
        self._jumps: list[float] = []
        """The intervals since a frame last followed another [s]."""
        self._has_run = False

    def tick(self, stamp: float) -> float:
        """Note a frame's stamp, and return it in seconds."""
        if not math.isfinite(stamp):
            raise FrameError(f"The frame's stamp is {stamp}. Give its time in seconds.")
        if stamp > _UNIX_TIMES[1]:
            stamp /= next((unit for _, unit in _UNITS if _UNIX_TIMES[0] < stamp / unit < _UNIX_TIMES[1]), 1)
        last, self._stamp = self._stamp, stamp
        if last is None:
            return stamp
        interval = self.interval = stamp - last
        if not -MAX_REORDER <= interval <= MAX_GAP:
            self._jumps = [*self._jumps[1 - _JUMPS :], interval]
            if fault := self._fault():
                raise UnsuitableInputError(fault)
        else:
            self.now += interval if interval >= 1e-3 else _NOMINAL_PERIOD
            self._jumps, self._has_run = [], True
        return stamp

    def _fault(self) -> str:
        """What the jumps mean; empty if they may be pauses, as of a driver that sends only what moves."""
        shortest, longest = min(self._jumps), max(self._jumps)
        if len(self._jumps) < (_JUMPS if self._has_run else 2):
            return ""
        for name, unit in _UNITS:
            # A driver's pauses can be as long as intervals in milliseconds, but they are not as steady.
            steady = longest <= (_DROPPED if unit == 1e3 and self._has_run else _UNEVEN) * shortest
            if steady and _PERIODS[0] * unit <= shortest and longest <= _PERIODS[1] * unit:
                return (
                    f"The stamps are {shortest:,.0f} apart from frame to frame, so they seem to be in "
                    f"{name}. Give them in seconds."
                )
        if len(self._jumps) < _JUMPS:
            return ""
        if shortest < 0:
            return (
                "The stamps keep jumping back. Give each frame its time in seconds, and check that only one "
                "source is sending."
            )
        if longest <= _EVEN * shortest:
            return (
                f"The stamps are {shortest:.3g} s apart, and nobody can be followed at that rate. Give "
                "them in seconds, and set the radar to 8 frames a second or more."
            )
        return ""

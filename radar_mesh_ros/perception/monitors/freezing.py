"""Noticing that the same frame comes again and again."""

from collections import deque

from ...core.arrays import Floats
from ...core.errors import UnsuitableInputError
from .inspection import Verdict, moving

_ROWS = 48
"""Points that stand for a frame."""
_LOOP = 4
"""A stuck buffer may go round this many frames."""
_REPEATS = 8
"""Real drivers send a frame up to four times."""
_LIVELY_SECONDS = 0.7
_STILL_SECONDS = 5.0
"""A firmware may repeat its static points exactly, so a frame of only those is given longer."""
_FEW = 8
"""Fewer static points than this may repeat for ever."""
_MANY = 100
"""More points than this never repeat by chance."""


class FreezeWatch:
    """A live radar's noise makes each frame differ from the last, unless it holds next to nothing."""

    def __init__(self) -> None:
        self.verdict = Verdict()
        self._recent: deque[bytes] = deque(maxlen=_LOOP)
        self.repeats = 0
        """Frames in a row that have been seen before."""
        self._since = 0.0

    def note(self, points: Floats, now: float, lively: bool) -> None:
        """Take a frame's (point, 4 or 5) points, at `now` [s].

        `lively` says that they cannot be a few static points: somebody is seen, or they stand for many.
        """
        fingerprint = points[:: len(points) // _ROWS + 1].tobytes()
        if not fingerprint or fingerprint not in self._recent:
            if self.repeats:
                self.verdict.dismiss()
            self._recent.append(fingerprint)
            self.repeats, self._since = 0, now
            return
        self.repeats += 1
        seconds = now - self._since
        if self.repeats < _REPEATS or seconds < _LIVELY_SECONDS:
            return
        text = f"The same frame has come {self.repeats + 1} times"
        lively = lively or len(points) > _MANY or len(moving(points)) > 0
        if lively or self.verdict.error or (len(points) >= _FEW and seconds >= _STILL_SECONDS):
            self.verdict.accuse(
                UnsuitableInputError(f"{text}: the radar or its driver is frozen. Restart them.")
            )
        elif seconds >= _STILL_SECONDS:
            self.verdict.suspicion = f"{text}. Unless nothing moves, the radar or its driver is frozen."

"""A recording's results, shown at the pace at which they happened."""

import math
import time
from collections.abc import Iterable, Iterator

from ..io.exports.results import Result
from .station import Glance, Level, Report, Station

_TICK = 0.1
_LONGEST_PAUSE = 3.0
"""A longer gap between stamps is cut to this [s]."""


class Replay:
    """Feeds one station as running nodes would."""

    def __init__(self, name: str, origin: str) -> None:
        self._station = Station(name)
        self._origin = origin
        self._state = (Level.WARN, "Waiting for the first result.")

    def look(self) -> list[Glance]:
        """The station now."""
        return [self._station.glance(time.monotonic())]

    def play(self, results: Iterable[Result], linger: bool) -> Iterator[None]:
        """Yield several times a second. With `linger`, go on for ever to say that it has ended."""
        due = time.monotonic()
        last = math.nan
        for result in results:
            if result.stamp > last:
                due = max(due + min(result.stamp - last, _LONGEST_PAUSE), time.monotonic())
            last = result.stamp
            yield from self._wait(due)
            self._show(result)
            yield
        if linger:
            self._station.note_blindness()
            self._state = (Level.ERROR, f"{self._station.name} has ended.")
            yield from self._wait(math.inf)

    def _wait(self, due: float) -> Iterator[None]:
        while (left := due - time.monotonic()) > 0:
            self._report()
            yield
            time.sleep(min(left, _TICK))

    def _show(self, result: Result) -> None:
        station = self._station
        now = time.monotonic()
        if result.pose:
            station.note_pose(result.pose, station.name)
        if result.points is not None:
            station.note_points(result.points, now)
        if result.blind:
            station.note_blindness()
            self._state = (Level.ERROR, result.blind)
        else:
            station.note_people(result.people, station.name, now)
            self._state = (Level.WARN, result.suspicion) if result.suspicion else (Level.OK, "Playing")
        self._report()

    def _report(self) -> None:
        self._station.note_report(
            "The replay", Report(*self._state, {"origin": self._origin}, time.monotonic())
        )

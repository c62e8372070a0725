"""One time for several radars, whose own clocks may disagree or jump back."""

import math

_MAX_LAG = 1.0
"""A frame may be this much older than the newest of any radar [s]. Beyond it, its clock is another."""


class Timeline:
    """Maps each radar's stamps to a time that never runs back, and knows who has fallen silent.

    Args:
        timeout: Seconds without a frame after which a radar is blind.
    """

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._offsets: dict[str, float] = {}
        self._latest: dict[str, float] = {}
        self.now = -math.inf
        """The time of the newest frame [s]."""

    def advance(self, radar: str, stamp: float) -> float:
        """Count a frame, and return its time [s]."""
        offset = self._offsets.get(radar, 0.0)
        if stamp + offset < self.now - _MAX_LAG:
            # When recordings loop together, the second radar to jump back takes the first one's offset.
            shared = (other for other in self._offsets.values() if abs(stamp + other - self.now) < _MAX_LAG)
            offset = next(shared, self.now - stamp)
        self._offsets[radar], self._latest[radar] = offset, stamp + offset
        self.now = max(self.now, stamp + offset)
        return stamp + offset

    def lag(self, radar: str) -> float:
        """How much older a radar's latest frame is than the newest of all [s]."""
        return self.now - self._latest.get(radar, -math.inf)

    def is_blind(self, radar: str) -> bool:
        """Whether the others have gone on for `timeout` without it."""
        return self.lag(radar) > self._timeout

    def disagreement(self) -> str:
        """Which working radars' clocks differ, in words; usually empty."""
        offsets = {radar: offset for radar, offset in self._offsets.items() if not self.is_blind(radar)}
        ordered = sorted(offsets, key=offsets.__getitem__)
        if not ordered or (difference := offsets[ordered[-1]] - offsets[ordered[0]]) < _MAX_LAG / 2:
            return ""
        return (
            f"The stamps of '{ordered[-1]}' are {difference:.1f} s behind those of '{ordered[0]}', so their "
            "frames are paired as they arrive. Synchronise the clocks."
        )

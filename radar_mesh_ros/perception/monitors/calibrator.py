"""Calibration from a stream of frames."""

from collections import Counter, deque
from collections.abc import Sequence

from ...core.arrays import Floats
from ...core.pose import Mount, Pose
from .calibration import FEWEST_SIGHTINGS, MountingEstimate, doppler_sign, estimate_mounting
from .clock import Clock
from .inspection import is_at
from .radars import POINTS, RadarKind, kind_of
from .walkers import GLIMPSE, Sighting, WalkerFinder

_PHASES = 4
"""Finders whose glimpses are staggered, so that more of the frames are used."""
_VOTES = 9
"""Frames that settle the kind of radar."""
_REMEMBERED = 6000
"""Sightings, which is ten minutes of walking."""


class Calibrator:
    """Gathers the walkers in the frames of a radar at rest, however it is mounted."""

    def __init__(self) -> None:
        self._clock = Clock()
        self._kinds: Counter[RadarKind] = Counter()
        self._finders = [WalkerFinder() for _ in range(_PHASES)]
        self._sightings: deque[Sighting] = deque(maxlen=_REMEMBERED)

    def add(self, points: Floats, stamp: float) -> None:
        """Take a float32 (point, 4 or 5) frame, as in `Frame.points`, and its time [s]."""
        if self._kinds.total() < _VOTES and (kind := kind_of(points)):
            self._kinds[kind] += 1
        self._clock.tick(stamp)
        now = self._clock.now
        for finder in self._finders[: 1 + int(now * _PHASES / GLIMPSE + 0.01)]:
            self._sightings += finder.add(points, now)

    def estimate(self, prior: Mount | None = None, stature: float | None = None) -> MountingEstimate | None:
        """See `estimate_mounting`."""
        radar = max(self._kinds, key=self._kinds.__getitem__, default=POINTS)
        estimate = estimate_mounting(list(self._sightings), radar, prior, stature)
        return estimate if estimate and estimate.seconds > (FEWEST_SIGHTINGS - 0.5) * GLIMPSE else None

    @property
    def doppler_sign(self) -> int:
        """See `doppler_sign`."""
        return doppler_sign(list(self._sightings))


def stays_put(poses: Sequence[Pose]) -> bool:
    """Whether a radar that had these poses was at rest throughout."""
    return all(is_at(pose, poses[0]) for pose in poses)

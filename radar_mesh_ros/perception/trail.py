"""Where a track has just been, and what that says about how it ended."""

import math
from collections import deque
from dataclasses import dataclass
from statistics import fmean, linear_regression, median

from .detection import Place

WALKING = 0.45
"""Faster than this is a walk [m/s]."""
_KEPT_SECONDS = 2.5
_SPEED_SECONDS = 0.5
_STRIDE_SECONDS, _LAST_STEP_SECONDS = 0.7, 0.35
_STRAY_GAP, _STRAY_STEPS = 0.25, 2
"""So few steps after so long a gap [s] are stray points, which the detector has added to its memory."""
LOW = 0.55
"""A pelvis under this height is not walking [m]."""
_SINKING = 0.22
"""Nor is one that has just come down by this much [m]."""

Step = tuple[float, float, float, float]
"""A time [s] and a place [m, world]."""
Velocity = tuple[float, float]
"""Along x and y [m/s, world]."""


@dataclass(frozen=True)
class Gait:
    """How somebody was moving at the end of their trail."""

    time: float
    """[s]."""
    place: Place
    velocity: Velocity
    """Over the last stride."""
    last_speed: float
    """Over the last step, which shows a stop sooner and is noisier [m/s]."""
    travel: float
    """How far they had come in the last seconds [m]."""
    down: bool
    """Whether they were low, or on their way down."""

    @property
    def speed(self) -> float:
        """[m/s]."""
        return math.hypot(*self.velocity)

    def ahead(self, seconds: float) -> tuple[float, float]:
        """Where they would be after going on for so long [m, world]."""
        return self.place[0] + self.velocity[0] * seconds, self.place[1] + self.velocity[1] * seconds


class Trail:
    """The last seconds of a track's fresh detections."""

    def __init__(self, now: float, place: Place) -> None:
        self._steps = deque([(now, *place)])
        self._recent = deque(self._steps)

    def add(self, now: float, place: Place) -> Velocity:
        """Note a detection, and return a quick estimate of the velocity."""
        step = now, *place
        for steps, seconds in ((self._steps, _KEPT_SECONDS), (self._recent, _SPEED_SECONDS)):
            steps.append(step)
            while now - steps[0][0] > seconds and len(steps) > 2:
                steps.popleft()
        then, x, y, _ = self._recent[0]
        span = max(now - then, _SPEED_SECONDS / 2)
        return (place[0] - x) / span, (place[1] - y) / span

    def gait(self) -> Gait:
        """A careful estimate, for when the trail has ended."""
        steps = list(self._steps)
        for count in range(min(_STRAY_STEPS, len(steps) - 3), 0, -1):
            if steps[-count][0] - steps[-count - 1][0] > _STRAY_GAP:
                steps = steps[:-count]
                break
        end, x, y, _ = steps[-1]
        height = fmean(z for *_, z in _last(steps, _LAST_STEP_SECONDS / 2))
        down = height < max(LOW, median(z for *_, z in steps) - _SINKING)
        velocity = _slope(_last(steps, _STRIDE_SECONDS))
        last_speed = math.hypot(*_slope(_last(steps, _LAST_STEP_SECONDS)))
        return Gait(end, (x, y, height), velocity, last_speed, math.dist((x, y), steps[0][1:3]), down)


def _last(steps: list[Step], seconds: float) -> list[Step]:
    """The steps of the last seconds, and at least two if there are so many."""
    return steps[-max(sum(steps[-1][0] - step[0] <= seconds + 1e-6 for step in steps), 2) :]


def _slope(steps: list[Step]) -> Velocity:
    times, xs, ys, _ = zip(*steps, strict=True)
    if times[0] == times[-1]:
        return 0.0, 0.0
    return linear_regression(times, xs).slope, linear_regression(times, ys).slope

"""Whether a person stands, sits or lies, and whether they came down in a fall."""

import math
from collections import deque

from ..core.arrays import Floats
from ..core.body.person import Posture
from ..core.body.skeleton import JOINT
from ..core.pose import Mount

_PELVIS, _NECK = JOINT["pelvis"], JOINT["neck"]

_SEATED, _RISEN = 0.68, 0.74
"""A pelvis under the first height is sitting or crouching, until it is over the second again [m]."""
_LYING, _PROPPED = math.sin(math.radians(33)), math.sin(math.radians(43))
"""The sine of the trunk's slope under which somebody low lies, and over which they sit up again."""
_ON_ALL_FOURS = 0.45
"""A level trunk over this height is somebody crouching, or on a bed [m]."""
_STEADY_SECONDS = 0.15
"""A new posture counts once it has lasted this long."""

_FALL_SECONDS = 1.1
"""A fall brings the trunk down from upright to the floor within this time."""
_FALL_DROP = 0.6
"""By at least this much [m]."""
_FLOOR = 0.42
"""To under this height of the trunk's middle [m]."""
_LOST_DROP, _LOST_BELOW = 0.42, 0.65
"""Somebody who vanishes on the way down has fallen if they have dropped so far, to this height [m]."""
_UP_AGAIN = 0.75
"""A trunk over this height has got up [m]."""
_UP_SECONDS = 0.5


class PostureWatch:
    """Follows one person's trunk."""

    def __init__(self, posture: Posture = Posture.UNKNOWN, fallen: bool = False) -> None:
        self.posture, self.fallen = posture, fallen
        self._heights: deque[tuple[float, float]] = deque()
        """Recent times [s] and heights of the trunk's middle [m]."""
        self._agreed = self._down = -math.inf
        """When the body last had the reported posture, and when it was last low [s]."""

    def see(self, joints: Floats, mount: Mount, now: float) -> None:
        """Note (22, 3) joints [m, sensor frame] at a time [s]."""
        pelvis, neck = joints[_PELVIS].tolist(), joints[_NECK].tolist()
        up_x, up_y, up_z = mount.rotation[2].tolist()
        low, high = (mount.height + up_x * x + up_y * y + up_z * z for x, y, z in (pelvis, neck))
        posture = self._classify(low, (high - low) / math.dist(pelvis, neck))
        if posture == self.posture or now - self._agreed > _STEADY_SECONDS:
            self.posture, self._agreed = posture, now
        trunk = (low + high) / 2
        self._heights.append((now, trunk))
        while now - self._heights[0][0] > _FALL_SECONDS:
            self._heights.popleft()
        if trunk < _UP_AGAIN:
            self._down = now
            self.fallen |= trunk < _FLOOR and self._drop() > _FALL_DROP
        elif now - self._down > _UP_SECONDS:
            self.fallen = False

    def lose(self) -> None:
        """The person has vanished. If that was in the middle of a fall, they have finished it."""
        if self._heights and self._heights[-1][1] < _LOST_BELOW and self._drop() > _LOST_DROP:
            self.fallen = True
        if self.fallen and self.posture == Posture.STANDING:
            self.posture = Posture.LYING
        self._heights.clear()

    def _drop(self) -> float:
        """How far the trunk has just come down [m]."""
        return max(height for _, height in self._heights) - self._heights[-1][1]

    def _classify(self, pelvis_height: float, slope: float) -> Posture:
        if pelvis_height > (_SEATED if self.posture == Posture.STANDING else _RISEN):
            return Posture.STANDING
        level = slope < (_PROPPED if self.posture == Posture.LYING else _LYING)
        return Posture.LYING if level and pelvis_height < _ON_ALL_FOURS else Posture.SITTING

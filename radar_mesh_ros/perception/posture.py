"""Whether a person stands, sits or lies, and whether they came down in a fall."""

import math
from collections import deque

from ..core.arrays import Floats
from ..core.body.person import Posture
from ..core.body.skeleton import JOINT
from ..core.pose import Mount

_WATCHED = [JOINT[name] for name in ("pelvis", "neck", "left_knee", "right_knee")]

_UPRIGHT_PELVIS, _UPRIGHT_THIGH = 0.65, 0.3
"""Somebody stands if their pelvis is so high, and so far above their knees [m]."""
_LEVEL_TRUNK = 0.68
"""The sine of the slope under which a trunk is lying, unless it is on all fours."""
_FLAT_TRUNK, _BED = 0.35, (0.52, 0.76)
"""Under this sine of its slope, a trunk whose pelvis is between these heights [m] is on a bed."""
_FLAT = 0.35
"""A lower pelvis is not on all fours [m]."""
_HYSTERESIS = 0.03
"""By which heights must pass those limits to change the posture [m]."""
_STEADY_SECONDS = 0.15
"""A new posture counts once it has lasted this long."""

_GUESS_SECONDS = 0.35
"""How long a body is believed without points."""

_FALL_SECONDS = 1.0
"""A fall brings the trunk down from upright to the floor within this time."""
_FALL_DROP = 0.65
"""By at least this much [m]."""
_FLOOR = 0.42
"""To under this height of the trunk's middle [m]."""
_STAYS_DOWN = 0.42
"""And it stays low for longer than this, as a wrong guess from a few points does not [s]."""
_LOST_DROP, _LOST_BELOW = 0.42, 0.65
"""Somebody who vanishes on the way down has fallen if they have dropped so far, to this height [m]."""
_UP_AGAIN = 0.75
"""A trunk over this height has got up [m]."""
_UP_SECONDS = 1.0


class PostureWatch:
    """Follows one person's trunk."""

    def __init__(self, posture: Posture = Posture.UNKNOWN, fallen: bool = False) -> None:
        self.posture, self.fallen = posture, fallen
        self._heights: deque[tuple[float, float]] = deque()
        """Recent times [s] and heights of the trunk's middle [m]."""
        self._agreed = self._down = -math.inf
        """When the body last had the reported posture, and when it was last low [s]."""
        self._landed = math.inf
        """When a quick descent reached the floor, if they are still there [s]."""
        self._lit = -math.inf
        """When it last had points [s]."""

    def see(self, joints: Floats, mount: Mount, now: float, has_points: bool = True) -> None:
        """Note (22, 3) joints [m, sensor frame] at a time [s]. Long without points, they are a guess."""
        if has_points or self.posture == Posture.UNKNOWN:
            self._lit = now
        elif now - self._lit > _GUESS_SECONDS:
            return
        watched = joints.take(_WATCHED, 0).tolist()
        up_x, up_y, up_z = mount.rotation[2].tolist()
        pelvis, neck, left, right = (mount.height + up_x * x + up_y * y + up_z * z for x, y, z in watched)
        slope = (neck - pelvis) / math.dist(watched[0], watched[1])
        posture = self._classify(pelvis, pelvis - (left + right) / 2, slope)
        if posture == self.posture or now - self._agreed > _STEADY_SECONDS:
            self.posture, self._agreed = posture, now
        trunk = (pelvis + neck) / 2
        self._heights.append((now, trunk))
        while now - self._heights[0][0] > _FALL_SECONDS:
            self._heights.popleft()
        if trunk > _LOST_BELOW:
            self._landed = math.inf
        elif trunk < _FLOOR and self._drop() > _FALL_DROP:
            self._landed = min(self._landed, now)
        if trunk < _UP_AGAIN:
            self._down = now
            self.fallen |= now - self._landed > _STAYS_DOWN
        elif now - self._down > _UP_SECONDS:
            self.fallen = False

    def lose(self) -> None:
        """The person has vanished. If that was in the middle of a fall, they have finished it."""
        sinking = self._heights and self._heights[-1][1] < _LOST_BELOW and self._drop() > _LOST_DROP
        if sinking or (self._landed < math.inf and not self.fallen):
            self.fallen, self.posture = True, Posture.LYING
        self._heights.clear()
        self._landed = math.inf

    def _drop(self) -> float:
        """How far the trunk has just come down [m]."""
        return max(height for _, height in self._heights) - self._heights[-1][1]

    def _classify(self, pelvis: float, thigh: float, slope: float) -> Posture:
        """From the pelvis's height over the floor and the knees [m], and the sine of the trunk's slope."""
        bias = _HYSTERESIS if self.posture == Posture.STANDING else -_HYSTERESIS
        thighs_upright = thigh + bias > _UPRIGHT_THIGH
        # Legs show least, so a flat trunk at a bed's height is believed over them.
        if slope < _FLAT_TRUNK and _BED[0] < pelvis < _BED[1]:
            return Posture.LYING
        if thighs_upright and pelvis + bias > _UPRIGHT_PELVIS:
            return Posture.STANDING
        on_all_fours = thighs_upright and pelvis > _FLAT
        return Posture.LYING if slope < _LEVEL_TRUNK and not on_all_fours else Posture.SITTING

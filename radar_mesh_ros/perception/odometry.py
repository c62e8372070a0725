"""The antenna's velocity, from its poses, and what it does to Doppler."""

import math
from collections import deque

import numpy as np

from ..core.arrays import Floats
from ..core.pose import Pose
from .detection import Sweep

AT_REST = np.zeros(3, np.float32)
AT_REST.flags.writeable = False

_WINDOW = 0.35
"""Seconds of poses behind each estimate. Longer is steadier, and later."""
_FASTEST = 4.0
"""No base that this serves goes faster [m/s]."""
_FASTEST_TURN = 4.0
"""Nor turns faster [rad/s]."""
_STEEP = 1.4
"""Beyond this pitch, the slightest wobble swings the yaw about [rad]."""
_TYPICAL_RANGE = 5.0
"""[m]."""
_BRISKEST = 6.0
"""Nor accelerates harder [m/s^2]."""
_JITTER = 0.04
"""How far a pose may be from the truth without having jumped [m]."""
_CREEP = 0.03
"""Slower than this is jitter [m/s]."""


_DOPPLER_STEP, _DOPPLER_LEAK = 0.08, 0.15
"""A wall's corrected Doppler is within the first [m/s], plus the second times the sensor's speed."""


def as_if_at_rest(sweep: Sweep) -> Floats:
    """A sweep's (point, 4 or 5) points with Doppler over the floor, less the walls that stream past."""
    points = sweep.points
    if points.shape[1] == 4 or not sweep.sensor_velocity.any() or not (np.abs(points[:, 4]) > 0).any():
        return points
    points = points.copy()
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        along_rays = points[:, :3] @ (sweep.sensor_velocity @ sweep.pose.rotation)
        points[:, 4] += along_rays / np.linalg.norm(points[:, :3], axis=1)
    fixed = np.abs(points[:, 4]) < _DOPPLER_STEP + _DOPPLER_LEAK * np.linalg.norm(sweep.sensor_velocity)
    return points.compress(~fixed, 0)


class Odometer:
    """Fits a line to the last few places of the antenna. A jump, as when a robot relocalises, is left out."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        """Start again, at rest."""
        self._pose: Pose | None = None
        self._poses = 0
        self._path: deque[tuple[float, float, float, float]] = deque([(0.0, 0.0, 0.0, 0.0)])
        """Time [s] and the way travelled by then, without the jumps [m, world]."""
        self._velocity = [0.0, 0.0, 0.0]
        self.jump = 0.0
        """How far the last pose's jump has displaced what the radar sees [m]; usually 0."""

    @property
    def began_moving(self) -> bool:
        """Whether the second pose has just shown that the radar was not at rest in the first."""
        return self._poses == 2 and math.hypot(*self._velocity) > _CREEP

    def velocity(self, pose: Pose, elapsed: float) -> Floats:
        """(3,) [m/s, world] at `pose`, which was reached `elapsed` seconds after the last."""
        last, self._pose, self.jump = self._pose, pose, 0.0
        self._poses += 1
        if last is None or (len(self._path) == 1 and (pose is last or pose == last)):
            return AT_REST
        step = [pose.x - last.x, pose.y - last.y, pose.mount.height - last.mount.height]
        expected = [speed * elapsed for speed in self._velocity]
        # While there is no velocity to go by, any that a base can have is believed.
        surprise = _BRISKEST * _WINDOW if len(self._path) > 2 else _FASTEST
        if (slip := math.dist(step, expected)) > _JITTER + surprise * elapsed:
            step, self.jump = expected, slip
        turn = abs(math.remainder(pose.yaw - last.yaw, math.tau))
        if turn > _JITTER + _FASTEST_TURN * elapsed and abs(pose.mount.pitch) < _STEEP:
            self.jump += min(turn, 2) * _TYPICAL_RANGE
        then, x, y, z = self._path[-1]
        self._path.append((then + elapsed, x + step[0], y + step[1], z + step[2]))
        while len(self._path) > 3 and then + elapsed - self._path[0][0] > _WINDOW:
            self._path.popleft()
        self._velocity = self._slope()
        return np.array(self._velocity, np.float32) if math.hypot(*self._velocity) > _CREEP else AT_REST

    def _slope(self) -> list[float]:
        """The least-squares velocity along the path."""
        times, *axes = zip(*self._path, strict=True)
        middle = sum(times) / len(times)
        offsets = [time - middle for time in times]
        spread = sum(offset * offset for offset in offsets)
        return [sum(map(float.__mul__, offsets, axis)) / spread for axis in axes]

"""What the room's fixed reflectors show about the radar: that it is covered, or that it moves."""

import math

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.errors import UnsuitableInputError
from .inspection import ABSURD, Inspection, Verdict, moving

_COVER = 0.45
"""Points nearer than this may be a cover's, or the antenna's own leakage [m]."""
_SHELL = 0.5
"""Width of the bands of range in which reflectors are remembered [m]."""
_SHELLS = 3
"""Bands that must hold a fixed reflector. One person fills two."""
_FIXED_SECONDS = 3.0
"""A band holds a fixed reflector once it has had static points for so long."""
_DARK_SECONDS = 0.7

_OBJECT = 1.0
"""Points so near together have one vote on the radar's velocity, as they may be one person [m]."""
_OBJECTS = 5
"""A walker and their ghosts in the walls are fewer."""
_RIGID = 0.75
"""Share of an object's points whose Doppler must be a fixed reflector's. A walker's limbs spoil that."""
_AGREEING = 0.6
"""Share of the objects whose Doppler the radar's velocity must explain."""
_BETTER = 1.5
"""It must explain so many times as many points as rest does, or it only fits the Doppler's noise."""
_FAR = 15.0
"""Reflectors beyond this are left out, to bound the work [m]."""
_GUESSES = 24
_FASTEST = 2.0
"""[m/s]."""
_SLOWEST = 0.2
"""[m/s]."""
_TOLERANCE = 0.1, 0.08
"""Of a fixed reflector's Doppler: in m/s, and as a share of the radar's speed."""
_FAN = 0.25
"""Least spread of the reflectors' directions [rad]. One person's ghosts lie along their ray."""
_MOVING_SECONDS = 0.8
_STOPPED_SECONDS = 1.0


class CoverCheck:
    """Notices that all of a room's fixed reflectors have vanished at once.

    A radar that leaves out static points sends the same when covered as in an empty room.
    """

    def __init__(self) -> None:
        self.verdict = Verdict()
        self._since: dict[int, float] = {}
        """By band of range, when its unbroken run of static points began [s]."""
        self._lit = 0.0
        """When there was last a point beyond a cover [s]."""

    def inspect(self, frame: Inspection) -> None:
        """See `Check`."""
        beyond = frame.ranges > _COVER
        if beyond.any():
            self._lit = frame.now
            self.verdict.dismiss()
            static = frame.ranges[beyond & (frame.sample[:, 4] == 0)] if frame.sample.shape[1] == 5 else []
            shells = {int(distance / _SHELL) for distance in np.asarray(static).tolist()}
            self._since = {shell: self._since.get(shell, frame.now) for shell in shells if frame.at_rest}
            return
        fixed = sum(self._lit - since >= _FIXED_SECONDS for since in self._since.values())
        if fixed >= _SHELLS and frame.now - self._lit >= _DARK_SECONDS:
            self.verdict.accuse(
                UnsuitableInputError(
                    "The room's fixed reflectors have all vanished at once: the radar is covered, or has "
                    "stopped transmitting. Uncover it."
                )
            )


def own_velocity(points: Floats) -> Floats | None:
    """(2,) the radar's velocity [m/s], if it explains the Doppler of (point, 3 + 2) points all around.

    The points' positions [m] are from the antenna, along level axes.
    """
    owners = _objects(points[:, :2])
    leaders = np.unique(owners)
    if len(leaders) < _OBJECTS:
        return None
    rays = points[:, :2] / np.linalg.norm(points[:, :3], axis=1, keepdims=True)
    closing = -points[:, 4]
    # Each pair of objects implies a velocity. The one that explains most of the others wins.
    pairs = leaders[np.transpose(np.triu_indices(len(leaders), 1))]
    pairs = pairs[:: len(pairs) // _GUESSES + 1]
    pairs = pairs[np.abs(np.linalg.det(rays[pairs])) > _FAN / 2]
    if not len(pairs):
        return None
    guesses = np.linalg.solve(rays[pairs], closing[pairs, None])[..., 0]
    speeds = np.linalg.norm(guesses, axis=1, keepdims=True).clip(max=_FASTEST)
    explained = np.abs(guesses @ rays.T - closing) < _TOLERANCE[0] + _TOLERANCE[1] * speeds
    members = (owners[:, None] == leaders).astype(np.float32)
    rigid = explained @ members >= _RIGID * members.sum(0)
    best = rigid.sum(1).argmax()
    fixed = leaders[rigid[best]]
    if len(fixed) < max(_OBJECTS, _AGREEING * len(leaders)):
        return None
    if explained[best].sum() < _BETTER * np.count_nonzero(np.abs(closing) < _TOLERANCE[0]):
        return None
    if np.arctan2(rays[fixed, 1], rays[fixed, 0]).std() < _FAN:
        return None
    velocity: Floats = np.linalg.lstsq(rays[explained[best]], closing[explained[best]], rcond=None)[0]
    return velocity


def _objects(xy: Floats) -> Ints:
    """(point,) for each of (point, 2) places [m], the index of the first point of its object."""
    places = xy[:, 0] + 1j * xy[:, 1]
    owners = np.full(len(xy), -1)
    while (free := owners < 0).any():
        leader = free.argmax()
        owners[free & (np.abs(places - places[leader]) < _OBJECT)] = leader
    return owners


class MotionCheck:
    """Notices from Doppler that the radar moves although its pose stays the same."""

    def __init__(self) -> None:
        self.verdict = Verdict()
        self._velocity = (0.0, 0.0)
        self._first = self._last = -math.inf
        """When the radar was first and last found moving, in this spell [s]."""

    def inspect(self, frame: Inspection) -> None:
        """See `Check`."""
        velocity = self._measure(frame) if frame.at_rest else None
        if velocity is None or (speed := math.hypot(*velocity)) < _SLOWEST:
            if not frame.at_rest or frame.now - self._last > _STOPPED_SECONDS:
                self.verdict.dismiss()
            return
        if frame.now - self._last > _STOPPED_SECONDS / 2 or math.dist(velocity, self._velocity) > speed:
            self._first = frame.now
        self._velocity, self._last = velocity, frame.now
        if frame.now - self._first < _MOVING_SECONDS:
            self.verdict.strikes = 1
        else:
            self.verdict.accuse(
                UnsuitableInputError(
                    f"The radar is moving at {speed:.1f} m/s, by its Doppler, but its pose stays the same. "
                    "Give a pose with every frame: `pose` in Python, `world_frame` in ROS."
                )
            )

    @staticmethod
    def _measure(frame: Inspection) -> tuple[float, float] | None:
        if len(moving(frame.sample)) < max(_OBJECTS, len(frame.sample) / 3):
            return None
        points = frame.sample[
            (frame.ranges > _COVER) & (frame.ranges < _FAR) & (np.abs(frame.sample[:, 4]) < ABSURD)
        ]
        points[:, :3] = points[:, :3] @ frame.pose.mount.rotation.T
        velocity = own_velocity(points)
        return None if velocity is None else (float(velocity[0]), float(velocity[1]))

"""Where people can leave."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..core.errors import SettingError
from ..core.pose import Mount, Pose
from .field import Coverage, Field
from .placement import to_floor
from .trail import Gait

Exit = tuple[float, float, float]
"""A circle on the floor: x, y and radius [m, world]."""
MAX_EXITS = 64

_MAX_LEARNT = 16
"""Most entrances that are remembered; the oldest goes first."""
_DOOR_RADIUS = 0.7
"""Of a learnt entrance [m]."""
_SHUFFLE = 0.3
"""Nobody leaves more slowly than this [m/s]."""
_ARRIVAL = 0.3
"""Somebody who has just come this far to the field's outline was not standing there [m]."""
_UNBRAKED = 0.4
"""Somebody whose last step was slower than this share of their pace was stopping."""
_LOOK_AHEAD = 0.3
"""A walker's last detection comes up to this long before they cross the line [s]."""
_OUTWARD = 0.2
"""Least speed across an edge [m/s]. Walking along it is not leaving."""
_BACK_OUT = 0.5
"""Cosine of the widest angle at which a walker goes back out of a learnt entrance."""


def as_exits(exits: ArrayLike | Sequence[Exit]) -> list[Exit]:
    """Check a user's exits: (exit, 3), or the same numbers in one flat list."""
    fix = f"Give x, y and a positive radius in metres, in the world frame, for each of up to {MAX_EXITS}."
    try:
        array = np.asarray(exits, float)
        circles = array.reshape(-1, 3) if array.ndim == 1 else array
    except (TypeError, ValueError) as error:
        raise SettingError(f"exits is not a list of circles ({error}). {fix}") from error
    sound = circles.shape[1:] == (3,) and np.isfinite(circles).all() and (circles[:, 2] > 0).all()
    if not sound or len(circles) > MAX_EXITS:
        raise SettingError(f"exits is {np.array2string(array, threshold=12)}. {fix}")
    return [(x, y, radius) for x, y, radius in circles.tolist()]


class Exits:
    """The ways out of one radar's sight: its field's edges, and the declared and learnt doors."""

    def __init__(self, field: Field, declared: Sequence[Exit] = ()) -> None:
        self._field, self._declared = field, list(declared)
        self.pose = Pose(Mount(0.0))
        """The radar's, now."""
        self.forget()

    def forget(self) -> None:
        """Forget what was learnt."""
        self._coverage = Coverage(self._field)
        self._entrances: deque[tuple[float, float, float, float]] = deque(maxlen=_MAX_LEARNT)
        """Where walkers appeared [m, world], and the unit vector along which they came in."""

    def _depth(self, place: Sequence[float]) -> float:
        return self._coverage.depth(*to_floor(self.pose, place), self.pose.mount)

    def note_sighting(self, place: Sequence[float]) -> None:
        """Somebody is plainly seen at a place [m, world], so the field reaches that far."""
        self._coverage.note(*to_floor(self.pose, place), self.pose.mount)

    def note_entrance(self, start: Sequence[float], later: Sequence[float]) -> None:
        """A newcomer was walking when they appeared at `start`, and came to `later` [m, world]."""
        if not self.is_near(start) and self._depth(start) > 0:
            x, y, length = start[0], start[1], math.dist(start[:2], later[:2])
            self._entrances.append((x, y, (later[0] - x) / length, (later[1] - y) / length))

    def is_near(self, place: Sequence[float]) -> bool:
        """Whether a place [m, world] is on the radar's near side."""
        return self._coverage.is_near(*to_floor(self.pose, place))

    def is_way_in(self, place: Sequence[float]) -> bool:
        """Whether newcomers are to be expected at a place [m, world]."""
        doors = [*self._declared, *((x, y, _DOOR_RADIUS) for x, y, _, _ in self._entrances)]
        at_edge = self._depth(place) < 0 and not self.is_near(place)
        return at_edge or any(math.dist(place[:2], (x, y)) < radius for x, y, radius in doors)

    def left_by_one(self, gait: Gait) -> bool:
        """Whether somebody who vanished with this gait has walked out, rather than stopped or fallen."""
        if gait.down:
            return False
        if gait.travel > _ARRIVAL and self._coverage.is_on_outline(*to_floor(self.pose, gait.place)):
            return True
        if gait.speed < _SHUFFLE or gait.last_speed < _UNBRAKED * gait.speed:
            return False
        here, ahead = gait.place[:2], gait.ahead(_LOOK_AHEAD)
        if any(math.dist(at, (x, y)) < radius for x, y, radius in self._declared for at in (here, ahead)):
            return True
        if self.is_near(here):
            return False
        depth = self._depth(ahead)
        if depth < 0 and self._depth(here) - depth > _OUTWARD * _LOOK_AHEAD:
            return True
        return any(
            min(math.dist(here, (x, y)), math.dist(ahead, (x, y))) < _DOOR_RADIUS
            and gait.velocity[0] * inward_x + gait.velocity[1] * inward_y < -_BACK_OUT * gait.speed
            for x, y, inward_x, inward_y in self._entrances
        )

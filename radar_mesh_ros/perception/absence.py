"""Where somebody who has vanished may be."""

import math
from dataclasses import dataclass

from .trail import WALKING, Gait

PACE = 1.6
"""The walking speed that ISO 13855 assumes [m/s]."""
MAX_REACH = 3.0
"""Most that a held person's radius grows by [m]."""
_UNSEEN_WALK = 2.0
"""How long somebody may walk on unseen while the radar works, as across its beam [s]."""
_LAST_STRIDE = 0.5
"""How far somebody may go unseen as they stop, sit down or fall [m]."""
_SLACK = 1.3
"""How far from their place somebody who has stayed there may be found again [m]."""
_STILL_WALKING = 5.0
"""After this long, a lost walker has stopped somewhere [s]."""
_STOPPED_WITHIN = 0.8
"""And if they start again, it is nearly always this near [m]."""
_RETURN_SECONDS = 2.0
"""Whoever walked off while no frames came is found this soon after they resume [s]."""


@dataclass
class Absence:
    """What is known of a held person's whereabouts. Times are the tracker's [s].

    Doubt is settled on the safe side both ways: `reach` is wide, so that a robot keeps clear, and
    `claim` is narrower, so that a newcomer does not erase somebody who is still there.
    """

    since: float
    """When they were last seen."""
    walk: float = 0.0
    """How far they may have gone on before coming to rest [m]."""
    walking: bool = False
    """Whether they may yet turn up anywhere that a walk leads to."""
    down: bool = False
    """Whether they were on the floor, or on their way there."""
    strayed: float = 0.0
    """How far they may have gone while the radar was blind [m]."""
    missed_until: float = -math.inf
    """Until then, somebody who turns up within `strayed` is this person."""

    @classmethod
    def after(cls, gait: Gait, since: float, near: bool) -> "Absence":
        """Of somebody who vanished with this gait; `near` if that was on the radar's near side."""
        if gait.speed > WALKING and not (gait.down or near):
            return cls(since, gait.speed * _UNSEEN_WALK, walking=True)
        unsettled = gait.down or gait.travel > _LAST_STRIDE
        return cls(since, _LAST_STRIDE * unsettled, down=gait.down)

    def interrupt(self, now: float, distance: float, recent: bool) -> None:
        """The radar was blind until `now`, for long enough to walk `distance` [m].

        Only somebody whose loss is `recent` is expected to turn up elsewhere.
        """
        self.strayed += distance
        if not self.down and (recent or now < self.missed_until + distance / PACE):
            self.missed_until = now + _RETURN_SECONDS

    def reach(self, now: float) -> float:
        """How far from their place they may be [m]."""
        return min(min(self.walk, PACE * (now - self.since)) + self.strayed, MAX_REACH)

    def claim_at_a_door(self, then: float) -> float:
        """As `claim`, for a place where newcomers are to be expected."""
        return _SLACK + self.walk * (self.walking and abs(then - self.since) < _UNSEEN_WALK)

    def claim(self, then: float) -> float:
        """Somebody who turns up at that time within this distance of their place is this person [m]."""
        away = abs(then - self.since)
        if then < self.missed_until:
            return _SLACK + max(self.strayed, PACE * away * self.walking)
        if self.walking and away < _STILL_WALKING:
            return _SLACK + min(PACE * away, MAX_REACH)
        return _SLACK + min(self.walk, _STOPPED_WITHIN) * (not self.down)

"""One person as the tracker knows them, or a candidate for one."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ..core.body.person import State
from .absence import Absence
from .detection import DETECTION_FLOOR, Detection, Place
from .trail import WALKING, Trail, Velocity

PROOF = 3.0
"""Log odds, summed over frames, at which a candidate becomes a person."""
JOURNEY = 0.8
"""A track that has come this far is no fixed object [m]."""
_DOUBT = 1.0
"""Log odds that a detection must exceed to count for a new person rather than against."""
_INDEPENDENT_SECONDS = 1 / 14
"""Frames that come faster than this repeat each other, and count for less [s]."""
_LONGEST_FRAME = 0.15
"""One detection stands for no longer than this [s]."""
_CONVINCING, _TRIAL_SECONDS = 3.0, 0.4
"""A track that has such mean log odds after this long is no furniture either."""
_BELIEF_SECONDS = 5.0
_CONFIDENCE_SECONDS = 0.5
_WEAK_SECONDS = 0.2
"""Time constant with which a track follows detections that are not likely."""
_COASTING_SECONDS = 0.8
"""Time constant with which an unseen walker is taken to slow down."""
LIKELY = 0.6
"""A less probable detection can keep a person in place, but not make one or lead one away."""
_LIKELY_ODDS, _SURE_ODDS = 0.4, 2.2
"""Detections earn a track standing from the first log odds on, and fully from the second."""
_ESTABLISHED = 0.6
"""The standing that it takes to be held [s]. Otherwise a passing ghost would stay for ever."""
_SUSPECT_SAY = 2.0
"""Most log odds that one frame can add for such a track, before its credit."""
_MISS = Detection((0, 0, 0), DETECTION_FLOOR / 2, False)


class Trust(NamedTuple):
    """How far a track's detections count for it, given that it may be somebody else's ghost."""

    credit: float = 1.0
    """The share of its time that counts."""
    discount: float = 0.0
    """Log odds that are taken off each detection."""


class Track:
    """Times are the tracker's [s], and places are in the world [m]."""

    def __init__(self, centre: Place, now: float, confidence: float, proven: bool) -> None:
        self.id = 0
        """0 while a candidate."""
        self.centre = centre
        self.velocity: Velocity = (0.0, 0.0)
        self.confidence = confidence
        self.born = self.last_seen = now
        self.trail = Trail(now, centre)
        self.onset = now, centre
        """When and where the detections began that made it a person."""
        self.evidence = 0.0
        """Log odds that a candidate is a person."""
        self.belief = 0.0
        """The mean log odds of its recent detections."""
        self.proven = proven
        """Not to be a fixed object."""
        self.standing = 0.0
        """Seconds of sure detections that were no echo of somebody else."""
        self.established_at = math.inf
        """When its standing became enough for it to be held."""
        self.last_likely = self.last_fresh = now
        self.newcomer = False
        """Whether it has just appeared, and may yet show where an entrance is."""
        self.absence: Absence | None = None
        """While held."""
        self.former: tuple[Place, Absence] | None = None
        """The hold that it took over, and goes back to if it proves to be a ghost."""
        self._origin = centre
        self._detections = 0

    @property
    def state(self) -> State:
        """Of a track that has an id."""
        return State.HELD if self.absence else State.SEEN

    @property
    def established(self) -> bool:
        """Whether it is surely enough a person to be held."""
        return self.established_at < math.inf

    def distance(self, place: Sequence[float]) -> float:
        """Along the floor [m]."""
        return math.hypot(self.centre[0] - place[0], self.centre[1] - place[1])

    def coast(self, elapsed: float, now: float) -> None:
        """Move on, ever more slowly, if it was walking."""
        along_x, along_y = self.velocity
        if math.hypot(along_x, along_y) > WALKING:
            seconds = elapsed * math.exp((self.last_fresh + elapsed - now) / _COASTING_SECONDS)
            x, y, z = self.centre
            self.centre = x + along_x * seconds, y + along_y * seconds, z

    def observe(self, detection: Detection | None, now: float, elapsed: float, trust: Trust) -> None:
        """Take this frame's detection, or the lack of one."""
        news = detection or _MISS
        self.confidence += (news.probability - self.confidence) * -math.expm1(-elapsed / _CONFIDENCE_SECONDS)
        if not self.id:
            if self.evidence <= 0:
                self.onset = now, news.centre if detection else self.centre
            self._weigh(news, elapsed, trust)
        if detection:
            self._move_to(detection, now, elapsed)
            if not self.established:
                sureness = (detection.log_odds - trust.discount - _LIKELY_ODDS) / (_SURE_ODDS - _LIKELY_ODDS)
                self.standing += min(elapsed, _LONGEST_FRAME) * min(max(sureness * trust.credit, 0), 1)
                if self.standing >= _ESTABLISHED:
                    self.established_at = now
            if detection.fresh:
                self._follow(detection, now, elapsed)

    def _weigh(self, news: Detection, elapsed: float, trust: Trust) -> None:
        """Add a frame to a candidate's evidence. The detector's memory adds nothing."""
        say = news.log_odds - trust.discount - _DOUBT
        if not news.fresh:
            say = min(say, 0)
        elif trust.credit < 1 and say > 0:
            say = min(say, _SUSPECT_SAY) * trust.credit
        self.evidence = min(max(self.evidence, 0) + say * min(elapsed / _INDEPENDENT_SECONDS, 1), 2 * PROOF)

    def _move_to(self, detection: Detection, now: float, elapsed: float) -> None:
        self.last_seen = now
        if detection.probability >= LIKELY:
            self.centre, self.last_likely = detection.centre, now
        else:
            (x, y, z), (to_x, to_y, _) = self.centre, detection.centre
            share = -math.expm1(-elapsed / _WEAK_SECONDS)
            self.centre = x + (to_x - x) * share, y + (to_y - y) * share, z

    def _follow(self, detection: Detection, now: float, elapsed: float) -> None:
        self.velocity, self.last_fresh = self.trail.add(now, self.centre), now
        self._detections += 1
        share = max(1 / self._detections, elapsed / _BELIEF_SECONDS)
        self.belief += (detection.log_odds - self.belief) * share
        if not self.proven:
            convincing = now - self.born > _TRIAL_SECONDS and self.belief > _CONVINCING
            self.proven = convincing or self.distance(self._origin) > JOURNEY

    def hold(self, centre: Place, absence: Absence) -> None:
        """Keep the person at a place, unseen."""
        self.centre, self.absence, self.former = centre, absence, None
        self.velocity, self.confidence = (0.0, 0.0), max(self.confidence, 0.5)

    def succeed(self, earlier: "Track", absence: Absence) -> None:
        """Turn out to be a person who went missing."""
        self.id, self.born, self.newcomer = earlier.id, earlier.born, False
        self.proven |= earlier.proven
        if earlier.absence or earlier.established:
            self.former = earlier.centre, absence
        else:
            self.former = earlier.former
            self.standing += earlier.standing

"""One person as the tracker knows them, or a candidate for one."""

import math
from collections.abc import Sequence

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
_CONVINCING, _TRIAL_SECONDS = 3.0, 0.4
"""A track that has such mean log odds after this long is no furniture either."""
_BELIEF_SECONDS = 5.0
_CONFIDENCE_SECONDS = 0.5
_COASTING_SECONDS = 0.8
"""Time constant with which an unseen walker is taken to slow down."""
LIKELY = 0.6
"""A less probable detection can keep a person in place, but not make one or lead one away."""
_LIKELY_ODDS, _SURE_ODDS = 0.4, 2.2
"""Detections earn a track standing from the first log odds on, and fully from the second."""
_ESTABLISHED = 0.6
"""The standing that it takes to be held [s]. Otherwise a passing ghost would stay for ever."""
_SUSPECT_DOUBT = 1.0
"""Log odds that are taken off the detections of a track that may be a ghost."""
_SUSPECT_SAY = 2.0
"""Most log odds that one frame can add for such a track, before its credit."""
_MISS = Detection((0, 0, 0), DETECTION_FLOOR / 2, False)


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
        self.last_likely = now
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
            seconds = elapsed * math.exp((self.last_seen + elapsed - now) / _COASTING_SECONDS)
            x, y, z = self.centre
            self.centre = x + along_x * seconds, y + along_y * seconds, z

    def observe(self, detection: Detection | None, now: float, elapsed: float, credit: float) -> None:
        """Take this frame's detection, or the lack of one. `credit`, 0 to 1, is low if it may be a ghost."""
        news = detection or _MISS
        self.confidence += (news.probability - self.confidence) * -math.expm1(-elapsed / _CONFIDENCE_SECONDS)
        log_odds = news.log_odds - _SUSPECT_DOUBT * (credit < 1)
        if not self.id:
            if self.evidence <= 0:
                self.onset = now, news.centre if detection else self.centre
            say = (log_odds - _DOUBT) * min(elapsed / _INDEPENDENT_SECONDS, 1)
            if credit < 1 and say > 0:
                say = min(say, _SUSPECT_SAY * min(elapsed / _INDEPENDENT_SECONDS, 1)) * credit
            self.evidence = min(max(self.evidence, 0) + say, 2 * PROOF)
        if detection:
            self.centre, self.last_seen = detection.centre, now
            if detection.probability >= LIKELY:
                self.last_likely = now
            if not self.established:
                sureness = min(max((log_odds - _LIKELY_ODDS) / (_SURE_ODDS - _LIKELY_ODDS), 0), 1)
                self.standing += min(elapsed, 2 * _INDEPENDENT_SECONDS) * sureness * credit
                if self.standing >= _ESTABLISHED:
                    self.established_at = now
            if detection.fresh:
                self._follow(detection, now, elapsed)

    def _follow(self, detection: Detection, now: float, elapsed: float) -> None:
        self.velocity = self.trail.add(now, detection.centre)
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

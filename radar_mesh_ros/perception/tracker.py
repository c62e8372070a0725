"""Turning each frame's detections into people who keep their ids, and who stay when they fade."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..core.body.person import State
from .detection import DETECTION_FLOOR, Detection
from .field import Field

MAX_SEEN = 8
"""Most people followed at once. Held people do not count."""
MAX_HELD = 16
"""Most people held at once. Beyond it, whoever has been unseen longest is forgotten."""

_DOUBT = 1.0
"""Log odds that a detection must exceed to count for a new person rather than against."""
_PROOF = 3.0
"""Log odds, summed over frames, at which a candidate becomes a person."""
_JOURNEY = 0.8
"""A track that has come this far is no fixed object [m]."""
_UNMOVED = 2.0
"""Mean log odds that a candidate needs until then: some furniture looks rather like a person."""
_RETRACTED = 1.3
"""Under these, taking it for a person was a mistake."""
_CONVINCING, _TRIAL_SECONDS = 3.0, 0.4
"""A track that has such odds after this long is no furniture either."""
_BELIEF_SECONDS = 5.0
_GATE = 0.7
"""Farthest a detection may be from where its track is expected [m]. It grows while unseen."""
_WIDEST_GATE = 1.1
_SAME_PLACE = 0.3
"""Two pelvises cannot be closer than this [m]."""
_FADE_SECONDS = 0.6
"""How long a person may go undetected before being held or dropped."""
_RETURN_SECONDS = 1.5
_SPEED_SECONDS = 0.5
_WALKING = 0.5
"""Someone who vanishes at more than this speed has left [m/s]."""
_EDGE = 0.2
"""So has someone who vanishes this near the side of the grid [m]."""
_SURE, _SURE_SECONDS = 0.9, 0.75
"""Only a person detected so surely for so long is held, or a passing ghost would stay for ever."""


_MISS = Detection((0, 0, 0), DETECTION_FLOOR / 2, False)


@dataclass(eq=False)
class Track:
    """One person, or a candidate for one."""

    centre: tuple[float, float, float]
    """[m, floor frame]."""
    born: float
    last_seen: float
    confidence: float
    id: int = 0
    """0 while a candidate."""
    state: State = State.SEEN
    velocity: tuple[float, float] = (0.0, 0.0)
    """When last there were points [m/s]."""
    evidence: float = 0.0
    sure_seconds: float = 0.0
    belief: float = 0.0
    """The mean log odds of its recent detections."""
    detections: int = 0
    proven: bool = False
    """Not to be a fixed object."""
    origin: tuple[float, float] | None = None
    trail: deque[tuple[float, float, float]] = field(default_factory=deque)
    """Recent time, x and y."""

    def coast(self, elapsed: float) -> None:
        """Move on at the last known velocity, if that was a walk."""
        if math.hypot(*self.velocity) > _WALKING:
            x, y, z = self.centre
            self.centre = x + self.velocity[0] * elapsed, y + self.velocity[1] * elapsed, z

    def follow(self, detection: Detection, now: float, elapsed: float) -> None:
        """Move to a detection."""
        self.centre, self.last_seen = detection.centre, now
        if detection.probability > _SURE:
            self.sure_seconds += elapsed
        if detection.fresh:
            x, y, _ = detection.centre
            self.origin = self.origin or (x, y)
            self.detections += 1
            self.belief += (detection.log_odds - self.belief) * max(
                1 / self.detections, elapsed / _BELIEF_SECONDS
            )
            convincing = now - self.born > _TRIAL_SECONDS and self.belief > _CONVINCING
            self.proven |= convincing or self.distance(self.origin) > _JOURNEY
            self.trail.append((now, x, y))
            while now - self.trail[0][0] > _SPEED_SECONDS:
                self.trail.popleft()
            then, x0, y0 = self.trail[0]
            span = max(now - then, _SPEED_SECONDS / 2)
            self.velocity = (x - x0) / span, (y - y0) / span

    def distance(self, centre: Sequence[float]) -> float:
        """Along the floor [m]."""
        return math.dist(self.centre[:2], centre[:2])


class Tracker:
    """Follows detections from frame to frame.

    Args:
        field: Whose sides people leave by.
        sees_furniture: Whether fixed objects can look like people, as they do in a tensor.
    """

    def __init__(self, field: Field, sees_furniture: bool = True) -> None:
        self._field, self._sees_furniture = field, sees_furniture
        self._tracks: list[Track] = []
        self._last_id = 0
        self._interrupted: list[Track | None] = []
        """Who was seen when the frames last stopped; None for each who was not held."""
        self._resumed = 0.0
        self.now = 0.0
        """Seconds of frames so far."""

    def reset(self) -> None:
        """Forget everyone. Ids are not used again."""
        self._tracks, self._interrupted = [], []

    def clear_held(self) -> int:
        """Forget the held people, and return how many there were."""
        before = len(self._tracks)
        self._tracks = [track for track in self._tracks if track.state == State.SEEN]
        return before - len(self._tracks)

    def skip(self, seconds: float) -> None:
        """Pass a time without frames, in which everyone faded."""
        seen = [track for track in self._tracks if track.id and track.state == State.SEEN]
        self._resumed = self.now = self.now + seconds
        self._tracks = [track for track in self._tracks if self._stays(track)]
        self._interrupted = [track if track.state == State.HELD else None for track in seen]

    def _account_for(self, newcomer: Track) -> None:
        """Someone who turns up just after a gap is taken to be one of those who went missing in it."""
        missing = [track for track in self._interrupted if track is None or track.state == State.HELD]
        if missing and self.now - self._resumed < _RETURN_SECONDS:
            same = min(missing, key=lambda track: track.distance(newcomer.centre) if track else 0)
            self._interrupted.remove(same)
            if same:
                same.id = 0  # and so is dropped, as a candidate that has long been unseen

    def update(self, detections: Sequence[Detection], elapsed: float) -> list[Track]:
        """Take a frame's detections, likeliest first, and return the people in order of id."""
        self.now += elapsed
        for track in self._tracks:
            track.coast(elapsed)
        matches, unclaimed = self._associate(detections)
        room = 2 * MAX_SEEN - sum(track.state == State.SEEN for track in self._tracks)
        for detection in unclaimed[: max(room, 0)]:
            matches[len(self._tracks)] = detection
            self._tracks.append(
                Track(
                    detection.centre,
                    self.now,
                    self.now,
                    detection.probability,
                    proven=not self._sees_furniture,
                )
            )
        for index, track in enumerate(self._tracks):
            self._observe(track, matches.get(index), elapsed)
        self._tracks = [track for track in self._tracks if self._stays(track)]
        held = sorted(
            (track for track in self._tracks if track.state == State.HELD), key=lambda t: -t.last_seen
        )
        for track in held[MAX_HELD:]:
            self._tracks.remove(track)
        return sorted((track for track in self._tracks if track.id), key=lambda track: track.id)

    def _associate(self, detections: Sequence[Detection]) -> tuple[dict[int, Detection], list[Detection]]:
        """Pair tracks with detections, nearest first. People choose before candidates do."""
        pairs = []
        for index, track in enumerate(self._tracks):
            gate = min(_GATE + (self.now - track.last_seen) / 2, _WIDEST_GATE)
            for number, detection in enumerate(detections):
                if (distance := track.distance(detection.centre)) < gate:
                    reluctance = _SAME_PLACE * (track.state == State.HELD) + (1 - detection.probability) / 2
                    pairs.append((not track.id, distance + reluctance, index, number))
        matches: dict[int, Detection] = {}
        unclaimed = dict(enumerate(detections))
        for _, _, index, number in sorted(pairs):
            if index not in matches and number in unclaimed:
                matches[index] = unclaimed.pop(number)
        return matches, list(unclaimed.values())

    def _observe(self, track: Track, detection: Detection | None, elapsed: float) -> None:
        news = detection or _MISS
        # A held person wakes on the same proof as a new one, or clutter would lead them away.
        if not track.id or track.state == State.HELD:
            track.evidence = min(max(track.evidence, 0) + news.log_odds - _DOUBT, 2 * _PROOF)
        room = sum(other.state == State.SEEN and other.id > 0 for other in self._tracks) < MAX_SEEN
        if track.id and track.state == State.HELD and track.evidence >= _PROOF and room:
            track.state, track.confidence = State.SEEN, news.probability
        if track.state == State.HELD:
            return
        if detection:
            track.follow(detection, self.now, elapsed)
        track.confidence += (news.probability - track.confidence) * (1 - math.exp(-elapsed / 0.5))
        if not track.id and track.evidence >= _PROOF and room and (track.proven or track.belief >= _UNMOVED):
            track.id = self._last_id = self._last_id + 1
            self._account_for(track)
        elif not track.proven and track.belief < _RETRACTED:
            track.id = 0

    def _stays(self, track: Track) -> bool:
        """Whether to keep a track. One that has faded in place becomes held."""
        unseen = self.now - track.last_seen
        if not track.id:
            return unseen < _FADE_SECONDS  # A doubtful one is kept, so that its poor record is too.
        if unseen == 0:
            return True
        others = [other for other in self._tracks if other.id and other.last_seen == self.now]
        if track.state == State.HELD:
            return all(track.distance(other.centre) > _SAME_PLACE for other in others)
        if unseen < _FADE_SECONDS:
            return True
        # Someone who appeared close by just as this track faded is the same person.
        replaced = any(
            o.born > track.last_seen - _FADE_SECONDS and track.distance(o.centre) < _GATE for o in others
        )
        left = math.hypot(*track.velocity) > _WALKING or self._field.margin(*track.centre[:2]) < _EDGE
        if replaced or left or track.sure_seconds < _SURE_SECONDS:
            return False
        track.state, track.velocity, track.evidence = State.HELD, (0.0, 0.0), 0.0
        track.confidence = max(track.confidence, 0.5)
        return True

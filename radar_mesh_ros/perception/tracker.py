"""Turning each frame's detections into people who keep their ids, and who leave only by leaving."""

import math
from collections.abc import Sequence

from ..core.pose import Pose
from .absence import PACE, Absence
from .association import associate, credit, distinct, hungarian
from .detection import Detection, Place
from .exits import Exit, Exits
from .field import Field
from .track import JOURNEY, PROOF, Track, Trust
from .trail import LOW

MAX_SEEN = 8
"""Most people followed at once. Held people do not count."""
MAX_HELD = 16
"""Most people held at once. Beyond it, whoever has been unseen longest is forgotten."""

_UNMOVED = 2.0
"""Mean log odds that a candidate needs while it may be furniture."""
_OUTSHONE = 1.5
"""The same while somebody is seen, beside whom a quiet person is faint."""
_RETRACTED = 1.3
"""Under these, taking it for a person was a mistake."""
_FADE_SECONDS = 0.6
"""How long a person may go undetected before they are held or have left."""
_HANDOVER_SECONDS = 1.0
"""One person may have two tracks for this long, as the detections pass from one to the other."""
_MEMORY_SECONDS = 0.9
"""How long the detector's memory can keep somebody who has walked out."""
_SOURCE_SECONDS = 0.3
"""Somebody who was seen so recently may be the source of a ghost."""
_SAME_PLACE = 0.3
"""Two upright people cannot be closer than this [m]."""
_DOUBLE = 1.2
"""Two tracks of one body are within this distance [m]."""
_OWN_PLACE = 0.7
"""Whatever turns up this near a held person is no furniture, and no newcomer [m]."""
_SETTLING_SECONDS = 0.4
"""Whoever appears this soon after frames begin was there already."""
_STRIDING = 0.42
"""A newcomer whose first steps are this fast was walking already, and did not just get up [m/s]."""
_SURVEY_FRAMES = 4
"""What changes slowly is looked at in one of so many frames."""
_RESTART_SECONDS = 2.0
"""How long the radar is taken to have been blind when people are restored."""


class Tracker:
    """Follows one radar's detections from frame to frame, in the world.

    Args:
        field: Whose far and side edges people leave by.
        sees_furniture: Whether fixed objects can look like people, as they do in a tensor.
        exits: Other places that people leave by.
        ghost_odds: Log odds that are taken off a detection that may be somebody else's ghost.
    """

    def __init__(
        self, field: Field, sees_furniture: bool = True, exits: Sequence[Exit] = (), ghost_odds: float = 0.0
    ) -> None:
        hungarian()  # Now, rather than in the first crowded frame.
        self._exits = Exits(field, exits)
        self._sees_furniture = sees_furniture
        self._ghost_odds = ghost_odds
        self._active: list[Track] = []
        """Seen people and candidates."""
        self._held: list[Track] = []
        self._last_id = 0
        self._frames = 0
        self._resumed = 0.0
        self.now = 0.0
        """Seconds so far."""

    def reset(self) -> None:
        """Forget everyone, and the exits that were learnt. Ids are not used again."""
        self._active, self._held, self._resumed = [], [], self.now
        self._exits.forget()

    def clear_held(self) -> int:
        """Forget the held people, and return how many there were."""
        count, self._held = len(self._held), []
        for track in self._active:
            track.former = None
        return count

    def skip(self, seconds: float, displacement: float = 0.0) -> None:
        """Pass a time without frames, in which the world's origin may have slipped by `displacement` [m]."""
        before = self.now
        self._resumed = self.now = before + seconds
        active, self._active = self._active, []
        for track in active:
            if track.id:
                self._lose(track, may_leave=False)
        for track in self._held:
            if track.absence:
                recent = before - track.absence.since < _FADE_SECONDS + _HANDOVER_SECONDS
                track.absence.interrupt(self.now, PACE * seconds + displacement, recent)

    def restore(
        self, identity: int, centre: Place, age: float, confidence: float, reach: float | None
    ) -> None:
        """Hold somebody whom an earlier tracker knew for `age` seconds; `reach` is None if it saw them."""
        known = [track for track in self._active + self._held if track.id]
        if any(track.distance(centre) < _OWN_PLACE and track.born >= self._resumed for track in known):
            return  # This tracker has already found them by itself.
        track = Track(centre, self.now, confidence, proven=True)
        taken = not identity or any(other.id == identity for other in known)
        track.id, track.born = self._last_id + 1 if taken else identity, self.now - age - _RESTART_SECONDS
        self._last_id = max(self._last_id, track.id)
        absence = Absence(self.now, down=centre[2] < LOW, strayed=reach or 0.0)
        if reach is None:
            absence.interrupt(self.now, PACE * _RESTART_SECONDS, recent=True)
        track.established_at = self.now
        self._hold(track, centre, absence)

    def update(self, detections: Sequence[Detection], elapsed: float, pose: Pose) -> list[Track]:
        """Take a frame's detections, likeliest first, and return the people in order of id."""
        self.now += elapsed
        self._frames += 1
        self._exits.pose = pose
        self._observe(detections, elapsed, pose)
        for track in self._active.copy():
            if track not in self._active:  # A candidate has just turned out to be this person.
                continue
            if self.now - track.last_seen >= _FADE_SECONDS:
                self._active.remove(track)
                if track.id:
                    self._lose(track)
            elif not track.id:
                self._consider(track)
            elif self._has_ended(track):
                self._active.remove(track)
                self._lose(track)
            elif not track.proven and track.belief < _RETRACTED:
                self._retract(track)
            elif track.last_seen == self.now and not self._frames % _SURVEY_FRAMES:
                self._survey(track)
        return sorted([track for track in self._active if track.id] + self._held, key=lambda track: track.id)

    def _observe(self, detections: Sequence[Detection], elapsed: float, pose: Pose) -> None:
        """Give each track its detection, and start a candidate on each that is left."""
        for track in self._active:
            track.coast(elapsed, self.now)
        unclaimed, matches = distinct(detections), dict[Track, Detection]()
        for confirmed in (True, False):  # People choose before candidates do.
            tracks = [track for track in self._active if bool(track.id) == confirmed]
            if tracks and unclaimed:
                matches |= associate(tracks, unclaimed, self.now)
                unclaimed = [each for each in unclaimed if each not in matches.values()]
        for detection in unclaimed[: 2 * MAX_SEEN - len(self._active)]:
            self._active.append(
                Track(detection.centre, self.now, detection.probability, not self._sees_furniture)
            )
            matches[self._active[-1]] = detection
        people = [
            track for track in self._active if track.id and self.now - track.last_likely < _SOURCE_SECONDS
        ]
        for track in self._active:
            share = 1.0 if track.established and track.id else credit(track, people, pose)
            trust = Trust(share, self._ghost_odds if share < 1 else 0.0)
            track.observe(matches.get(track), self.now, elapsed, trust)

    def _has_ended(self, track: Track) -> bool:
        """Whether a person is still detected only because the detector doubts, or remembers."""
        if not track.established and self.now - track.last_likely > _FADE_SECONDS:
            return True
        remembered = self.now - track.last_fresh > _MEMORY_SECONDS and not self._frames % _SURVEY_FRAMES
        return remembered and self._exits.left_by_one(track.trail.gait())

    def _consider(self, candidate: Track) -> None:
        """Make a candidate a person if it has earned that: one who is missing, or else a new one."""
        if candidate.evidence < PROOF:
            return
        on_a_hold = any(held.distance(candidate.centre) < _OWN_PLACE for held in self._held)
        candidate.proven |= on_a_hold
        people = [track for track in self._active if track.id]
        if not (candidate.proven or candidate.belief >= (_OUTSHONE if people else _UNMOVED)):
            return
        if len(people) >= MAX_SEEN:
            return
        missing = self._held + [track for track in people if self.now - track.last_seen > _FADE_SECONDS / 3]
        absences = {track: track.absence or self._absence(track) for track in missing}
        misfits = {track: self._misfit(candidate, track, absence) for track, absence in absences.items()}
        if possible := [track for track in missing if misfits[track] < 1]:
            # Somebody who stood still is the less likely to have turned up elsewhere.
            elsewhere = {track for track in possible if track.distance(candidate.onset[1]) > _OWN_PLACE}
            same = min(possible, key=lambda who: (who in elsewhere, not absences[who].walking, misfits[who]))
            (self._held if same.absence else self._active).remove(same)
            candidate.succeed(same, absences[same])
        else:
            candidate.id = self._last_id = self._last_id + 1
            candidate.newcomer = candidate.onset[0] - self._resumed > _SETTLING_SECONDS

    def _absence(self, track: Track) -> Absence:
        gait = track.trail.gait()
        return Absence.after(gait, track.last_seen, self._exits.is_near(gait.ahead(_FADE_SECONDS / 2)))

    def _misfit(self, found: Track, missing: Track, absence: Absence) -> float:
        """How badly a track's start fits somebody who is missing. Under 1, they are the same person."""
        then, place = found.onset
        if then < absence.since - _HANDOVER_SECONDS:
            then, place = self.now, found.centre
            if found.id:  # The two were seen together, but `found` may have been a double.
                apart = found.established_at <= missing.last_likely
                return math.inf if apart else missing.distance(place) / _DOUBLE
        distance = missing.distance(place)
        claim = absence.claim(then)
        if then > absence.missed_until and self._exits.is_way_in(place):
            claim = min(claim, absence.claim_at_a_door(then))
        return distance / claim

    def _lose(self, track: Track, may_leave: bool = True) -> None:
        """Settle what has become of a person who is no longer detected."""
        if track.former and not track.established:
            track.centre, absence = track.former
        elif may_leave and self._exits.left_by_one(track.trail.gait()):
            return
        else:
            absence = self._absence(track)
        heirs = [
            other
            for other in self._active
            if other.id > track.id and not other.former and self._misfit(other, track, absence) < 1
        ]
        if heirs:
            min(heirs, key=lambda other: track.distance(other.centre)).succeed(track, absence)
        elif track.established or track.former:
            self._hold(track, track.centre, absence)

    def _retract(self, track: Track) -> None:
        """Make a candidate again of what was taken for a person. It is kept, so that its poor record is."""
        if track.former:
            self._active.remove(track)
            self._hold(track, *track.former)
        else:
            track.id = 0

    def _hold(self, track: Track, centre: Place, absence: Absence) -> None:
        track.hold(centre, absence)
        self._held.append(track)
        if len(self._held) > MAX_HELD:
            self._held.remove(min(self._held, key=lambda held: held.last_seen))

    def _survey(self, track: Track) -> None:
        """Learn from a seen person where the field and its entrances are, and who is no longer there."""
        then, start = track.onset
        if track.newcomer and (way := track.distance(start)) > JOURNEY and track.established:
            track.newcomer = False
            if way > _STRIDING * (self.now - then):
                self._exits.note_entrance(start, track.centre)
        if track.established:
            self._exits.note_sighting(track.centre)
            self._held = [held for held in self._held if not self._displaces(track, held)]

    def _displaces(self, track: Track, held: Track) -> bool:
        """Whether a seen person stands where a held one would have to be."""
        assert held.absence is not None
        return track.distance(held.centre) < _SAME_PLACE and not held.absence.down

"""Keeping one list of people up to date, a radar's frame at a time."""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ...core.body.person import Person
from ...core.errors import FrameError, SettingError
from ...core.pose import Pose
from ..association import hungarian
from .association import assign
from .timeline import Timeline
from .tracks import FusedTrack, Report

MAX_PEOPLE = 100
"""Most people in one radar's frame."""
_HANDOVER_SECONDS = 1.0
"""Someone who leaves one radar's field keeps their id if another finds them within this time."""


class Fusion:
    """Several radars' people in, one list in the world frame out.

    Args:
        radars: Names to count as blind until their first frame. Any other is known from its first frame on.
        timeout: Seconds for which the others may go on without a radar before it is blind.
    """

    def __init__(self, radars: Iterable[str] = (), *, timeout: float = 1.0) -> None:
        if not timeout > 0:
            raise SettingError(f"timeout is {timeout}; give seconds, above 0.")
        self._timeout = timeout
        self._reports: dict[str, dict[int, Report]] = {radar: {} for radar in radars}
        self._ids = itertools.count(1)
        self.reset()
        hungarian()  # Loaded now, rather than while a frame waits.

    def reset(self) -> None:
        """Forget every frame and person so far. Ids are not used again."""
        self._timeline = Timeline(self._timeout)
        self._reports = {radar: {} for radar in self._reports}
        self._tracks: list[FusedTrack] = []

    def step(
        self, radar: str, people: Sequence[Person], pose: "ArrayLike | Pose", stamp: float
    ) -> list[Person]:
        """Everyone known to be there after one more frame of one radar, in order of id.

        The result is in the world frame, at the newest stamp of any radar. While a radar's `Pipeline`
        raises, leave its steps out.

        Args:
            radar: Its name.
            people: What its `Pipeline.step` gave, in its sensor frame.
            pose: (4, 4) from its sensor frame to the world, at the stamp.
            stamp: The frame's time [s].

        Raises:
            FrameError: The people, pose or stamp are malformed. Nothing has changed.
        """
        _check(radar, people, stamp)
        matrix = Pose.of(pose).matrix
        time = self._timeline.advance(radar, float(stamp))
        for name in self.blind:
            for report in self._reports[name].values():
                if report.seen:
                    report.hold()
        fall_news = self._take(radar, [person.transformed(matrix) for person in people], time)
        self._associate(radar)
        now = self._timeline.now
        for track in self._tracks:
            if track.reports.get(radar) in fall_news:
                track.note_fall(bool(track.reports[radar].person.fallen), now)
            track.drop_outdated_holds(now)
        everyone = [track.fuse(now) for track in self._tracks if track.reports]
        self._tracks = [track for track in self._tracks if now - track.latest.time < _HANDOVER_SECONDS]
        return sorted(everyone, key=lambda person: person.id)

    @property
    def blind(self) -> list[str]:
        """The radars that have given no frame for `timeout`, whose people are held."""
        return [radar for radar in self._reports if self._timeline.is_blind(radar)]

    @property
    def suspicion(self) -> str:
        """Which radars are blind, or whose clocks disagree, in words; usually empty."""
        blind = [f"The radar '{radar}' is blind, and its people are held." for radar in self.blind]
        return " ".join([*blind, self._timeline.disagreement()]).strip()

    def lag(self, radar: str) -> float:
        """Seconds from a radar's latest stamp to the time that the latest result is for."""
        return self._timeline.lag(radar)

    def clear_held(self) -> int:
        """Forget the held people until a radar sees them again, and return how many there were."""
        held = [track for track in self._tracks if track.reports and not track.sightings()]
        for track in held:
            self._tracks.remove(track)
            for report in track.reports.values():
                report.outdated = True
        return len(held)

    def _take(self, radar: str, people: Sequence[Person], time: float) -> set[Report]:
        """Bring a radar's reports up to date, and return those whose `fallen` has changed."""
        before, reports, fall_news = self._reports.get(radar, {}), {}, set()
        for person in people:
            report = before.get(person.id)
            if report is None or not report.may_become(person):
                report = Report(radar, replace(person, fallen=0), time, time, time)
            if person.fallen != report.person.fallen:
                fall_news.add(report)
            report.update(person, time)
            reports[person.id] = report
        self._reports[radar] = reports
        for track in self._tracks:
            if radar in track.reports and track.reports[radar] not in reports.values():
                del track.reports[radar]
        return fall_news

    def _associate(self, radar: str) -> None:
        """Put each of a radar's reports in its track. A hold stays in the one that it has."""
        owner_of = {track.reports[radar]: track for track in self._tracks if radar in track.reports}
        reports = [
            report
            for report in self._reports[radar].values()
            if report.seen or not (report.outdated or report in owner_of)
        ]
        owners = [owner_of.get(report) for report in reports]
        moves = [
            (report, owner, track)
            for report, owner, track in zip(
                reports, owners, assign(reports, owners, self._tracks), strict=True
            )
            if track is None or track is not owner
        ]
        founders = {next(iter(owner.reports.values())) for _, owner, _ in moves if owner}
        for _, owner, _ in moves:
            if owner:
                del owner.reports[radar]
        joined = [self._join(report, track) for report, _, track in moves]
        for (report, owner, known), track in zip(moves, joined, strict=True):
            track.fallen |= bool(report.person.fallen and (owner is None or owner.fallen))
            if owner and not owner.sightings():
                self._merge(owner, track)
            elif owner and not known:
                _part(owner, track, report in founders)

    def _join(self, report: Report, track: FusedTrack | None) -> FusedTrack:
        if track is None:
            track = FusedTrack(next(self._ids), report.person.gender > 0.5, report)
            self._tracks.append(track)
        track.reports[report.radar], report.last_agreed = report, report.time
        return track

    def _merge(self, deserted: FusedTrack, track: FusedTrack) -> None:
        """Make one person of two, unless a radar that holds one also reports the other.

        The older id stays, or else that of whoever has fallen, so that the fall is not announced again.
        """
        if deserted.reports.keys() & track.reports.keys():
            return
        track.reports |= deserted.reports
        kept = min(deserted, track, key=lambda each: (not each.latest.person.fallen, each.id))
        track.id, track.male, track.fallen = kept.id, kept.male, track.fallen or deserted.fallen
        self._tracks.remove(deserted)


def _part(rest: FusedTrack, leaver: FusedTrack, was_first: bool) -> None:
    """Of two who were taken for one, whoever has fallen keeps the id, or else whoever had it first."""
    if leaver.fallen:
        rest.fallen = any(report.person.fallen for report in rest.reports.values())
    if (leaver.fallen, was_first) > (rest.fallen, False):
        rest.id, leaver.id = leaver.id, rest.id
        rest.male, leaver.male = leaver.male, rest.male


def _check(radar: str, people: Sequence[Person], stamp: float) -> None:
    if not math.isfinite(stamp):
        raise FrameError(f"The stamp of '{radar}' is {stamp}; give the frame's time in seconds.")
    if len(people) > MAX_PEOPLE:
        raise FrameError(f"'{radar}' has {len(people):,} people in one frame; the limit is {MAX_PEOPLE}.")
    if len({person.id for person in people}) < len(people):
        raise FrameError(
            f"Two people of '{radar}' have the same id. Give each radar's people in a step of its own."
        )
    for person in people:
        values = (person.joints, person.joint_radius, person.velocity, person.rel_rotmats, person.betas)
        if not all(np.isfinite(each).all() for each in values):
            raise FrameError(f"Person {person.id} of '{radar}' has values that are not finite.")

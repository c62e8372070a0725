"""What one radar says of a person, and the person that several such reports make up."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from ...core.body.person import Person, Posture, State
from .blending import blend_people, shifted

_LIMB_SPEED = 0.5
"""How fast a body departs from a prediction made with its pelvis's velocity [m/s]."""
_LONGEST_PREDICTION = 0.5
"""[s]."""
_LONGEST_STEP = 1.5
"""Between two reports of one person, beyond `joint_radius` [m]."""
_FIRM = 0.5
"""Under this confidence a sighting is fading: the radar is mostly going by its memory."""
_RECENT_SECONDS = 1.0
"""Within this time, a hold counts for less the earlier it began."""
_BLIND_MARGIN = 0.15
"""Added to the `joint_radius` of a blind radar's people, as they may shift unseen [m]."""
_BLIND_WALK_SECONDS = 2.0
"""So is the way that they would walk in this time."""
_RISEN_SECONDS = 1.5
"""Someone whose fall one radar saw has got up when the others see them stand for this long."""
_LEFT_DISTANCE = 1.0
"""A hold is out of date once another radar has followed the person this far from it [m]."""
_LEFT_SECONDS = 1.0
"""And for this long, which a passing ghost does not last."""


@dataclass(eq=False)
class Report:
    """One radar's latest word on one of its people. Times are the timeline's [s]."""

    radar: str
    person: Person
    """In the world, with the radar's own id."""
    time: float
    first_heard: float
    last_seen: float
    """Firmly; until then, when it was first heard."""
    last_agreed: float = -math.inf
    """When it was last close to the rest of its track."""
    outdated: bool = False
    """Held at a place that another radar saw the person leave. It counts again when it is seen."""

    def __post_init__(self) -> None:
        self.update(self.person, self.time)

    def update(self, person: Person, time: float) -> None:
        """Take the radar's next word."""
        self.person, self.time = person, time
        # As plain numbers, for they are compared with everybody else's.
        self._middle: list[float] = person.joints.mean(0).tolist()
        self.velocity: list[float] = person.velocity[:2].tolist()
        self.radius = float(person.joint_radius[0])
        self.outdated &= not self.seen
        if self.firm:
            self.last_seen = time

    @property
    def seen(self) -> bool:
        """As opposed to held."""
        return self.person.state == State.SEEN

    @property
    def firm(self) -> bool:
        """Seen, and not fading."""
        return self.seen and self.person.confidence >= _FIRM

    def place(self, time: float) -> tuple[float, float]:
        """The middle of the body at a time [m, world x and y]."""
        lead = self._lead(time)
        return self._middle[0] + self.velocity[0] * lead, self._middle[1] + self.velocity[1] * lead

    def may_become(self, person: Person) -> bool:
        """Whether the radar's next word under this id can be of the same person. A restart reuses ids."""
        way = math.dist(self.person.joints[0, :2], person.joints[0, :2])
        return way < self.radius + _LONGEST_STEP

    def predicted(self, time: float) -> Person:
        """The person at a time, and less sure for it."""
        if not (lead := self._lead(time)):
            return self.person
        person = shifted(self.person, self.person.velocity * lead)
        return replace(person, joint_radius=np.hypot(person.joint_radius, _LIMB_SPEED * (time - self.time)))

    def _lead(self, time: float) -> float:
        return min(time - self.time, _LONGEST_PREDICTION) if self.seen else 0.0

    def hold(self) -> None:
        """Keep the person where they were, as the radar has gone blind."""
        margin = _BLIND_MARGIN + _BLIND_WALK_SECONDS * math.hypot(*self.velocity)
        held = replace(
            self.person,
            state=State.HELD,
            velocity=np.zeros(3, np.float32),
            joint_radius=self.person.joint_radius + margin,
        )
        self.update(held, self.time)


@dataclass(eq=False)
class FusedTrack:
    """One person, with at most one report from each radar."""

    id: int
    male: bool
    """The template, which does not change."""
    latest: Report
    """The fused person as last given out. It outlasts the reports, for a radar that takes over."""
    reports: dict[str, Report] = field(default_factory=dict)
    fallen: bool = False
    last_down: float = -math.inf
    """When they were last not seen standing [s]."""

    def sightings(self, other_than: str | None = None) -> list[Report]:
        """The reports of the radars that see the person."""
        return [report for report in self.reports.values() if report.seen and report.radar != other_than]

    def note_fall(self, fallen: bool, now: float) -> None:
        """Take the news that one radar's `fallen` has changed."""
        self.fallen = fallen or (self.fallen and any(each.person.fallen for each in self.sightings()))
        self.last_down = now

    def drop_outdated_holds(self, now: float) -> None:
        """Let go of the holds at places from which another radar has seen the person walk away."""
        sightings = [report for report in self.reports.values() if report.firm]
        if not any(each.time - each.first_heard >= _LEFT_SECONDS for each in sightings):
            return
        for hold in [report for report in self.reports.values() if not report.seen]:
            if min(math.dist(hold.place(now), each.place(now)) for each in sightings) > _LEFT_DISTANCE:
                hold.outdated = True
                del self.reports[hold.radar]

    def fuse(self, now: float) -> Person:
        """The person by the radars that see them best, or else by the surest hold."""
        firm = [report for report in self.reports.values() if report.firm]
        counted = firm or self.sightings() or [self._surest_hold()]
        person = blend_people([report.predicted(now) for report in counted], self.male)
        witnesses = [report.person for report in counted if report.person.fallen]
        if witnesses or person.state == State.HELD or person.posture != Posture.STANDING:
            self.last_down = now
        self.fallen &= now - self.last_down < _RISEN_SECONDS
        posture = witnesses[0].posture if witnesses and self.fallen else person.posture
        person = replace(person, id=self.id, posture=posture, fallen=int(self.fallen))
        self.latest = Report("", person, now, now, now)
        return person

    def _surest_hold(self) -> Report:
        newest = max(hold.last_seen for hold in self.reports.values())

        def radius(hold: Report) -> float:
            earlier = min(newest - hold.last_seen, _RECENT_SECONDS)
            return hold.radius + _LIMB_SPEED * earlier

        return min(self.reports.values(), key=radius)

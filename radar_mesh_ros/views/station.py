"""What is known of one radar, or of one fused list of people. Whatever is not renewed expires."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Generic, TypeVar

import numpy as np

from ..core.arrays import Floats
from ..core.body.person import Person
from ..core.pose import Pose
from ..io.exports.results import WORLD, AssumedFloor

FRESH_SECONDS = 1.0
"""How long a frame is shown without a successor, unless frames are known to come more slowly."""
_SLOWEST_PERIOD = 2.0
_PERIODS_MISSED = 2.5
_REPORT_SECONDS = 3.5
"""Nodes report once a second. One that has been silent for this long has stopped."""
_ARRIVALS = 20
_UPSTREAM_FIRST = ("tensor_publisher", "reflection_extractor", "mesh_recovery")
"""Of equal faults the first is the cause, and the others only follow from it."""

Value = TypeVar("Value")


def numbers(values: Mapping[str, str], *names: str) -> list[float] | None:
    """Some diagnostic values, if all are there and finite."""
    try:
        parsed = [float(values[name]) for name in names]
    except (KeyError, ValueError):
        return None
    return parsed if all(map(math.isfinite, parsed)) else None


class Level(IntEnum):
    """As in diagnostic_msgs."""

    OK = 0
    WARN = 1
    ERROR = 2


@dataclass(frozen=True)
class Report:
    """What a node said of itself."""

    level: Level
    message: str
    values: Mapping[str, str]
    heard: float
    """On the steady clock, as every time here is [s]."""


@dataclass(frozen=True)
class Feed(Generic[Value]):
    """A topic's latest value, and when its last messages came. Immutable, so any thread may read it."""

    latest: Value | None = None
    arrivals: tuple[float, ...] = ()

    def after(self, value: Value, now: float) -> "Feed[Value]":
        """With one more message."""
        return Feed(value, (*self.arrivals[-_ARRIVALS:], now))

    def age(self, now: float) -> float:
        """Of the latest message [s]."""
        return now - self.arrivals[-1] if self.arrivals else math.inf

    def _periods(self) -> list[float]:
        return [after - before for before, after in zip(self.arrivals, self.arrivals[1:], strict=False)]

    def current(self, now: float) -> Value | None:
        """The latest value, unless its successor is overdue."""
        period = min(statistics.median_low(self._periods() or [0.0]), _SLOWEST_PERIOD)
        return self.latest if self.age(now) < max(FRESH_SECONDS, _PERIODS_MISSED * period) else None

    def rate(self, now: float) -> float:
        """[Hz]; 0 once the messages have stopped."""
        periods = [each for each in self._periods() if each < _PERIODS_MISSED * _SLOWEST_PERIOD]
        span = sum(periods)
        return len(periods) / span if span > 0 and self.current(now) is not None else 0.0


@dataclass(frozen=True)
class Glance:
    """A station at one instant."""

    name: str
    level: Level
    message: str
    """The worst diagnostic, in its own words."""
    values: Mapping[str, str]
    """Of all its nodes' diagnostics."""
    rate: float
    """[Hz]."""
    world: str
    """The name of the frame that `pose` and `people` are in."""
    pose: Pose
    placed: bool
    """Whether the pose is a radar's known one, rather than a guess or the origin of a fused list."""
    fused: bool
    points: Floats | None
    """As in `Frame.points`, in the sensor frame; None while blind."""
    people: Sequence[Person] | None
    """None while blind."""


class Station:
    """The topics and diagnostics of one namespace."""

    def __init__(self, name: str, pose: Pose | None = None) -> None:
        """`pose` stands until the radar gives its own."""
        self.name = name
        self._points: Feed[Floats] = Feed()
        self._people: Feed[tuple[Sequence[Person], Pose, str]] = Feed()
        self._place = (pose, name)
        self._reports: dict[str, Report] = {}
        self._floor = AssumedFloor()

    @property
    def fused(self) -> bool:
        """Whether its people are several radars', and so in the world frame."""
        return "radars" in self._values()

    @property
    def located(self) -> bool:
        """Whether it is known where the floor is."""
        return self.fused or self._place[0] is not None

    def _values(self) -> dict[str, str]:
        return {key: value for report in self._reports.values() for key, value in report.values.items()}

    def note_points(self, points: Floats, now: float) -> None:
        """A radar frame, as in `Frame.points`."""
        self._points = self._points.after(points, now)

    def note_pose(self, pose: Pose, world: str) -> None:
        """Where the radar is in the frame named `world`."""
        self._place = (pose, world)

    def note_people(self, people: Sequence[Person], frame_id: str, now: float) -> Pose:
        """A result, in the frame named `frame_id`. Returns the pose that it is shown with."""
        pose, world = (WORLD, frame_id) if self.fused else self._place
        if self.fused and (floor := numbers(self._values(), "floor_height")):
            lowering = np.eye(4)
            lowering[2, 3] = -floor[0]
            people = [person.transformed(lowering) for person in people]
        pose = pose or self._floor(people)
        self._people = self._people.after((people, pose, world), now)
        return pose

    def note_blindness(self) -> None:
        """Drop the latest result at once, rather than when it expires."""
        self._people = replace(self._people, latest=None)

    def note_report(self, node: str, report: Report) -> None:
        """A node's diagnostics."""
        self._reports = self._reports | {node: report}

    def glance(self, now: float) -> Glance:
        """Only what is still fresh."""
        result = self._people.current(now)
        known, world = self._place
        _, pose, last_world = self._people.latest or ((), WORLD, world)
        if known and not result:
            pose = known
        else:
            world = last_world
        level, message = self._verdict(now, seeing=result is not None)
        return Glance(
            self.name,
            level,
            message,
            self._values(),
            self._points.rate(now) or self._people.rate(now),
            world,
            pose,
            placed=known is not None and not self.fused,
            fused=self.fused,
            points=self._points.current(now) if result else None,
            people=[person.transformed(pose) for person in result[0]] if result else None,
        )

    def _verdict(self, now: float, seeing: bool) -> tuple[Level, str]:
        reports = self._reports
        order = [node for node in _UPSTREAM_FIRST if node in reports]
        order += sorted(reports.keys() - set(order))
        said = []
        for node in order:
            report = reports[node]
            if now - report.heard < _REPORT_SECONDS:
                said.append(report)
            elif not seeing:  # While results come, a silent node has merely been replaced.
                said.append(replace(report, level=Level.ERROR, message=f"{node} has stopped, or hangs."))
        worst = max(said, key=lambda report: report.level, default=None)
        if worst and (seeing or worst.level > Level.OK):
            return worst.level, worst.message
        if seeing:
            return Level.OK, "Running"
        if not self._people.arrivals:
            return Level.WARN, "Waiting for the first result."
        # The nodes decide when silence is an error, by their `timeout`. Without them, it is one at once.
        return Level.WARN if worst else Level.ERROR, f"No result for {self._people.age(now):.0f} s."


def radars_near(glance: Glance, glances: Sequence[Glance]) -> list[Pose]:
    """What distances are measured from: a radar itself, or for a fused list the radars in its world."""
    sharing = [each.pose for each in glances if each.placed and each.world == glance.world]
    return sharing if glance.fused and sharing else [glance.pose]

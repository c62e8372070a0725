"""A person in words and figures, the same in every view."""

import math
from collections.abc import Sequence

from ..core.body.person import Person, Posture, State
from ..core.pose import Pose


def condition(person: Person) -> str:
    """Such as `standing` or `lying, FALLEN, held`; empty if nothing is known."""
    words = [] if person.posture == Posture.UNKNOWN else [Posture(person.posture).name.lower()]
    words += ["FALLEN"] if person.fallen else []
    words += ["held"] if person.state == State.HELD else []
    return ", ".join(words)


def label(person: Person) -> str:
    """The id, and the condition if there is one."""
    words = condition(person)
    return f"{person.id} ({words})" if words else str(person.id)


def height(person: Person) -> float:
    """Of the body's highest point above the floor [m], for a person in the world frame."""
    return float((person.joints if person.body is None else person.light_vertices)[:, 2].max())


def distance(person: Person, radars: Sequence[Pose]) -> float:
    """Over the floor, from the nearest radar to the pelvis of a person in the world frame [m]."""
    return min(math.hypot(person.x - radar.x, person.y - radar.y) for radar in radars)


def headcount(people: Sequence[Person] | None) -> str:
    """None stands for blindness, which must never read as an empty room."""
    return "People: unknown." if people is None else f"People: {len(people)}."

"""What the page is told: every station's state in words, and its geometry in its world frame."""

import base64
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import Floats
from ...core.body.person import Person, State
from ...core.body.skeleton import BONES
from ...core.pose import Pose
from ..captions import condition, distance, headcount, height
from ..palette import person_colour, rank_colours, strongest
from ..station import Glance, numbers, radars_near

_MOST_POINTS = 2500
_SOURCES = {
    "live": "Live radar",
    "recorded": "Recorded radar",
    "simulated": "Simulated radar",
    "results": "Recorded people, of a real or a simulated radar",
}
_CIRCLE = np.linspace(0, math.tau, 72, endpoint=False)


def _packed(values: ArrayLike, dtype: str) -> str:
    """An array's bytes as text, which JavaScript reads into a typed array."""
    return base64.b64encode(np.asarray(values, dtype).tobytes()).decode()


def _mounting(metres: float, pitch: float, roll: float) -> str:
    return f"{metres:.2f} m up, pitch {round(math.degrees(pitch))}°, roll {round(math.degrees(roll))}°"


def _field(glance: Glance) -> Floats:
    """(corner, 3) the outline of where people can be found [m, world]; empty if the nodes do not say."""
    corners: ArrayLike = np.zeros((0, 2))
    if radius := numbers(glance.values, "field_radius"):
        corners = radius[0] * np.stack([np.cos(_CIRCLE), np.sin(_CIRCLE)], 1)
    elif box := numbers(glance.values, "field_near", "field_far", "field_right", "field_left"):
        near, far, right, left = box
        corners = [(near, right), (far, right), (far, left), (near, left)]
    pose = glance.pose
    return np.asarray(corners) @ pose.heading[:, :2].T + (pose.x, pose.y, 0)


def _facts(glance: Glance) -> list[tuple[str, str]]:
    frames = f"{glance.rate:.1f} Hz"
    if glance.fused:
        return [("Source", "Fused radars"), ("Frames", frames)]
    if glance.points is not None:
        frames += f", {len(glance.points):,} points"
    mount = glance.pose.mount
    facts = [
        ("Source", _SOURCES.get(glance.values.get("origin", ""), "Unknown")),
        ("Frames", frames),
        ("Mounting", _mounting(mount.height, mount.pitch, mount.roll) if glance.placed else "Unknown"),
    ]
    estimate = numbers(glance.values, "estimated_height", "estimated_pitch", "estimated_roll")
    if not estimate:
        return [*facts, ("Estimate", "None yet: walk about in view")]
    settings = "mount_height:={:.2f} mount_pitch:={:.3f} mount_roll:={:.3f}".format(*estimate)
    return [*facts, ("Estimate", _mounting(*estimate)), ("To use it", settings)]


def _person(person: Person, radars: Sequence[Pose]) -> dict[str, Any]:
    meshed = person.body is not None
    return {
        "id": person.id,
        "distance": f"{distance(person, radars):.1f} m",
        "height": f"{height(person):.2f} m",
        "condition": condition(person) or "unknown",
        "held": person.state == State.HELD,
        "fallen": bool(person.fallen),
        "colour": person_colour(person.id),
        "bones": _packed(person.joints[BONES], "<f4"),
        "vertices": _packed(person.light_vertices if meshed else (), "<f4"),
        "faces": _packed(person.light_faces if meshed else (), "<u2"),
    }


def _station(glance: Glance, radars: Sequence[Pose]) -> dict[str, Any]:
    pose = glance.pose
    points = np.zeros((0, 4)) if glance.points is None else glance.points
    points = strongest(points, _MOST_POINTS)
    return {
        "name": glance.name,
        "level": glance.level.name.lower(),
        "message": glance.message,
        "headcount": headcount(glance.people),
        "facts": _facts(glance),
        "world": glance.world,
        "fused": glance.fused,
        "seeing": glance.people is not None,
        "radar": {"antenna": pose.antenna.tolist(), "axes": pose.rotation.T.tolist()}
        if glance.placed
        else None,
        "field": _packed(_field(glance), "<f4"),
        "points": _packed(pose.to_world(points[:, :3]), "<f4"),
        "colours": _packed(rank_colours(len(points)), "u1"),
        "people": [_person(person, radars) for person in glance.people or ()],
    }


def content(glances: Sequence[Glance]) -> list[dict[str, Any]]:
    """Ready for JSON."""
    return [_station(glance, radars_near(glance, glances)) for glance in glances]

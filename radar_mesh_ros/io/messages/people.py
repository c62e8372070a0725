"""`human_mesh`, and the flat clouds under it that any viewer can draw."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Records
from ...core.body.model import BodyKind, load_body
from ...core.body.person import RECORD, Person, Posture, State, from_records
from ...core.body.skeleton import JOINTS
from ...core.errors import FrameError
from .clouds import read_records, require_fields

PEOPLE_TOPIC = "human_mesh"
FIELDS = RECORD.names or ()
REQUIRED = np.dtype([(name, RECORD[name]) for name in FIELDS if name not in ("posture", "fallen")])
"""What every release has written. Where the other fields are missing they are 0: unknown, and not fallen."""
_LARGEST_CODES = {"state": max(State), "posture": max(Posture), "body_model": max(BodyKind)}
_XYZ = [(name, "<f4") for name in "xyz"]
_SURFACE = np.dtype([*_XYZ, ("id", "<u4")])
_JOINT = np.dtype(
    [
        *_XYZ,
        ("id", "<u4"),
        ("radius", "<f4"),
        *((name, "u1") for name in ("joint", "state", "posture", "fallen")),
    ]
)


def surface_records(people: Sequence[Person]) -> Records:
    """(point,) `x y z id` of everyone's light mesh [m, the people's frame]."""
    records = np.zeros(sum(len(person.light_vertices) for person in people), _SURFACE)
    if people:
        records["x"], records["y"], records["z"] = np.concatenate(
            [person.light_vertices for person in people]
        ).T
        records["id"] = np.concatenate([np.full(len(person.light_vertices), person.id) for person in people])
    return records


def joint_records(people: Sequence[Person]) -> Records:
    """(person * 22,) `x y z id radius joint state posture fallen`, one value each [m, the people's frame]."""
    records = np.zeros((len(people), JOINTS), _JOINT)
    records["joint"] = np.arange(JOINTS)
    for joints, person in zip(records, people, strict=True):
        joints["x"], joints["y"], joints["z"] = person.joints.T
        joints["radius"] = person.joint_radius
        for name in ("id", "state", "posture", "fallen"):
            joints[name] = getattr(person, name)
    return records.ravel()


def person_records(columns: Mapping[str, Any]) -> Records:
    """(person,) records of type `RECORD`, from a (person, ...) array for each field that is known."""
    records = np.zeros(len(columns["id"]), RECORD)
    for name in columns.keys() & FIELDS:
        records[name] = columns[name].reshape(records[name].shape)
    for name, largest in _LARGEST_CODES.items():
        if (code := max(records[name].tolist(), default=0)) > largest:
            raise FrameError(
                f"A person's {name} is {code}, and this release knows 0 to {int(largest)}. "
                "Use the release that wrote it."
            )
    return records


def people_from_message(message: Any, body_model: str | Path | None = None) -> list[Person]:
    """The people in a `human_mesh` message, as `Pipeline.step` gives them.

    Args:
        message: A sensor_msgs/PointCloud2, from rclpy or from rosbags.
        body_model: The SMPL-X files that the publisher was given, if any. Only meshes need them.
    """
    fields = read_records(message, FIELDS)
    present = fields.dtype.names or ()
    wanted = RECORD if "posture" in present or "fallen" in present else REQUIRED
    require_fields(
        fields, wanted, message, "Subscribe to human_mesh itself, not to one of the topics under it."
    )
    return from_records(person_records({name: fields[name] for name in present}), load_body(body_model))

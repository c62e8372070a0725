"""`human_mesh` and `human_mesh/surface`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Records
from ...core.body.model import load_body
from ...core.body.person import RECORD, Person, from_records
from .clouds import read_records, require_fields

_SURFACE = np.dtype([*((name, "<f4") for name in "xyz"), ("id", "<u4")])


def surface_records(people: Sequence[Person]) -> Records:
    """(point,) `x y z id` of everyone's light mesh [m, sensor frame]."""
    records = np.zeros(sum(len(person.light_vertices) for person in people), _SURFACE)
    if people:
        records["x"], records["y"], records["z"] = np.concatenate(
            [person.light_vertices for person in people]
        ).T
        records["id"] = np.concatenate([np.full(len(person.light_vertices), person.id) for person in people])
    return records


def people_from_message(message: Any, body_model: str | Path | None = None) -> list[Person]:
    """The people in a `human_mesh` message, as `Pipeline.step` gives them.

    Args:
        message: A sensor_msgs/PointCloud2, from rclpy or from rosbags.
        body_model: The SMPL-X files that the publisher was given, if any. Only meshes need them.
    """
    names = RECORD.names or ()
    fields = read_records(message, names)
    require_fields(
        fields, RECORD, message, "Subscribe to human_mesh itself, not to one of the topics under it."
    )
    records = np.zeros(len(fields), RECORD)
    for name in names:
        records[name] = fields[name].reshape(records[name].shape)
    return from_records(records, load_body(body_model))

"""Ignored regions and exits as RViz markers."""

from collections.abc import Iterator, Sequence

import numpy as np
from geometry_msgs.msg import Point, Quaternion, Vector3
from rclpy.duration import Duration
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from ..core.arrays import Floats
from ..core.body.rotations import swing, to_quaternion
from ..core.pose import Pose

REGIONS_TOPIC = "radar/regions"
_COLOURS = {
    "ignored": ColorRGBA(r=1.0, g=0.55, b=0.1, a=0.35),
    "exits": ColorRGBA(r=0.2, g=0.9, b=0.4, a=0.5),
}
_LIFETIME = Duration(seconds=1).to_msg()
_EXIT_THICKNESS = 0.02
_UP = np.array([0, 0, 1], np.float32)

Shape = tuple[str, int, Floats, Floats, Sequence[float]]
"""A marker's namespace, type, (3,) centre, (3, 3) orientation and size [m, sensor frame]."""


def _shapes(capsules: Floats, boxes: Floats, exits: Sequence[Sequence[float]], pose: Pose) -> Iterator[Shape]:
    level = pose.rotation.T
    for capsule in capsules:
        start, end, width = capsule[:3], capsule[3:6], 2 * capsule[6]
        yield from (("ignored", Marker.SPHERE, centre, level, [width] * 3) for centre in (start, end))
        if length := float(np.linalg.norm(axis := end - start)):
            along = swing(_UP, axis if axis[2] >= 0 else -axis)
            yield "ignored", Marker.CYLINDER, (start + end) / 2, along, [width, width, length]
    for low, high in boxes:
        yield "ignored", Marker.CUBE, pose.to_sensor((low + high) / 2), level, (high - low).tolist()
    for x, y, radius in exits:
        centre = pose.to_sensor(np.array([x, y, 0], np.float32))
        yield "exits", Marker.CYLINDER, centre, level, [2 * radius, 2 * radius, _EXIT_THICKNESS]


def region_markers(
    capsules: Floats, boxes: Floats, exits: Sequence[Sequence[float]], pose: Pose, header: Header
) -> MarkerArray:
    """Draw (capsule, 7) capsules [m, sensor frame], and (box, 2, 3) boxes and exits [m, world]."""
    markers = []
    for index, (name, kind, centre, rotation, size) in enumerate(_shapes(capsules, boxes, exits, pose)):
        marker = Marker(header=header, ns=name, id=index, type=kind, color=_COLOURS[name], lifetime=_LIFETIME)
        marker.scale = Vector3(**dict(zip("xyz", map(float, size), strict=True)))
        marker.pose.position = Point(**dict(zip("xyz", centre.tolist(), strict=True)))
        marker.pose.orientation = Quaternion(
            **dict(zip("xyzw", to_quaternion(rotation).tolist(), strict=True))
        )
        markers.append(marker)
    return MarkerArray(markers=markers)

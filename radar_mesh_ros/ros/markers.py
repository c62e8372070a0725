"""People as RViz markers."""

import struct
from collections.abc import Sequence

from geometry_msgs.msg import Point, Vector3
from rclpy.duration import Duration
from rclpy.serialization import serialize_message
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from ..core.arrays import Floats
from ..core.body.person import Person, State
from ..core.body.skeleton import BONES, JOINT
from ..core.pose import Mount
from ..views.captions import label
from ..views.palette import person_colour

_PARTS = ("mesh", "skeleton", "label")
_LABEL_HEIGHT = 0.35
"""Above the head joint [m]."""
_PLACEHOLDER = (1e300, 0.0, -1e300)
_ONE_POINT = struct.pack("=I", 1) + struct.pack("=3d", *_PLACEHOLDER)


def _with_points(array: MarkerArray, points: Sequence[Floats]) -> bytes:
    """Serialise markers, putting (point, 3) arrays in place of their placeholder points.

    rclpy would make a `Point` object for every corner of a mesh, which is slow. Whole points keep CDR's
    alignment, so they can be spliced in without knowing the rest of this ROS release's Marker.
    """
    first, *rest = serialize_message(array).split(_ONE_POINT)
    pieces = [first]
    for xyz, following in zip(points, rest, strict=True):
        pieces += [struct.pack("=I", len(xyz)), xyz.astype("f8").tobytes(), following]
    return b"".join(pieces)


class MarkerWriter:
    """Draws each frame's people, and deletes those who have gone."""

    def __init__(self, lifetime: float) -> None:
        self._lifetime = Duration(seconds=lifetime).to_msg()
        self._shown: set[int] = set()

    def __call__(self, people: Sequence[Person], header: Header, mount: Mount) -> bytes:
        """A serialised MarkerArray."""
        present = {person.id for person in people}
        markers = [
            Marker(header=header, ns=part, id=gone % 2**31, action=Marker.DELETE)
            for gone in sorted(self._shown - present)
            for part in _PARTS
        ]
        self._shown = present
        points = []
        for person in people:
            markers += self._markers(person, header, mount)
            points += [
                person.light_vertices.take(person.light_faces.ravel(), 0),
                person.joints[BONES.ravel()],
            ]
        return _with_points(MarkerArray(markers=markers), points)

    def _markers(self, person: Person, header: Header, mount: Mount) -> list[Marker]:
        held = person.state == State.HELD
        red, green, blue = person_colour(person.id)
        placeholder = [Point(x=_PLACEHOLDER[0], y=_PLACEHOLDER[1], z=_PLACEHOLDER[2])]
        looks: tuple[tuple[int, Vector3, ColorRGBA, list[Point]], ...] = (
            (
                Marker.TRIANGLE_LIST,
                Vector3(x=1.0, y=1.0, z=1.0),
                ColorRGBA(r=red, g=green, b=blue, a=0.3 if held else 0.75),
                placeholder,
            ),
            (Marker.LINE_LIST, Vector3(x=0.015), ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0), placeholder),
            (Marker.TEXT_VIEW_FACING, Vector3(z=0.15), ColorRGBA(r=red, g=green, b=blue, a=1.0), []),
        )
        markers = [
            Marker(
                header=header,
                ns=part,
                id=person.id % 2**31,
                type=kind,
                scale=scale,
                color=colour,
                lifetime=self._lifetime,
                points=points,
            )
            for part, (kind, scale, colour, points) in zip(_PARTS, looks, strict=True)
        ]
        *_, caption = markers
        up = mount.rotation[2]
        x, y, z = (person.joints[JOINT["head"]] + _LABEL_HEIGHT * up).tolist()
        caption.pose.position = Point(x=x, y=y, z=z)
        caption.text = label(person)
        if person.fallen:
            caption.color = ColorRGBA(r=1.0, g=0.2, b=0.2, a=1.0)
        return markers

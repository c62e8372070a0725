"""`human_mesh` and its companions, for every node that publishes people."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from geometry_msgs.msg import Point, Vector3
from rclpy.duration import Duration
from rclpy.qos import QoSProfile
from sensor_msgs.msg import MultiDOFJointState, PointCloud2
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from ..core.body.person import Person, to_records
from ..core.errors import SettingError
from ..core.pose import Mount
from ..io.messages.people import joint_records, surface_records
from ..io.transforms import TF_TOPIC
from .markers import MarkerWriter
from .outlet import Outlet
from .skeletons import body_transforms, skeleton_message
from .wire import OUTPUT_QOS, cloud, tf_message_type

if TYPE_CHECKING:
    from .base import RadarNode

_EVENT_QOS = QoSProfile(depth=100)
_FALL_SHOWN = Duration(seconds=60)


def _fall(person: Person, header: Header) -> Marker:
    """The event: the person's id and pelvis, in a type that `ros2 topic echo` prints and RViz draws."""
    event = Marker(
        header=header,
        ns="fall",
        id=person.id % 2**31,
        type=Marker.TEXT_VIEW_FACING,
        text=f"Person {person.id} has fallen.",
        scale=Vector3(z=0.2),
        color=ColorRGBA(r=1.0, g=0.2, b=0.2, a=1.0),
        lifetime=_FALL_SHOWN.to_msg(),
    )
    x, y, z = person.joints[0].tolist()
    event.pose.position = Point(x=x, y=y, z=z)
    return event


class PeopleOutputs:
    """All but `human_mesh` and its falls is computed only while it is subscribed to."""

    def __init__(self, node: "RadarNode[Any]") -> None:
        self._node = node
        self._people = Outlet(node, "human_mesh")
        self._falls = node.create_publisher(Marker, "human_mesh/falls", _EVENT_QOS)
        self._joints = node.create_publisher(PointCloud2, "human_mesh/joints", OUTPUT_QOS)
        self._surface = node.create_publisher(PointCloud2, "human_mesh/surface", OUTPUT_QOS)
        self._skeleton = node.create_publisher(MultiDOFJointState, "human_mesh/skeleton", OUTPUT_QOS)
        self._markers = node.create_publisher(MarkerArray, "human_mesh/markers", OUTPUT_QOS)
        self._tf_type = tf_message_type()
        self._tf = self._tf_type and node.create_publisher(self._tf_type, TF_TOPIC, 100)
        if not self._tf:
            node.get_logger().info("tf2_msgs is not installed, so no TF frames are published.")
        self.fallen: set[int] = set()
        """The ids of those whose fall has been announced, and who are still down."""

    def configure(self, marker_lifetime: float) -> None:
        """Call it before the first `publish`."""
        if not 0 <= marker_lifetime < 2**31:
            raise SettingError(f"marker_lifetime is {marker_lifetime}; give seconds, or 0 for no limit.")
        self._draw = MarkerWriter(marker_lifetime)

    def publish(self, people: Sequence[Person], header: Header, mount: Mount) -> None:
        """Publish one frame's people. `mount` says which way is up in the header's frame.

        Raises:
            FrameError: Something else publishes `human_mesh` too.
        """
        self._people.publish(cloud(to_records(people), header))
        self._announce_falls(people, header)
        if self._joints.get_subscription_count():
            self._joints.publish(cloud(joint_records(people), header))
        if self._surface.get_subscription_count():
            self._surface.publish(cloud(surface_records(people), header))
        if self._skeleton.get_subscription_count():
            self._skeleton.publish(skeleton_message(people, header))
        if people and self._tf and self._tf.get_subscription_count():
            # REP-155 wants ids that start with a letter, and two radars must not share any.
            bodies = [
                body_transforms(each, header, self._node.prefixed(f"p{each.id}", "_")) for each in people
            ]
            self._tf.publish(self._tf_type(transforms=[transform for body in bodies for transform in body]))
        if self._markers.get_subscription_count():
            self._markers.publish(self._draw(people, header, mount))
        self._node.health.count_people([person.state for person in people])

    def _announce_falls(self, people: Sequence[Person], header: Header) -> None:
        down = [person for person in people if person.fallen]
        for person in down:
            if person.id not in self.fallen:
                self._falls.publish(event := _fall(person, header))
                self._node.get_logger().warning(event.text)
        self.fallen = {person.id for person in down}

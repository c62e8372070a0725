"""The `hri_bridge` node: `human_mesh` in, ROS4HRI's body topics out."""

from typing import Any

from geometry_msgs.msg import Point, PointStamped, TwistStamped, Vector3
from rclpy.publisher import Publisher
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from ..io.messages.hri import BODIES, Body
from ..io.messages.people import people_from_message
from .base import RadarNode
from .parameters import Parameters
from .wire import OUTPUT_QOS, message_type


class HriBridge(RadarNode[Parameters]):
    """In the namespace of `human_mesh`, it gives bodies the ids that their TF frames have."""

    def __init__(self, **options: Any) -> None:
        self._ids = message_type("hri_msgs", "IdsList", "hri_bridge")
        self._posture = message_type("hri_msgs", "BodyPosture", "hri_bridge")
        super().__init__("hri_bridge", Parameters, **options)
        self._tracked = self.create_publisher(self._ids, f"{BODIES}/tracked", OUTPUT_QOS)
        self._topics = {"posture": self._posture, "position": PointStamped, "velocity": TwistStamped}
        self._bodies: dict[str, dict[str, Publisher]] = {}

    def activate(self) -> None:
        """Subscribe."""
        self.listen("human_mesh", self._update)
        self.while_active.callback(self._keep_topics, [])

    def _update(self, message: PointCloud2) -> None:
        people = people_from_message(message)
        bodies = {self.prefixed(f"p{person.id}", "_"): Body.of(person) for person in people}
        self._keep_topics(list(bodies))
        self._tracked.publish(self._ids(header=message.header, ids=list(bodies)))
        for label, body in bodies.items():
            self._publish(self._bodies[label], body, message.header)
        self.health.count_people([person.state for person in people])

    def _keep_topics(self, labels: list[str]) -> None:
        """Advertise the topics of these bodies, and of no others."""
        for label in self._bodies.keys() - labels:
            for publisher in self._bodies.pop(label).values():
                self.destroy_publisher(publisher)
        for label in labels - self._bodies.keys():
            self._bodies[label] = {
                name: self.create_publisher(kind, f"{BODIES}/{label}/{name}", OUTPUT_QOS)
                for name, kind in self._topics.items()
            }

    def _publish(self, publishers: dict[str, Publisher], body: Body, header: Header) -> None:
        publishers["posture"].publish(
            self._posture(header=header, posture=getattr(self._posture, body.posture))
        )
        x, y, z = body.position
        publishers["position"].publish(PointStamped(header=header, point=Point(x=x, y=y, z=z)))
        velocity = TwistStamped(header=header)
        x, y, z = body.velocity
        velocity.twist.linear = Vector3(x=x, y=y, z=z)
        publishers["velocity"].publish(velocity)

"""The mesh recovery node: `human_reflections` in, `human_mesh` and its companions out."""

from typing import Any

from sensor_msgs.msg import MultiDOFJointState, PointCloud2
from visualization_msgs.msg import MarkerArray

from ..core.body.person import to_records
from ..core.errors import SettingError
from ..io.messages.people import surface_records
from ..io.messages.reflections import read_reflections
from ..perception.model import Model
from ..perception.recoverer import Recoverer
from ..perception.runtime import Runtime
from ..perception.suitability import FootWatch
from .base import RadarNode
from .markers import MarkerWriter
from .parameters import RecoveryParameters
from .skeletons import body_transforms, skeleton_message
from .wire import OUTPUT_QOS, cloud, tf_message_type


class RecoveryNode(RadarNode[RecoveryParameters]):
    """Runs stage 2. All but `human_mesh` is computed only while it is subscribed to."""

    def __init__(self, **options: Any) -> None:
        super().__init__("mesh_recovery", RecoveryParameters, **options)
        self._people = self.create_publisher(PointCloud2, "human_mesh", OUTPUT_QOS)
        self._surface = self.create_publisher(PointCloud2, "human_mesh/surface", OUTPUT_QOS)
        self._skeleton = self.create_publisher(MultiDOFJointState, "human_mesh/skeleton", OUTPUT_QOS)
        self._markers = self.create_publisher(MarkerArray, "human_mesh/markers", OUTPUT_QOS)
        self._tf_type = tf_message_type()
        self._tf = self._tf_type and self.create_publisher(self._tf_type, "/tf", 100)
        if not self._tf:
            self.get_logger().info("tf2_msgs is not installed, so no TF frames are published.")

    def configure(self) -> None:
        """Load the model and the body."""
        settings = self.settings
        if not 0 <= settings.marker_lifetime < 2**31:
            raise SettingError(
                f"marker_lifetime is {settings.marker_lifetime}; give seconds, or 0 for no limit."
            )
        self._recoverer = Recoverer(
            Model(settings.model), settings.body_model, Runtime(settings.threads, settings.provider)
        )
        self._draw = MarkerWriter(settings.marker_lifetime)
        self._feet = FootWatch()
        self._recoverer.body.load_light_skins()

    def activate(self) -> None:
        """Subscribe."""
        self.listen("human_reflections", self._recover)

    def _recover(self, message: PointCloud2) -> None:
        reflections, pose = read_reflections(message)
        mount = pose.mount
        people, header = self._recoverer.step(reflections, pose), message.header
        self._people.publish(cloud(to_records(people), header))
        if self._surface.get_subscription_count():
            self._surface.publish(cloud(surface_records(people), header))
        if self._skeleton.get_subscription_count():
            self._skeleton.publish(skeleton_message(people, header))
        if people and self._tf and self._tf.get_subscription_count():
            # REP-155 wants ids that start with a letter, and two radars must not share any.
            labelled = [
                body_transforms(person, header, self.prefixed(f"p{person.id}", "_")) for person in people
            ]
            self._tf.publish(self._tf_type(transforms=[transform for body in labelled for transform in body]))
        if self._markers.get_subscription_count():
            self._markers.publish(self._draw(people, header, mount))
        self.health.count_people([person.state for person in people])
        self.health.suspicion = self._feet(people, mount)

"""The human reflection extraction node: `radar/tensor` in, `human_reflections` out."""

from typing import Any

from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from ..core.errors import FrameError, SettingError
from ..core.pose import Mount, Pose, choose_mount
from ..io.messages import mount as mount_message
from ..io.messages.clouds import TENSOR_TOPIC, radar_points, stamp_ns
from ..io.messages.reflections import reflection_records
from ..perception.extractor import Extractor
from ..perception.model import Model
from ..perception.runtime import Runtime
from .base import RadarNode
from .parameters import ExtractionParameters
from .skeletons import floor_transform
from .wire import LATCHED_QOS, OUTPUT_QOS, cloud, tf_message_type


class ExtractionNode(RadarNode[ExtractionParameters]):
    """Runs stage 1 and the tracker."""

    def __init__(self, **options: Any) -> None:
        super().__init__("reflection_extractor", ExtractionParameters, **options)
        self._extractor: Extractor | None = None
        self._own_mount: Mount | None = None
        self._placed: tuple[str, Mount] | None = None
        self._reflections = self.create_publisher(PointCloud2, "human_reflections", OUTPUT_QOS)
        self._tf_type = tf_message_type()
        self._static = self._tf_type and self.create_publisher(self._tf_type, "/tf_static", LATCHED_QOS)
        self._mounts = self.create_subscription(
            PoseStamped, mount_message.TOPIC, self._note_mount, LATCHED_QOS
        )
        self.create_service(Trigger, "human_mesh/clear", self._clear)

    def configure(self) -> None:
        """Load the model."""
        settings = self.settings
        self._extractor = Extractor(Model(settings.model), Runtime(settings.threads, settings.provider))
        self._pose = Pose(choose_mount(settings.mount_height, settings.mount_pitch, Mount(0.0)))

    def activate(self) -> None:
        """Subscribe."""
        self.listen(TENSOR_TOPIC, self._extract)

    def _note_mount(self, message: PoseStamped) -> None:
        try:
            self._own_mount = mount_message.read_mount(message)
        except SettingError as error:
            self.get_logger().warning(f"Ignoring {mount_message.TOPIC}: {error}")

    def _clear(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        count = self._extractor.tracker.clear_held() if self._extractor else 0
        response.success, response.message = True, f"Cleared {count} held."
        return response

    def _extract(self, message: PointCloud2) -> None:
        extractor = self._extractor
        assert extractor is not None
        # A recording's mounting ends with its player: the next source may stand anywhere.
        own = self._own_mount if self._own_mount and self.count_publishers(self._mounts.topic_name) else None
        try:
            mount = choose_mount(self.settings.mount_height, self.settings.mount_pitch, own)
        except SettingError as error:
            raise FrameError(str(error)) from error
        if mount != self._pose.mount:
            self._pose = Pose(mount)
            extractor.reset()
        reflections = extractor.step(radar_points(message), stamp_ns(message) / 1e9, self._pose)
        self._reflections.publish(cloud(reflection_records(reflections, self._pose), message.header))
        self.health.count_people([each.state for each in reflections])
        self.health.suspicion = extractor.monitor.suspicion
        if self._static and self.settings.floor_frame:
            self._place_floor(message.header, mount)

    def _place_floor(self, header: Header, mount: Mount) -> None:
        if self._placed != (header.frame_id, mount):
            self._placed = header.frame_id, mount
            floor = floor_transform(header, self.prefixed(self.settings.floor_frame), mount)
            self._static.publish(self._tf_type(transforms=[floor]))

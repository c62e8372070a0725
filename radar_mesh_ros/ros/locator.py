"""Where stage 1's sensor is, and what it must ignore, at each frame's stamp."""

import time

from geometry_msgs.msg import PoseStamped
from std_msgs.msg import Header

from ..core.arrays import Floats
from ..core.errors import SettingError
from ..core.frames import Frame
from ..core.pose import Mount, Pose
from ..io.messages import mount as mount_message
from ..io.messages.clouds import stamp_ns
from ..io.regions import chain_capsules, parse_chains
from ..io.transforms import TF_STATIC_TOPIC, TF_TOPIC, TransformPendingError
from .base import RadarNode
from .parameters import ExtractionParameters
from .skeletons import floor_transform
from .tf import TfListener, WaitingRoom
from .wire import LATCHED_QOS, OUTPUT_QOS, pose_message, tf_message_type

_RECORDED_POSES = 100
_PLAYER_CHECK_PERIOD = 0.25


class Locator:
    """The pose is TF's with `world_frame`; otherwise the `mount_` parameters', or a played recording's.

    It lasts while the node is active.
    """

    def __init__(self, node: RadarNode[ExtractionParameters], waiting: WaitingRoom) -> None:
        self._node, self._settings, self._waiting = node, node.settings, waiting
        self._chains = parse_chains(self._settings.ignore_chains, "ignore_chains")
        if self._settings.world_frame or self._chains:
            self._tf = TfListener(node, waiting.retry)
            node.while_active.callback(self._tf.close)
        self._own_mount: Mount | None = None
        self._recorded: dict[int, PoseStamped] = {}
        self._player_topic = ""
        """Where a recording's mounting or poses come from, while its player runs."""
        self._last_topic = ""
        self._checked = 0.0
        self._constant: tuple[Mount | None, Pose] | None = None
        self.fixed: Pose | None = None
        """The latest pose, if it is a constant mounting."""
        if not self._settings.world_frame:
            for topic, note, qos in (
                (mount_message.TOPIC, self._note_mount, LATCHED_QOS),
                (mount_message.RECORDED_POSE_TOPIC, self._note_pose, OUTPUT_QOS),
            ):
                node.while_active.callback(
                    node.destroy_subscription, node.create_subscription(PoseStamped, topic, note, qos)
                )

    def _note_mount(self, message: PoseStamped) -> None:
        try:
            self._own_mount = mount_message.read_mount(message)
        except SettingError as error:
            self._node.get_logger().warning(f"{error} It is ignored.")
        else:
            self._heard_from(mount_message.TOPIC)

    def _note_pose(self, message: PoseStamped) -> None:
        self._recorded[stamp_ns(message)] = message
        if len(self._recorded) > _RECORDED_POSES:
            del self._recorded[next(iter(self._recorded))]
        self._heard_from(mount_message.RECORDED_POSE_TOPIC)

    def _heard_from(self, topic: str) -> None:
        self._player_topic = self._last_topic = topic
        self._checked = time.monotonic()
        self._waiting.retry()

    def _check_player(self) -> None:
        """A recording's mounting ends with its player: the next source may stand anywhere."""
        topic, self._checked = self._last_topic, time.monotonic()
        playing = topic and self._node.count_publishers(self._node.resolve_topic_name(topic))
        self._player_topic = topic if playing else ""

    def pose(self, frame: Frame) -> Pose:
        """Raises `TransformPendingError` while what says it may yet come."""
        settings = self._settings
        if settings.world_frame:
            return frame.pose or self._tf.pose(
                settings.world_frame, frame.frame_id, frame.stamp_ns, settings.floor_height
            )
        if time.monotonic() - self._checked > _PLAYER_CHECK_PERIOD:
            self._check_player()
        if not settings.names_a_mount and (
            frame.pose or self._player_topic == mount_message.RECORDED_POSE_TOPIC
        ):
            self.fixed = None
            if not (frame.pose or frame.stamp_ns in self._recorded):
                raise TransformPendingError(f"{self._player_topic} has no pose for this frame.")
            return frame.pose or mount_message.read_pose(self._recorded[frame.stamp_ns])
        own = self._own_mount if self._player_topic == mount_message.TOPIC else None
        if self._constant is None or self._constant[0] is not own:
            try:
                self._constant = own, Pose(settings.mount(own))
            except SettingError as error:
                raise TransformPendingError(
                    f"{error} Or set world_frame, to take the pose from TF."
                ) from error
        self.fixed = self._constant[1]
        return self.fixed

    def capsules(self, frame: Frame) -> Floats | None:
        """(capsule, 7) of `ignore_chains` [m, sensor frame], if there are any."""
        if not self._chains:
            return None
        return chain_capsules(
            self._chains, lambda link: self._tf.lookup(frame.frame_id, link, frame.stamp_ns)
        )


class PoseOutputs:
    """`radar/pose`, and the floor frame in TF."""

    def __init__(self, node: RadarNode[ExtractionParameters]) -> None:
        self._node = node
        self._poses = node.create_publisher(PoseStamped, mount_message.POSE_TOPIC, OUTPUT_QOS)
        self._tf_type = tf_message_type()
        self._static = self._tf_type and node.create_publisher(self._tf_type, TF_STATIC_TOPIC, LATCHED_QOS)
        self._moving = self._tf_type and node.create_publisher(self._tf_type, TF_TOPIC, 100)
        self._placed: tuple[str, str, Mount] | None = None

    def publish_pose(self, pose: Pose, heading: Header) -> None:
        """While subscribed to."""
        if self._poses.get_subscription_count():
            world = self._node.settings.world_frame or self._node.prefixed(mount_message.FLOOR_FRAME)
            self._poses.publish(pose_message(pose, Header(stamp=heading.stamp, frame_id=world)))

    def publish_floor(self, mount: Mount, heading: Header, constant: bool) -> None:
        """Static for a constant mounting; else for each frame, as a base may pitch and a mast may rise."""
        name = self._node.settings.floor_frame
        placed = name, heading.frame_id, mount
        if not (self._tf_type and name) or (constant and placed == self._placed):
            return
        self._placed = placed if constant else None
        floor = floor_transform(heading, self._node.prefixed(name), mount)
        (self._static if constant else self._moving).publish(self._tf_type(transforms=[floor]))

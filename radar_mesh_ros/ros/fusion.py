"""The `people_fusion` node: each radar's `human_mesh` in, one `human_mesh` in the world frame out."""

import math
import time
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from geometry_msgs.msg import Quaternion, Transform, TransformStamped, Vector3
from rclpy.exceptions import InvalidTopicNameException
from rclpy.expand_topic_name import expand_topic_name
from sensor_msgs.msg import PointCloud2
from std_srvs.srv import Trigger

from ..core.body.model import load_body
from ..core.errors import SettingError
from ..core.frames import DEFAULT_FRAME_ID
from ..core.pose import Mount, Pose
from ..io.messages.clouds import stamp_ns
from ..io.messages.mount import mount_pose
from ..io.messages.people import people_from_message
from ..io.transforms import TF_STATIC_TOPIC
from ..perception.fusion import Fusion
from .base import RadarNode
from .inlet import Inlet
from .outputs import PeopleOutputs
from .parameters import OutputParameters, Parameters, WorldParameters, described
from .tf import TfListener, WaitingRoom
from .wire import LATCHED_QOS, header, message_type

_TOPIC = "human_mesh"
_CLEAR_SERVICE = "human_mesh/clear"
_POSE_NUMBERS = 6
_DISCOVERY_PERIOD = 0.25
"""[s]."""


@dataclass(frozen=True)
class FusionParameters(OutputParameters, WorldParameters, Parameters):
    """The fusion node's parameters."""

    radars: tuple[str, ...] = described(
        (), "The radars' namespaces. Empty takes every one under this node's that publishes human_mesh."
    )
    radar_poses: tuple[float, ...] = described(
        (), "Published to TF as <radar>/radar: x y z [m] and roll pitch yaw [rad] for each of radars."
    )
    world_frame: str = described("map", "The TF frame, with z up, that people are given in.")
    radar_timeout: float = described(
        1.0, "Seconds without a frame after which one radar is blind, and its people are held.", positive=True
    )
    require_all: bool = described(False, "Fall silent when any radar is blind, not only when all are.")
    tf_timeout: float = described(0.3, "Seconds for which a frame waits for its TF.", positive=True)


class FusionNode(RadarNode[FusionParameters]):
    """Publishes once for each frame of any radar, and so not at all when every radar is blind."""

    def __init__(self, **options: Any) -> None:
        super().__init__("people_fusion", FusionParameters, **options)
        self._outputs = PeopleOutputs(self)
        self._own_topic = self.resolve_topic_name(_TOPIC)

    def configure(self) -> None:
        """Check the radars' names, and load the body."""
        settings = self.settings
        if not settings.world_frame:
            raise SettingError("world_frame is empty; name the TF frame that the radars are placed in.")
        words = " ".join(settings.radars).replace(",", " ").split()
        self._named = list(dict.fromkeys(map(self._namespace_of, words)))
        self._placements = self._read_poses()
        self._outputs.configure(settings.marker_lifetime)
        load_body(settings.body_model).load_light_skins()

    def _namespace_of(self, radar: str) -> str:
        """The absolute namespace, of a radar that is named by its namespace or by its topic."""
        topic = f"{radar.removesuffix(f'/{_TOPIC}').rstrip('/')}/{_TOPIC}"
        try:
            topic = expand_topic_name(topic, self.get_name(), self.get_namespace())
        except (ValueError, InvalidTopicNameException):
            raise SettingError(f"radars has '{radar}'. Give namespaces, such as [front, back].") from None
        if topic == self._own_topic:
            raise SettingError(
                f"radars has '{radar}', whose {_TOPIC} is this node's output. Give each radar a namespace."
            )
        return topic.removesuffix(f"/{_TOPIC}")

    def _read_poses(self) -> list[TransformStamped]:
        numbers, floor = self.settings.radar_poses, self.settings.floor_height
        if numbers and len(numbers) != _POSE_NUMBERS * len(self._named):
            raise SettingError(
                f"radar_poses has {len(numbers)} numbers, and radars has {len(self._named)} names. "
                "Give x y z roll pitch yaw for each name."
            )
        placements, rows = [], np.reshape(numbers, (-1, _POSE_NUMBERS)).tolist()
        for radar, (x, y, z, roll, pitch, yaw) in zip(self._named, rows, strict=False):
            try:
                if abs(yaw) > math.tau:
                    raise SettingError(f"yaw is {yaw}; give it in radians.")
                position, orientation = mount_pose(Pose(Mount(z - floor, pitch, roll), x, y, yaw))
            except SettingError as error:
                raise SettingError(f"radar_poses, for {radar}: {error}") from error
            transform = Transform(
                translation=Vector3(**position | {"z": z}), rotation=Quaternion(**orientation)
            )
            parent, child = header(0, self.settings.world_frame), f"{radar}/{DEFAULT_FRAME_ID}".lstrip("/")
            placements.append(TransformStamped(header=parent, child_frame_id=child, transform=transform))
        return placements

    def activate(self) -> None:
        """Place the radars, and subscribe."""
        if self._placements:
            kind = message_type("tf2_msgs", "TFMessage", "radar_poses")
            broadcaster = self.create_publisher(kind, TF_STATIC_TOPIC, LATCHED_QOS)
            self.while_active.callback(self.destroy_publisher, broadcaster)
            broadcaster.publish(kind(transforms=self._placements))
        self._fusion = Fusion(self._named, timeout=self.settings.radar_timeout)
        self._rooms: dict[str, WaitingRoom] = {}
        self._faults: dict[str, str] = {}
        self._clearers: list[Any] = []
        self._first_frame: float | None = None
        self._tf = TfListener(self, self._retry)
        self.while_active.callback(self._tf.close)
        self.while_active.callback(
            self.destroy_service, self.create_service(Trigger, _CLEAR_SERVICE, self._clear)
        )
        self.awaited = f"the radars' {_TOPIC}, in namespaces under {self.get_namespace()}"
        for radar in self._named:
            self._add(radar)
        if not self._named:
            self.every(_DISCOVERY_PERIOD, self._discover)

    def _discover(self) -> None:
        for topic, _ in self.get_topic_names_and_types():
            radar, _, name = topic.rpartition("/")
            below = radar.startswith(self.get_namespace().rstrip("/") + "/") and topic != self._own_topic
            if name == _TOPIC and below and radar not in self._rooms and self.count_publishers(topic):
                self._add(radar)

    def _add(self, radar: str) -> None:
        room = self._rooms[radar] = WaitingRoom(self.settings.tf_timeout, partial(self._fail, radar))

        def receive(message: PointCloud2) -> None:
            room.submit(partial(self._fuse, radar, message))

        self.while_active.callback(Inlet(self, f"{radar}/{_TOPIC}", receive, self.health).close)
        self._clearers.append(self.create_client(Trigger, f"{radar}/{_CLEAR_SERVICE}"))
        self.while_active.callback(self.destroy_client, self._clearers[-1])
        self.awaited = ", ".join(f"{each}/{_TOPIC}" for each in self._rooms)
        self.health.values |= {"radars": len(self._rooms), "floor_height": self.settings.floor_height}

    def _retry(self) -> None:
        for room in self._rooms.values():
            room.retry()

    def _fail(self, radar: str, reason: str) -> None:
        self._faults[radar] = reason
        self.health.fail(f"The radar '{radar}' is blind. {reason}")

    def _fuse(self, radar: str, message: PointCloud2) -> None:
        started, settings, stamp = time.monotonic(), self.settings, stamp_ns(message)
        pose = self._tf.pose(settings.world_frame, message.header.frame_id, stamp, settings.floor_height)
        people = people_from_message(message, settings.body_model)
        everyone = self._fusion.step(radar, people, pose, stamp / 1e9)
        self._faults.pop(radar, None)
        self._first_frame = self._first_frame or started
        if self._awaits_others(started - self._first_frame):
            return
        if settings.require_all and (missing := {*self._fusion.blind, *self._faults}):
            self.health.fail(f"Silent, as require_all is set and {', '.join(sorted(missing))} is blind.")
            return
        if settings.floor_height:
            lift = np.eye(4)
            lift[2, 3] = settings.floor_height
            everyone = [person.transformed(lift) for person in everyone]
        newest = stamp + round(self._fusion.lag(radar) * 1e9)
        self._outputs.publish(everyone, header(newest, settings.world_frame), Mount(0.0))
        self.health.suspicion = self._fusion.suspicion
        self.health.values["blind"] = len(self._fusion.blind)
        self.health.succeed(started)

    def _awaits_others(self, running: float) -> bool:
        """At the start, one radar's "nobody" must not go out before the others have had their say."""
        complete = self._named and not self._fusion.blind
        return not (complete or self.health.frames) and running < self.settings.radar_timeout

    def _clear(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        for client in self._clearers:
            if client.service_is_ready():
                client.call_async(Trigger.Request())
        response.success, response.message = True, f"Forgot {self._fusion.clear_held()} held people."
        return response

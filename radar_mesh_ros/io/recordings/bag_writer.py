"""Writing frames as a ROS 2 bag."""

import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore

from ...core.errors import RecordingError
from ...core.frames import DEFAULT_FRAME_ID, Frame
from ...core.pose import Mount, Pose
from ..messages import mount as mount_message
from ..messages.clouds import TENSOR_TOPIC, cloud_arguments, describe_fields, point_records
from .bags import ORIGIN_TOPIC, SIMULATED
from .plain_paths import plain_to_write

WORLD_FRAME = "radar_world"
"""Of the poses. Its floor is z = 0, whatever that of the recording's own world was."""
_USUAL_PERIOD_NS = 10**8


def _qos(durability: QosDurability) -> Qos:
    unset = QosTime(0, 0)
    return Qos(
        history=QosHistory.KEEP_LAST,
        depth=5,
        reliability=QosReliability.RELIABLE,
        durability=durability,
        deadline=unset,
        lifespan=unset,
        liveliness=QosLiveliness.AUTOMATIC,
        liveliness_lease_duration=unset,
        avoid_ros_namespace_conventions=False,
    )


class _Messages:
    """Builds a radar's messages, and writes them at `time_ns`."""

    def __init__(self, writer: Writer) -> None:
        self.time_ns = 0
        self._writer, self._store = writer, get_typestore(Stores.ROS2_JAZZY)
        self._types: dict[str, Any] = {
            name.rpartition("/")[2]: kind for name, kind in self._store.types.items()
        }
        self._connections: dict[str, Any] = {}

    def _write(self, topic: str, message: Any, latched: bool = False) -> None:
        kind = message.__msgtype__
        if topic not in self._connections:
            qos = _qos(QosDurability.TRANSIENT_LOCAL if latched else QosDurability.VOLATILE)
            self._connections[topic] = self._writer.add_connection(
                f"/{topic}", kind, typestore=self._store, offered_qos_profiles=[qos]
            )
        self._writer.write(self._connections[topic], self.time_ns, self._store.serialize_cdr(message, kind))

    def _header(self, stamp_ns: int, frame_id: str) -> Any:
        return self._types["Header"](self._types["Time"](*divmod(stamp_ns, 10**9)), frame_id)

    def _pose(self, place: Mount | Pose, stamp_ns: int, frame_id: str) -> Any:
        position, orientation = mount_message.mount_pose(place)
        pose = self._types["Pose"](self._types["Point"](**position), self._types["Quaternion"](**orientation))
        return self._types["PoseStamped"](self._header(stamp_ns, frame_id), pose)

    def write_mount(self, mount: Mount, stamp_ns: int) -> None:
        self._write(mount_message.TOPIC, self._pose(mount, stamp_ns, mount_message.FLOOR_FRAME), latched=True)

    def write_simulated(self) -> None:
        self._write(ORIGIN_TOPIC, self._types["String"](SIMULATED), latched=True)

    def write_frame(self, frame: Frame) -> None:
        if frame.pose:
            self._write(
                mount_message.RECORDED_POSE_TOPIC, self._pose(frame.pose, frame.stamp_ns, WORLD_FRAME)
            )
        records = point_records(frame.points)
        cloud = self._types["PointCloud2"](
            header=self._header(frame.stamp_ns, frame.frame_id or DEFAULT_FRAME_ID),
            fields=[self._types["PointField"](**field) for field in describe_fields(records.dtype)],
            data=records.view(np.uint8),
            **cloud_arguments(records),
        )
        self._write(TENSOR_TOPIC, cloud)


def write_bag(path: Path, frames: Iterable[Frame], mount: Mount | None, simulated: bool = False) -> int:
    """Write a SQLite bag, which every ROS 2 release plays, whole or not at all. Return the frame count."""
    count = last_stamp = 0
    try:
        with plain_to_write(path) as plain, Writer(plain, version=8) as writer:
            messages = _Messages(writer)
            for frame in frames:
                if count:
                    # A bag is played in the order of its own times, so they advance even where stamps do not.
                    step = frame.stamp_ns - last_stamp
                    messages.time_ns += step if step > 0 else _USUAL_PERIOD_NS
                else:
                    messages.time_ns = max(frame.stamp_ns, 0)
                    if mount:
                        messages.write_mount(mount, frame.stamp_ns)
                    if simulated:
                        messages.write_simulated()
                messages.write_frame(frame)
                count, last_stamp = count + 1, frame.stamp_ns
    except sqlite3.Error as error:
        raise RecordingError(
            f"{path} cannot be written ({error}). Check that the disk has room. No partial file is left."
        ) from error
    return count

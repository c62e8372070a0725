"""Writing frames as a ROS 2 bag."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore

from ...core.frames import DEFAULT_FRAME_ID, Frame
from ...core.pose import Mount
from ..messages import mount as mount_message
from ..messages.clouds import TENSOR_TOPIC, cloud_arguments, describe_fields, point_records
from .bags import CLOUD, POSE
from .plain_paths import plain_to_write


def _qos(durability: QosDurability) -> list[Qos]:
    unset = QosTime(0, 0)
    return [
        Qos(
            QosHistory.KEEP_LAST,
            5,
            QosReliability.RELIABLE,
            durability,
            unset,
            unset,
            QosLiveliness.AUTOMATIC,
            unset,
            False,
        )
    ]


def write_bag(path: Path, frames: Iterable[Frame], mount: Mount | None) -> int:
    """Write frames as a SQLite bag, which every ROS 2 release plays, and return how many there were."""
    store = get_typestore(Stores.ROS2_JAZZY)
    types: dict[str, Any] = {name.rpartition("/")[2]: kind for name, kind in store.types.items()}

    def header(stamp: int, frame_id: str) -> Any:
        return types["Header"](types["Time"](*divmod(stamp, 10**9)), frame_id)

    count, time_ns, last_stamp = 0, 0, 0
    with plain_to_write(path) as plain, Writer(plain, version=8) as writer:
        clouds = writer.add_connection(
            f"/{TENSOR_TOPIC}", CLOUD, typestore=store, offered_qos_profiles=_qos(QosDurability.VOLATILE)
        )
        for frame in frames:
            # A bag is played in the order of its own times, so they advance even where stamps do not.
            step = frame.stamp_ns - last_stamp
            time_ns = max(frame.stamp_ns, 0) if not count else time_ns + (step if step > 0 else 10**8)
            if mount and not count:
                position, orientation = mount_message.mount_pose(mount)
                pose = types["Pose"](types["Point"](**position), types["Quaternion"](**orientation))
                latched = writer.add_connection(
                    f"/{mount_message.TOPIC}",
                    POSE,
                    typestore=store,
                    offered_qos_profiles=_qos(QosDurability.TRANSIENT_LOCAL),
                )
                writer.write(
                    latched,
                    time_ns,
                    store.serialize_cdr(
                        types["PoseStamped"](header(frame.stamp_ns, mount_message.FLOOR_FRAME), pose), POSE
                    ),
                )
            records = point_records(frame.points)
            message = types["PointCloud2"](
                header=header(frame.stamp_ns, frame.frame_id or DEFAULT_FRAME_ID),
                fields=[types["PointField"](**field) for field in describe_fields(records.dtype)],
                data=records.view(np.uint8),
                **cloud_arguments(records),
            )
            writer.write(clouds, time_ns, store.serialize_cdr(message, CLOUD))
            count, last_stamp = count + 1, frame.stamp_ns
    return count

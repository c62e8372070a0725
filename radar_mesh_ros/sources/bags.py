"""Reading radar clouds from ROS bags, and writing ROS 2 bags."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.highlevel import AnyReader
from rosbags.interfaces import Connection, Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore

from ..arrays import Floats
from ..errors import FrameError, RadarMeshError, RecordingError
from ..frames import DEFAULT_FRAME_ID, Frame, Mount
from ..messages import mount as mount_message
from ..messages.clouds import cloud_arguments, describe_fields, point_records, radar_points, stamp_ns
from .source import Frames, Source

TENSOR_TOPIC = "/radar/tensor"
_CLOUD, _POSE = "sensor_msgs/msg/PointCloud2", "geometry_msgs/msg/PoseStamped"
_OUR_OUTPUTS = ("human_reflections", "human_mesh", "human_mesh/surface")


@contextmanager
def _reading(path: Path) -> Iterator[AnyReader]:
    try:
        with AnyReader([path], default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as reader:
            yield reader
    except RadarMeshError:
        raise
    except Exception as error:  # Each storage and compression library has errors of its own.
        raise RecordingError(f"{path} is not a readable bag ({error}). If it was cut off, try `ros2 bag reindex` or `rosbag reindex`.") from error


def _choose_topic(path: Path, connections: Sequence[Connection], topic: str) -> str:
    clouds = sorted({connection.topic for connection in connections if connection.msgtype == _CLOUD})
    if topic:
        candidates = [name for name in clouds if name.strip("/") == topic.strip("/")]
    else:
        inputs = [name for name in clouds if not name.endswith(_OUR_OUTPUTS)]
        candidates = [name for name in inputs if f"/{name}".endswith(TENSOR_TOPIC)] or inputs
    if len(candidates) == 1:
        return candidates[0]
    if not clouds:
        others = ", ".join(sorted({f"{each.topic} ({each.msgtype})" for each in connections})) or "nothing"
        raise RecordingError(f"{path} has no PointCloud2 topic, such as {TENSOR_TOPIC}; it has {others}. Record the radar's point cloud.")
    problem = f"no PointCloud2 topic {topic}" if topic else "no single radar topic"
    raise RecordingError(f"{path} has {problem}. Set the topic (--topic, topic:=) to one of {', '.join(clouds)}.")


def open_bag(path: Path, topic: str, axes: Floats | None) -> Source:
    """A bag's radar topic: the one named, or else the only one."""
    with _reading(path) as reader:
        topic = _choose_topic(path, reader.connections, topic)
        beside = topic.removesuffix(TENSOR_TOPIC[1:]) + mount_message.TOPIC
        mounts = [each for each in reader.connections if (each.topic, each.msgtype) == (beside, _POSE)]
        first = next(reader.messages(mounts), None) if mounts else None
        mount = mount_message.read_mount(reader.deserialize(first[2], _POSE)) if first else None

    def frames() -> Frames:
        with _reading(path) as reader:
            clouds = [each for each in reader.connections if (each.topic, each.msgtype) == (topic, _CLOUD)]
            for _, received_ns, raw in reader.messages(clouds):
                message: Any = reader.deserialize(raw, _CLOUD)
                try:
                    yield Frame(stamp_ns(message) or received_ns, radar_points(message, axes), message.header.frame_id)
                except FrameError as error:
                    yield error

    return Source(f"{path} {topic}", frames, mount)


def _qos(durability: QosDurability) -> list[Qos]:
    unset = QosTime(0, 0)
    return [Qos(QosHistory.KEEP_LAST, 5, QosReliability.RELIABLE, durability, unset, unset, QosLiveliness.AUTOMATIC, unset, False)]


def write_bag(path: Path, frames: Iterable[Frame], mount: Mount | None) -> int:
    """Write frames as a SQLite bag, which every ROS 2 release plays, and return how many there were."""
    store = get_typestore(Stores.ROS2_JAZZY)
    types: dict[str, Any] = {name.rpartition("/")[2]: kind for name, kind in store.types.items()}

    def header(stamp: int, frame_id: str) -> Any:
        return types["Header"](types["Time"](*divmod(stamp, 10**9)), frame_id)

    count, time_ns, last_stamp = 0, 0, 0
    with Writer(path, version=8) as writer:
        clouds = writer.add_connection(TENSOR_TOPIC, _CLOUD, typestore=store, offered_qos_profiles=_qos(QosDurability.VOLATILE))
        for frame in frames:
            # A bag is played in the order of its own times, so they advance even where stamps do not.
            step = frame.stamp_ns - last_stamp
            time_ns = max(frame.stamp_ns, 0) if not count else time_ns + (step if step > 0 else 10**8)
            if mount and not count:
                position, orientation = mount_message.mount_pose(mount)
                pose = types["Pose"](types["Point"](**position), types["Quaternion"](**orientation))
                latched = writer.add_connection(f"/{mount_message.TOPIC}", _POSE, typestore=store, offered_qos_profiles=_qos(QosDurability.TRANSIENT_LOCAL))
                writer.write(latched, time_ns, store.serialize_cdr(types["PoseStamped"](header(frame.stamp_ns, mount_message.FLOOR_FRAME), pose), _POSE))
            records = point_records(frame.points)
            message = types["PointCloud2"](
                header=header(frame.stamp_ns, frame.frame_id or DEFAULT_FRAME_ID),
                fields=[types["PointField"](**field) for field in describe_fields(records.dtype)],
                data=records.view(np.uint8),
                **cloud_arguments(records),
            )
            writer.write(clouds, time_ns, store.serialize_cdr(message, _CLOUD))
            count, last_stamp = count + 1, frame.stamp_ns
    return count

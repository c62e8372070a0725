"""Radar clouds from ROS 2 and ROS 1 bags."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rosbags import rosbag1, rosbag2
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore

from ...core.arrays import Floats
from ...core.errors import FrameError, RecordingError
from ...core.frames import Frame
from ..messages import mount as mount_message
from ..messages.clouds import TENSOR_TOPIC, radar_points, stamp_ns
from ..source import Frames, Source, say_cut_off
from .plain_paths import plain_to_read
from .salvage import Message, is_ros1, scan

CLOUD, POSE = "sensor_msgs/msg/PointCloud2", "geometry_msgs/msg/PoseStamped"
_OUR_OUTPUTS = ("human_reflections", "human_mesh", "human_mesh/surface")


@contextmanager
def _ros2_reader(path: Path) -> Iterator[rosbag2.Reader]:
    with plain_to_read(path) as plain, rosbag2.Reader(plain) as reader:
        yield reader


class _Bag:
    """Read by its index, or from the front if that cannot be opened.

    The bag's own message definitions are not parsed, so an odd type on another topic does no harm.
    """

    def __init__(self, path: Path) -> None:
        self._path, ros1 = path, is_ros1(path)
        self._reader: Any = rosbag1.Reader if ros1 else _ros2_reader
        store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
        self._deserialise = store.deserialize_ros1 if ros1 else store.deserialize_cdr
        self._indexed = True
        try:
            with self._reader(path) as reader:
                self.topics = {(each.topic, each.msgtype) for each in reader.connections}
        except Exception as error:  # Each storage and compression library has errors of its own.
            self._indexed = False
            self.topics = {(message.topic, message.kind) for message in scan(path)}
            if not self.topics:
                raise RecordingError(
                    f"{path} is not a readable bag, and no whole message is left in "
                    f"it ({error}). Check the copy."
                ) from error
            if path.suffix != ".zstd":
                say_cut_off(path)

    def messages(self, topic: str, kind: str) -> Iterator[Message]:
        """One topic's, in order."""
        if (topic, kind) not in self.topics:
            return
        if not self._indexed:
            yield from (message for message in scan(self._path) if message[:2] == (topic, kind))
            return
        try:
            with self._reader(self._path) as reader:
                connections = [
                    each for each in reader.connections if (each.topic, each.msgtype) == (topic, kind)
                ]
                yield from (
                    Message(topic, kind, time_ns, raw) for _, time_ns, raw in reader.messages(connections)
                )
        except Exception as error:
            raise RecordingError(f"{self._path} is damaged part-way ({error}). Check the copy.") from error

    def decode(self, message: Message) -> Any:
        """A message's fields."""
        try:
            return self._deserialise(message.raw, message.kind)
        except (SerdeError, ValueError, AssertionError) as error:
            raise FrameError(
                f"A message on {message.topic} is not a whole {message.kind}. Check the recording."
            ) from error


def _choose_topic(path: Path, topics: set[tuple[str, str]], topic: str) -> str:
    clouds = sorted(name for name, kind in topics if kind == CLOUD)
    if topic:
        candidates = [name for name in clouds if name.strip("/") == topic.strip("/")]
    else:
        inputs = [name for name in clouds if not name.endswith(_OUR_OUTPUTS)]
        candidates = [name for name in inputs if f"/{name}".endswith(f"/{TENSOR_TOPIC}")] or inputs
    if len(candidates) == 1:
        return candidates[0]
    if not clouds:
        others = ", ".join(sorted(f"{name} ({kind})" for name, kind in topics)) or "nothing"
        raise RecordingError(
            f"{path} has no PointCloud2 topic, such as /{TENSOR_TOPIC}; it has "
            f"{others}. Record the radar's point cloud."
        )
    problem = f"no PointCloud2 topic {topic}" if topic else "no single radar topic"
    raise RecordingError(
        f"{path} has {problem}. Set the topic (--topic, topic:=) to one of {', '.join(clouds)}."
    )


def open_bag(path: Path, topic: str, axes: Floats | None) -> Source:
    """A bag's radar topic: the one named, or else the only one."""
    bag = _Bag(path)
    topic = _choose_topic(path, bag.topics, topic)
    mounting = next(bag.messages(topic.removesuffix(TENSOR_TOPIC) + mount_message.TOPIC, POSE), None)

    def frames() -> Frames:
        for message in bag.messages(topic, CLOUD):
            try:
                cloud = bag.decode(message)
                yield Frame(
                    stamp_ns(cloud) or message.time_ns, radar_points(cloud, axes), cloud.header.frame_id
                )
            except FrameError as error:
                yield error

    return Source(
        f"{path} {topic}", frames, mount_message.read_mount(bag.decode(mounting)) if mounting else None
    )

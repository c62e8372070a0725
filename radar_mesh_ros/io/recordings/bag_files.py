"""The messages of a ROS 2 or ROS 1 bag."""

import struct
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rosbags import rosbag1, rosbag2
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from ...core.errors import FrameError, RecordingError
from ..source import say_cut_off
from .plain_paths import plain_to_read
from .salvage import Message, is_ros1, scan

CLOUD = "sensor_msgs/msg/PointCloud2"
SCAN = "radar_msgs/msg/RadarScan"
POSE = "geometry_msgs/msg/PoseStamped"
TRANSFORMS = "tf2_msgs/msg/TFMessage"
TEXT = "std_msgs/msg/String"
_DEFINITIONS = {
    "radar_msgs/msg/RadarReturn": "\n".join(
        f"float32 {name}" for name in ("range", "azimuth", "elevation", "doppler_velocity", "amplitude")
    ),
    SCAN: "std_msgs/Header header\nradar_msgs/RadarReturn[] returns",
    TRANSFORMS: "geometry_msgs/TransformStamped[] transforms",
}
"""Of the types that rosbags may not know."""
_OUR_OUTPUTS = ("human_reflections", "human_mesh", "human_mesh/surface", "human_mesh/joints")


@contextmanager
def _ros2_reader(path: Path) -> Iterator[rosbag2.Reader]:
    with plain_to_read(path) as plain, rosbag2.Reader(plain) as reader:
        yield reader


class Bag:
    """Read by its index, or from the front if that cannot be opened.

    The bag's own message definitions are not parsed, so an odd type on another topic does no harm.
    """

    def __init__(self, path: Path) -> None:
        self.path = path = path.parent if path.name == "metadata.yaml" else path
        ros1 = is_ros1(path)
        self._reader: Any = rosbag1.Reader if ros1 else _ros2_reader
        store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
        for kind, definition in _DEFINITIONS.items():
            if kind not in store.types:
                store.register(get_types_from_msg(definition, kind))
        self._deserialise = store.deserialize_ros1 if ros1 else store.deserialize_cdr
        self._indexed = True
        try:
            with self._reader(path) as reader:
                self.topics = {(each.topic, each.msgtype) for each in reader.connections}
                """Each one's name and type."""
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

    def radar_topics(self) -> dict[str, str]:
        """The type of each topic that may be a radar's: any of points but this package's outputs."""
        return {
            name: kind
            for name, kind in sorted(self.topics)
            if kind in (CLOUD, SCAN) and not name.endswith(_OUR_OUTPUTS)
        }

    def messages(self, topic: str, kind: str) -> Iterator[Message]:
        """One topic's, in order."""
        return self.merged({(topic, kind)})

    def merged(self, topics: Collection[tuple[str, str]]) -> Iterator[Message]:
        """Those of several `topics`, in the order in which they were recorded."""
        if self.topics.isdisjoint(topics):
            return
        if not self._indexed:
            yield from (message for message in scan(self.path) if message[:2] in topics)
            return
        try:
            with self._reader(self.path) as reader:
                connections = [each for each in reader.connections if (each.topic, each.msgtype) in topics]
                for connection, time_ns, raw in reader.messages(connections):
                    yield Message(connection.topic, connection.msgtype, time_ns, raw)
        except Exception as error:
            raise RecordingError(f"{self.path} is damaged part-way ({error}). Check the copy.") from error

    def decode(self, message: Message) -> Any:
        """A message's fields."""
        try:
            return self._deserialise(message.raw, message.kind)
        except (SerdeError, ValueError, AssertionError, IndexError, struct.error) as error:
            raise FrameError(
                f"A message on {message.topic} is not a whole {message.kind}. Check the recording."
            ) from error

"""A radar's frames from a ROS 2 or ROS 1 bag."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from ...core.arrays import Floats
from ...core.errors import FrameError, RecordingError, SettingError
from ...core.frames import Frame
from ...perception.monitors.radars import model_for
from ..messages import mount as mount_message
from ..messages.clouds import TENSOR_TOPIC, field_warning, stamp_ns
from ..messages.drivers import driver_points, sensor_frame, stamps_advance
from ..source import Frames, Source
from .bag_files import POSE, TEXT, Bag
from .bag_poses import RecordedPoses, TfPoses, World, tf_topics

ORIGIN_TOPIC, SIMULATED = "radar/origin", "simulated"
"""Where a bag says that no radar recorded it, and how."""
_FIRST_MESSAGES = 30
"""How many are looked at to judge a driver."""
_log = logging.getLogger(__name__)


def _choose_topic(bag: Bag, wanted: str) -> tuple[str, str]:
    """The radar's topic and its type."""
    inputs = bag.radar_topics()
    if wanted:
        candidates = [name for name in inputs if name.strip("/") == wanted.strip("/")]
    else:
        candidates = [name for name in inputs if f"/{name}".endswith(f"/{TENSOR_TOPIC}")] or list(inputs)
    if len(candidates) == 1:
        return candidates[0], inputs[candidates[0]]
    if not inputs:
        others = ", ".join(sorted(f"{name} ({kind})" for name, kind in bag.topics)) or "nothing"
        raise RecordingError(
            f"{bag.path} has no PointCloud2 topic or RadarScan of a radar, such as /{TENSOR_TOPIC}; it has "
            f"{others}. Record the radar's points."
        )
    problem = f"no PointCloud2 topic {wanted} of a radar" if wanted else "no single radar topic"
    raise RecordingError(
        f"{bag.path} has {problem}. Set the topic (--topic, topic:=) to one of {', '.join(inputs)}."
    )


def _first(bag: Bag, topic: str, kind: str, count: int = 1) -> list[Any]:
    """Those of a topic's first messages that are whole."""
    decoded = []
    for message in islice(bag.messages(topic, kind), count):
        with suppress(FrameError):
            decoded.append(bag.decode(message))
    return decoded


def _points(messages: Iterable[Any], axes: Floats | None) -> Iterator[Floats]:
    for message in messages:
        with suppress(FrameError):
            yield driver_points(message, axes)


class _Clock:
    """A topic's header stamps. Where one is zero or stands still, the time of recording takes over."""

    def __init__(self, name: str, believed: bool) -> None:
        self._name, self._believed = name, believed
        self._last = self._lag = 0
        self._reported = False

    def __call__(self, stamp: int, recorded: int) -> int:
        last, self._last = self._last, stamp
        if self._believed and stamp not in (0, last):
            self._lag = recorded - stamp
        elif stamp and not self._reported:
            self._reported = True
            _log.warning("The stamps of %s do not advance. Using the times of recording.", self._name)
        return recorded - self._lag


def _pose_reader(
    bag: Bag, topic: str, world: World | None, sensor: str
) -> Callable[[], TfPoses | RecordedPoses] | None:
    """What starts reading the poses, if the bag has any."""
    if world and (topics := tf_topics(bag, topic)):
        if not sensor:
            raise SettingError(
                f"The clouds of {bag.path} name no frame, or a world's, so TF cannot place the radar. Set "
                "frame_id (--frame-id) to its TF frame."
            )
        return partial(TfPoses, bag, topics, world)
    recorded = topic.removesuffix(TENSOR_TOPIC) + mount_message.RECORDED_POSE_TOPIC
    return partial(RecordedPoses, bag, recorded) if (recorded, POSE) in bag.topics else None


def open_bag(path: Path, topic: str, axes: Floats | None, world: World | None, frame_id: str) -> Source:
    """A bag's radar topic: the one named, or else the only one.

    Args:
        path: Anything that `is_bag`.
        topic: Of PointCloud2 or RadarScan messages.
        axes: Theirs, as `axes_matrix` gives them.
        world: With it, poses come from the bag's TF.
        frame_id: The sensor's TF frame, instead of the one that the messages name.
    """
    bag = Bag(path)
    topic, kind = _choose_topic(bag, topic)
    name, namespace = f"{bag.path} {topic}", topic.removesuffix(TENSOR_TOPIC)
    first = _first(bag, topic, kind, _FIRST_MESSAGES)
    if warning := next(filter(None, map(field_warning, first)), ""):
        _log.warning("%s: %s", name, warning)
    believed = stamps_advance([stamp for message in first if (stamp := stamp_ns(message))])

    def sensor(message: Any) -> str:
        return frame_id or sensor_frame(message.header.frame_id, world.frame if world else "")

    read_poses = _pose_reader(bag, topic, world, sensor(first[0])) if first else None

    def frames() -> Frames:
        clock, poses = _Clock(name, believed), read_poses() if read_poses else None
        for message in bag.messages(topic, kind):
            try:
                cloud = bag.decode(message)
                frame = Frame(
                    clock(stamp_ns(cloud), message.time_ns), driver_points(cloud, axes), sensor(cloud)
                )
                if placed := (poses(frame, message.time_ns) if poses else frame):
                    yield placed
            except FrameError as error:
                yield error

    mountings = _first(bag, namespace + mount_message.TOPIC, POSE)
    return Source(
        name,
        frames,
        mount_message.read_mount(mountings[0]) if mountings else None,
        model_for(_points(first, axes)),
        simulated=any(origin.data == SIMULATED for origin in _first(bag, namespace + ORIGIN_TOPIC, TEXT)),
        posed=read_poses is not None,
    )

"""The human reflection extraction node: `radar/tensor` in, `human_reflections` out."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from ..core.arrays import Floats
from ..core.errors import WrongModelError
from ..core.frames import DEFAULT_FRAME_ID, Frame
from ..core.pose import Mount, Pose
from ..io.messages.clouds import TENSOR_TOPIC, radar_points, stamp_ns
from ..io.messages.drivers import sensor_frame
from ..io.messages.reflections import read_reflections, reflection_records
from ..io.regions import outside_boxes, parse_boxes
from ..perception.exits import as_exits
from ..perception.extractor import Extractor
from ..perception.model import Model
from ..perception.reflection import NO_POINTS, Reflection
from ..perception.runtime import Runtime
from .agreement import FIRST_MODEL, model_tag
from .base import RadarNode
from .locator import Locator, PoseOutputs
from .memory import Memory
from .outlet import Outlet
from .parameters import ExtractionParameters
from .regions import REGIONS_TOPIC, region_markers
from .tf import WaitingRoom
from .wire import OUTPUT_QOS, cloud, header

if TYPE_CHECKING:
    from .recovery import RecoveryNode

_ESTIMATES = ("height", "pitch", "roll")
_NO_CAPSULES = np.zeros((0, 7), np.float32)


class ExtractionNode(RadarNode[ExtractionParameters]):
    """Runs stage 1 and the tracker."""

    def __init__(self, **options: Any) -> None:
        super().__init__("reflection_extractor", ExtractionParameters, **options)
        self._reflections = Outlet(self, "human_reflections")
        self._regions = self.create_publisher(MarkerArray, REGIONS_TOPIC, OUTPUT_QOS)
        self._pose_outputs = PoseOutputs(self)
        self._memory = Memory(self, "reflections", "people")
        self._known: tuple[Sequence[Reflection], Pose] = ((), Pose(Mount(0.0)))
        """Who was last reported, and from where."""
        self._fixed: Pose | None = None
        self._ready = False
        self.subscribes = True
        """Off if the tensor publisher is in this process, and calls `accept`."""
        self._hand_on: Callable[[Sequence[Reflection], Pose, Header, int], None] | None = None
        self.create_service(Trigger, "human_mesh/clear", self._clear)

    def feed(self, stage: "RecoveryNode") -> None:
        """Hand reflections to a stage 2 in this process, and publish them only while subscribed to."""
        if stage.resolve_topic_name("human_reflections") == self._reflections.topic:
            self._hand_on, stage.subscribes = stage.accept, False

    def configure(self) -> None:
        """Load the model."""
        self.settings.mount(Mount(0.0))  # Refuses values out of range now, rather than with each frame.
        self._exits = as_exits(self.settings.exits)
        self._boxes = parse_boxes(self.settings.ignore_boxes)
        self._load(self.settings.model or FIRST_MODEL)

    def _load(self, name: str) -> None:
        self._model = Model(name)
        self._tag = model_tag(self._model)
        self._extractor = Extractor(
            self._model, Runtime(self.settings.threads, self.settings.provider), self._exits
        )
        self._extractor.restore(*self._known)

    def activate(self) -> None:
        """Learn who was there before a restart, and then subscribe."""
        self._waiting = WaitingRoom(self.settings.tf_timeout, self.health.fail)
        self._locator = Locator(self, self._waiting)
        self.awaited = self.resolve_topic_name(TENSOR_TOPIC)
        self.while_active.callback(setattr, self, "_ready", False)
        self._memory.recall(self._restore, self._proceed)

    def _restore(self, kept: PointCloud2) -> None:
        if not self._known[0]:
            self._known = read_reflections(kept)
            self._extractor.restore(*self._known)

    def _proceed(self) -> None:
        self._ready = True
        if self.subscribes:
            self.listen(TENSOR_TOPIC, self.receive, counted=False)

    def _clear(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        count = self._extractor.tracker.clear_held() if self.configured else 0
        response.success, response.message = True, f"Cleared {count} held."
        return response

    def receive(self, message: PointCloud2) -> None:
        """Handle a cloud of `radar/tensor`. Raises `FrameError` if it is malformed."""
        frame_id = sensor_frame(message.header.frame_id, self.settings.world_frame)
        self.accept(
            Frame(stamp_ns(message), radar_points(message), frame_id or self.prefixed(DEFAULT_FRAME_ID))
        )

    def accept(self, frame: Frame) -> None:
        """Handle a frame, as soon as its pose is known."""
        if self._ready:
            self._waiting.submit(partial(self._extract, frame))

    def _extract(self, frame: Frame) -> None:
        pose, capsules = self._locator.pose(frame), self._locator.capsules(frame)
        heading, fixed = header(frame.stamp_ns, frame.frame_id), self._locator.fixed
        self._pose_outputs.publish_pose(pose, heading)
        if fixed and self._fixed and fixed != self._fixed:  # Another recording, of another room.
            self._extractor.reset()
        self._fixed, reflections = fixed, None
        with self.counting():
            self._reflections.check()
            reflections = self._step(frame, pose, capsules)
            if not self._hand_on or self._reflections.subscribers:
                self._reflections.publish(self._message(reflections, pose, heading))
        if reflections is not None:
            if self._hand_on and not self.health.fault:
                self._hand_on(reflections, pose, heading, self._tag)
            self._remember(reflections, pose, heading)
        self._pose_outputs.publish_floor(pose.mount, heading, constant=fixed is not None)
        if self._regions.get_subscription_count():
            drawn = _NO_CAPSULES if capsules is None else capsules
            self._regions.publish(region_markers(drawn, self._boxes, self._exits, pose, heading))

    def _step(self, frame: Frame, pose: Pose, capsules: Floats | None) -> list[Reflection]:
        points = outside_boxes(frame.points, pose, self._boxes) if len(self._boxes) else frame.points
        try:
            return self._extractor.step(points, frame.stamp, pose, capsules)
        except WrongModelError as error:
            if self.settings.model or not error.model:
                raise
            self.get_logger().info(f"Using the model {error.model}, which suits the data.")
            self._load(error.model)
        return self._extractor.step(points, frame.stamp, pose, capsules)

    def _message(self, reflections: Sequence[Reflection], pose: Pose, heading: Header) -> PointCloud2:
        records = reflection_records(reflections, pose)
        records["model"] = self._tag
        return cloud(records, heading)

    def _remember(self, reflections: Sequence[Reflection], pose: Pose, heading: Header) -> None:
        self._known = reflections, pose
        self.health.count_people([each.state for each in reflections])
        self._memory.save(
            tuple((each.id, each.state) for each in reflections),
            lambda: self._message([replace(each, rows=NO_POINTS) for each in reflections], pose, heading),
        )

    def describe(self) -> None:
        """The model, its field, and what the monitor makes of the input and the mounting."""
        monitor = self._extractor.monitor
        self.health.suspicion = monitor.suspicion
        measures = dict(self._extractor.field.extent)
        if estimate := monitor.mounting_estimate:
            measures |= {f"estimated_{name}": getattr(estimate.mount, name) for name in _ESTIMATES}
        counts = {key: value for key, value in self.health.values.items() if key in ("people", "held")}
        self.health.values = counts | {"model": self._model.name}
        self.health.values |= {key: f"{value:.3f}" for key, value in measures.items()}

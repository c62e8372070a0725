"""The mesh recovery node: `human_reflections` in, `human_mesh` and its companions out."""

from collections.abc import Sequence
from typing import Any

from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from ..core.body.person import Person, to_records
from ..core.errors import FrameError
from ..core.pose import Mount, Pose
from ..io.messages.people import people_from_message
from ..io.messages.reflections import read_reflections
from ..perception.model import Model
from ..perception.recoverer import Recoverer
from ..perception.reflection import Reflection
from ..perception.runtime import Runtime
from .agreement import FIRST_MODEL, model_tag, read_tag, same_kind, shipped_model
from .base import RadarNode
from .memory import Memory
from .outputs import PeopleOutputs
from .parameters import RecoveryParameters
from .wire import cloud

_WORLD = Pose(Mount(0.0))
"""The pose of a sensor whose frame is the world."""


class RecoveryNode(RadarNode[RecoveryParameters]):
    """Runs stage 2."""

    def __init__(self, **options: Any) -> None:
        super().__init__("mesh_recovery", RecoveryParameters, **options)
        self._outputs = PeopleOutputs(self)
        self._memory = Memory(self, "people", "reflections")
        self._known: tuple[Sequence[Person], Pose] = ((), _WORLD)
        """Who was last reported, and from where."""
        self._ready = False
        self.subscribes = True
        """Off if stage 1 is in this process, and calls `accept`."""

    def configure(self) -> None:
        """Load the model and the body."""
        self._outputs.configure(self.settings.marker_lifetime)
        self._load(Model(self.settings.model or FIRST_MODEL))
        self._recoverer.body.load_light_skins()

    def _load(self, model: Model) -> None:
        settings = self.settings
        self._recoverer = Recoverer(model, settings.body_model, Runtime(settings.threads, settings.provider))
        self._recoverer.restore(*self._known)
        self._model, self._tag = model, model_tag(model)

    def activate(self) -> None:
        """Learn the bodies of those who were there before a restart, and then subscribe."""
        self.awaited = self.resolve_topic_name("human_reflections")
        self.while_active.callback(setattr, self, "_ready", False)
        self._memory.recall(self._restore, self._proceed)

    def _restore(self, kept: PointCloud2) -> None:
        if not self._known[0]:
            self._known = people_from_message(kept, self.settings.body_model), _WORLD
            self._recoverer.restore(*self._known)
            self._outputs.fallen = {person.id for person in self._known[0] if person.fallen}

    def _proceed(self) -> None:
        self._ready = True
        if self.subscribes:
            self.listen("human_reflections", self._receive)

    def _receive(self, message: PointCloud2) -> None:
        self._recover(*read_reflections(message), message.header, read_tag(message))

    def accept(self, reflections: Sequence[Reflection], pose: Pose, header: Header, tag: int) -> None:
        """Handle one frame's reflections from the model with this `model_tag`."""
        if self._ready:
            with self.counting():
                self._recover(reflections, pose, header, tag)

    def _recover(self, reflections: Sequence[Reflection], pose: Pose, header: Header, tag: int) -> None:
        if tag:
            self._follow(tag)
        people = self._recoverer.step(reflections, pose)
        self._outputs.publish(people, header, pose.mount)
        self._known = people, pose
        self._memory.save(
            tuple((each.id, each.state, each.posture, each.fallen) for each in people),
            lambda: cloud(to_records([each.transformed(pose) for each in people]), header),
        )

    def _follow(self, tag: int) -> None:
        """Take up stage 1's kind of model, unless another is named."""
        if not same_kind(tag, self._tag):
            if self.settings.model:
                raise FrameError(
                    f"Stage 1 runs another kind of model than {self._model.name}. Give both stages the same "
                    "model, or name none."
                )
            self._load(shipped_model(tag))
        differ = f"Stage 1 has other weights than {self._model.name}. Give both stages the same model."
        self.health.suspicion = "" if tag == self._tag else differ

    def describe(self) -> None:
        """The model."""
        self.health.values["model"] = self._model.name

"""The `moveit_bridge` node: `human_mesh` in, a MoveIt collision object for each person out."""

import importlib
import math
import re
import time
from dataclasses import dataclass
from typing import Any

from geometry_msgs.msg import Point, Pose, Quaternion
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from ..core.body.person import Person
from ..io.messages.moveit import body_primitives
from ..io.messages.people import people_from_message
from .base import RadarNode
from .parameters import Parameters, described
from .wire import message_type

_QUEUE = 100
_INVENTORY_PERIOD = 2.0
"""Between askings which objects the planning scene has [s]."""


@dataclass(frozen=True)
class MoveItParameters(Parameters):
    """The MoveIt bridge's parameters."""

    max_rate: float = described(10.0, "Most updates of the planning scene in a second.", positive=True)


class MoveItBridge(RadarNode[MoveItParameters]):
    """Only a working radar removes a person: while it is blind, or this node is down, they stay."""

    def __init__(self, **options: Any) -> None:
        self._object = message_type("moveit_msgs", "CollisionObject", "moveit_bridge")
        self._primitive = message_type("shape_msgs", "SolidPrimitive", "moveit_bridge")
        self._service = importlib.import_module("moveit_msgs.srv").GetPlanningScene
        super().__init__("moveit_bridge", MoveItParameters, **options)
        self._objects = self.create_publisher(self._object, "collision_object", _QUEUE)
        self._scene = self.create_client(self._service, "get_planning_scene")
        self._prefix = self.prefixed("person_", "_")
        self._in_scene: set[str] = set()
        self._inventory: Any = None
        self._due = -math.inf

    def activate(self) -> None:
        """Subscribe."""
        self.listen("human_mesh", self._update)
        self.every(_INVENTORY_PERIOD, self._ask_inventory)

    def _update(self, message: PointCloud2) -> None:
        now, period = time.monotonic(), 1 / self.settings.max_rate
        if now < self._due:
            return
        # On a schedule, so that jitter in frames of this very rate does not drop every other one.
        self._due = max(self._due + period, now + period / 2)
        present = [self._added(person, message.header) for person in people_from_message(message)]
        names = {each.id for each in present}
        gone = [
            self._object(header=message.header, id=name, operation=self._object.REMOVE)
            for name in sorted(self._in_scene - names)
        ]
        for each in present + gone:
            self._objects.publish(each)
        self._in_scene = names
        self.health.values["people"] = len(names)
        listened_to = self._objects.get_subscription_count()
        self.health.suspicion = (
            "" if listened_to else f"Nothing reads {self._objects.topic_name}. Is MoveIt up?"
        )

    def _added(self, person: Person, header: Header) -> Any:
        """The object that replaces the person's last one."""
        added = self._object(header=header, id=f"{self._prefix}{person.id}", operation=self._object.ADD)
        for primitive in body_primitives(person):
            (x, y, z), (i, j, k, w) = primitive.position, primitive.orientation
            added.primitives.append(self._primitive(type=primitive.type, dimensions=primitive.dimensions))
            added.primitive_poses.append(
                Pose(position=Point(x=x, y=y, z=z), orientation=Quaternion(x=i, y=j, z=k, w=w))
            )
        return added

    def _ask_inventory(self) -> None:
        """Objects have no lifetime, so those of an earlier run, or whose removal was lost, must be found."""
        if self._inventory is not None:
            self._scene.remove_pending_request(self._inventory)
        if self._scene.service_is_ready():
            request = self._service.Request()
            request.components.components = request.components.WORLD_OBJECT_NAMES
            self._inventory = self._scene.call_async(request)
            self._inventory.add_done_callback(self._adopt)

    def _adopt(self, answer: Any) -> None:
        names = (each.id for each in answer.result().scene.world.collision_objects)
        self._in_scene |= {name for name in names if re.fullmatch(rf"{self._prefix}\d+", name)}

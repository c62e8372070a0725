"""Slows a robot near people, and stops it when the radar is blind. It is not a safety function."""

import math
import time
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from geometry_msgs.msg import Twist
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Float32

from ..core.arrays import Floats
from ..core.body.person import Person
from ..core.errors import FrameError, SettingError
from ..io.messages.clouds import stamp_ns
from ..io.messages.drivers import sensor_frame
from ..io.messages.people import people_from_message
from ..io.regions import chain_capsules, parse_chains
from ..perception.separation import Separation
from .base import RadarNode
from .parameters import Parameters, described
from .tf import TfListener
from .velocity_relay import VelocityRelay

_PERIOD = 0.05
"""Of `speed_scale` [s]."""
_OTHER_CLOCK = 60.0
"""A stamp older than this is of another clock, as a recording's is, and says nothing about delay [s]."""


@dataclass(frozen=True)
class LimiterParameters(Parameters):
    """The speed limiter's parameters. Those of `Separation` are explained there."""

    timeout: float = described(
        0.5, "It stops after this many seconds without human_mesh, or without TF.", positive=True
    )
    robot_chains: tuple[str, ...] = described(
        (), "The robot, as TF frames with radii [m]: 'base_link:0.3', or 'base:0.15 elbow:0.1 tool0:0.1'."
    )
    robot_position: tuple[float, ...] = described(
        (), "Without robot_chains: x y z of the robot in human_mesh's frame [m]. Empty: at the radar."
    )
    stop_distance: float = described(Separation.stop_distance, "The gap to keep when stopped [m].")
    full_speed_distance: float = described(Separation.full_speed_distance, "The gap for full speed [m].")
    latency: float = described(
        Separation.latency, "The radar's delay before its stamp, plus the robot's [s]."
    )
    stopping_time: float = described(Separation.stopping_time, "How long the robot takes to brake [s].")
    human_speed: float = described(Separation.human_speed, "At which anybody may set off [m/s].")
    robot_speed: float = described(
        Separation.robot_speed, "Of its fastest part, unless commanded more [m/s]."
    )
    intrusion_distance: float = described(
        Separation.intrusion_distance, "A body's reach past its joints [m]."
    )


@dataclass(frozen=True)
class _Sighting:
    """The latest `human_mesh`."""

    people: list[Person]
    frame_id: str
    received: float
    """By the steady clock [s]."""
    delay: float
    """From its stamp until then [s]."""


class SpeedLimiter(RadarNode[LimiterParameters]):
    """Publishes a factor of 0 to 1 on `speed_scale`, and scales `cmd_vel_in` by it into `cmd_vel`."""

    def __init__(self, **options: Any) -> None:
        super().__init__("speed_limiter", LimiterParameters, **options)
        self._scales = self.create_publisher(Float32, "speed_scale", 1)

    def configure(self) -> None:
        """Check the distances and the robot's shape."""
        settings = self.settings
        self._separation = Separation(
            **{each.name: getattr(settings, each.name) for each in fields(Separation)}
        )
        self._chains = parse_chains(settings.robot_chains, "robot_chains")
        if len(settings.robot_position) not in (0, 3):
            raise SettingError(
                f"robot_position is {list(settings.robot_position)}; give [x, y, z] in metres."
            )
        if self._chains and settings.robot_position:
            raise SettingError("Both robot_chains and robot_position say where the robot is. Give one.")

    def activate(self) -> None:
        """Subscribe. Deactivation stops the robot."""
        self._sighting: _Sighting | None = None
        self._speed = 0.0
        if self._chains:
            self._tf = TfListener(self)
            self.while_active.callback(self._tf.close)
        self._relay = VelocityRelay(self, self._limit)
        self.while_active.callback(self._relay.close)
        self.while_active.callback(self._announce, 0.0)
        self.listen("human_mesh", self._on_people)
        self.every(_PERIOD, lambda: self._announce(self._scale()))

    def _on_people(self, message: PointCloud2) -> None:
        delay = (self.get_clock().now().nanoseconds - stamp_ns(message)) / 1e9
        people, frame_id = people_from_message(message), message.header.frame_id
        self._sighting = _Sighting(
            people, frame_id, time.monotonic(), delay if 0 < delay < _OTHER_CLOCK else 0
        )
        self._robot(frame_id)  # Raises, for the diagnostics, if the robot cannot be placed.
        self.health.suspicion = self._relay.suspicion
        if self._sighting.delay > self.settings.timeout:
            self.health.suspicion = (
                f"human_mesh comes {delay:.1f} s after its stamp. Check the load and clocks."
            )

    def _robot(self, frame_id: str) -> Floats:
        """(capsule, 7) the robot as it is now, in a frame."""
        if not self._chains:
            if not self.settings.robot_position and frame_id and not sensor_frame(frame_id, ""):
                raise FrameError(
                    f"human_mesh is in {frame_id}, and the robot may be anywhere in that. Set robot_chains."
                )
            position = self.settings.robot_position or (0.0, 0.0, 0.0)
            return np.array([[*position, *position, 0.0]])
        now, max_age = self.get_clock().now().nanoseconds, self.settings.timeout
        return chain_capsules(self._chains, lambda link: self._tf.lookup(frame_id, link, now, max_age))

    def _scale(self) -> float:
        sighting = self._sighting
        if sighting is None or (waited := time.monotonic() - sighting.received) >= self.settings.timeout:
            return 0.0
        try:
            robot = self._robot(sighting.frame_id)
        except FrameError:
            return 0.0
        return self._separation.scale(sighting.people, robot, sighting.delay + waited, self._speed)

    def _limit(self, command: Twist) -> None:
        """Scale a command in place."""
        linear = command.linear
        self._speed = math.hypot(linear.x, linear.y, linear.z)
        scale = self._scale()
        for vector in (linear, command.angular):
            vector.x, vector.y, vector.z = (scale and scale * each for each in (vector.x, vector.y, vector.z))

    def _announce(self, scale: float) -> None:
        self._scales.publish(Float32(data=scale))
        self.health.values["speed_scale"] = f"{scale:.2f}"
        if not scale:  # A base keeps following its last command, even if no new one comes.
            self._relay.stop()

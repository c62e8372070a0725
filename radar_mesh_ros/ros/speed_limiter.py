"""An example controller: slow a robot near people, and stop it when the radar is blind.

It passes `cmd_vel_in` on to `cmd_vel`, scaled by the distance to the nearest joint less that joint's
`joint_radius`. It is an example to build on, and not a safety function.
"""

import math
import time

import numpy as np
from geometry_msgs.msg import Twist
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Float32

from ..core.errors import FrameError, SettingError
from ..io.messages.people import people_from_message

_PARAMETERS = {
    "robot_position": (
        [0.0, 0.0, 0.0],
        "Where the robot is in the sensor frame [m]. A mobile one would look this up in TF.",
    ),
    "stop_distance": (0.7, "The robot stands still when a joint may be this close [m]."),
    "full_speed_distance": (2.0, "It moves freely when no joint can be closer than this [m]."),
    "timeout": (0.5, "It stops after this many seconds without a human_mesh message."),
}


class SpeedLimiter(Node):
    """Also publishes the factor, from 0 to 1, on `speed_scale`."""

    def __init__(self) -> None:
        super().__init__("speed_limiter")
        self._position, self._stop, self._free, self._timeout = (
            self.declare_parameter(
                name, default, ParameterDescriptor(description=text, read_only=True, dynamic_typing=True)
            ).value
            for name, (default, text) in _PARAMETERS.items()
        )
        if np.shape(self._position) != (3,) or not self._stop < self._free:
            raise SettingError(
                "robot_position must be [x, y, z], and stop_distance less than full_speed_distance."
            )
        self._scale, self._heard = 0.0, -math.inf
        self._commands = self.create_publisher(Twist, "cmd_vel", 1)
        self._scales = self.create_publisher(Float32, "speed_scale", 1)
        self.create_subscription(PointCloud2, "human_mesh", self._on_people, qos_profile_sensor_data)
        self.create_subscription(Twist, "cmd_vel_in", self._on_command, 1)
        self.create_timer(0.05, self._watch, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def _on_people(self, message: PointCloud2) -> None:
        try:
            people = people_from_message(message)
        except FrameError as error:
            self.get_logger().error(str(error), throttle_duration_sec=5.0)
            return
        gaps = [
            np.linalg.norm(person.joints - self._position, axis=1) - person.joint_radius for person in people
        ]
        nearest = np.min(gaps, initial=math.inf)
        self._scale = float(np.nan_to_num(np.clip((nearest - self._stop) / (self._free - self._stop), 0, 1)))
        self._heard = time.monotonic()

    def _current_scale(self) -> float:
        return self._scale if time.monotonic() - self._heard < self._timeout else 0.0

    def _on_command(self, command: Twist) -> None:
        scale = self._current_scale()
        for vector in (command.linear, command.angular):
            vector.x, vector.y, vector.z = vector.x * scale, vector.y * scale, vector.z * scale
        self._commands.publish(command)

    def _watch(self) -> None:
        """Stop the robot even if no new command comes, as a base keeps following its last one."""
        scale = self._current_scale()
        self._scales.publish(Float32(data=scale))
        if not scale:
            self._commands.publish(Twist())

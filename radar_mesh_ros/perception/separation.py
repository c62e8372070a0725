"""How fast a robot may move near people, after ISO/TS 15066's speed and separation monitoring."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats
from ..core.body.person import Person
from ..core.capsules import capsule_offsets
from ..core.errors import SettingError


@dataclass(frozen=True)
class Separation:
    """The distances that a robot keeps. A gap is from its surface to a joint, less `joint_radius`."""

    stop_distance: float = 0.7
    """The gap that is left when the robot has stopped for someone who keeps their pace [m]."""
    full_speed_distance: float = 2.0
    """The gap, reckoned likewise, from which it moves freely [m]."""
    latency: float = 0.1
    """From a movement until the radar's stamp, and from a command until the robot brakes [s]."""
    stopping_time: float = 0.3
    """From then until it stands, at full speed [s]."""
    human_speed: float = 1.6
    """At which anybody may set off towards the robot [m/s]."""
    robot_speed: float = 1.0
    """Of its fastest part, at full speed [m/s]."""
    intrusion_distance: float = 0.2
    """How far a body reaches beyond its joints, as fingers do beyond the wrist [m]."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not 0 <= value < np.inf:
                raise SettingError(f"{name} is {value}; give a number of 0 or more.")
        if not self.stop_distance < self.full_speed_distance:
            raise SettingError(
                f"stop_distance is {self.stop_distance}; it must be less than full_speed_distance, "
                f"which is {self.full_speed_distance}."
            )

    def scale(self, people: Sequence[Person], robot: Floats, age: float = 0.0, speed: float = 0.0) -> float:
        """The share of its full speed that the robot may have, from 0 to 1.

        Args:
            people: In any frame.
            robot: (capsule, 7) its links, in the same frame.
            age: Of the people's stamp [s].
            speed: Counts instead of `robot_speed` if it is higher [m/s].
        """
        if not people:
            return 1.0
        joints, radii = np.array([each.joints for each in people]), [each.joint_radius for each in people]
        offsets = capsule_offsets(joints.reshape(-1, 3), robot).reshape(*joints.shape[:2], -1, 3)
        distances = np.linalg.norm(offsets, axis=3)
        gaps = distances - robot[:, 6] - np.array(radii)[..., None]
        velocities = np.array([each.velocity for each in people])
        approach = np.maximum(np.einsum("pjca,pa->pjc", offsets, velocities) / np.maximum(distances, 1e-6), 0)
        reaction_time = age + self.latency
        until_stopped = reaction_time + self.stopping_time

        at_their_pace = (gaps - approach * until_stopped).min()
        ramp = (at_their_pace - self.stop_distance) / (self.full_speed_distance - self.stop_distance)
        # The protective separation distance, solved for the robot's speed. It brakes at a steady rate.
        room = (gaps - np.maximum(approach, self.human_speed) * until_stopped).min() - self.intrusion_distance
        travel = max(self.robot_speed, speed) * (reaction_time + self.stopping_time / 2)
        return float(np.nan_to_num(np.clip(np.minimum(ramp, room / max(travel, 1e-6)), 0, 1)))

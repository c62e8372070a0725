"""`radar/mount`: a recording's own mounting, as the sensor's pose in the floor frame."""

import math
from typing import Any

from ...core.pose import Mount

TOPIC = "radar/mount"
FLOOR_FRAME = "radar_floor"


def mount_pose(mount: Mount) -> tuple[dict[str, float], dict[str, float]]:
    """The arguments of a Point and of a Quaternion."""
    return {"x": 0.0, "y": 0.0, "z": float(mount.height)}, {
        "x": 0.0,
        "y": math.sin(mount.pitch / 2),
        "z": 0.0,
        "w": math.cos(mount.pitch / 2),
    }


def read_mount(message: Any) -> Mount:
    """From a geometry_msgs/PoseStamped."""
    turn = message.pose.orientation
    return Mount(float(message.pose.position.z), math.remainder(2 * math.atan2(turn.y, turn.w), math.tau))

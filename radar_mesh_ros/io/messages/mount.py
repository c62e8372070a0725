"""Where the sensor is, as a PoseStamped: `radar/mount`, `radar/pose` and `radar/recorded_pose`."""

from typing import Any

import numpy as np

from ...core.body.rotations import to_quaternion
from ...core.errors import FrameError, SettingError
from ...core.pose import Mount, Pose
from ..transforms import pose_matrix

TOPIC = "radar/mount"
POSE_TOPIC = "radar/pose"
RECORDED_POSE_TOPIC = "radar/recorded_pose"
FLOOR_FRAME = "radar_floor"
_DECIMALS = 6
"""Of a mounting's angles [rad], so that one comes through a quaternion as it was typed."""


def mount_pose(place: Mount | Pose) -> tuple[dict[str, float], dict[str, float]]:
    """The arguments of a Point and of a Quaternion."""
    matrix = (place if isinstance(place, Pose) else Pose(place)).matrix
    position, orientation = matrix[:3, 3].tolist(), to_quaternion(matrix[:3, :3]).tolist()
    return dict(zip("xyz", position, strict=True)), dict(zip("xyzw", orientation, strict=True))


def read_pose(message: Any) -> Pose:
    """From a geometry_msgs/PoseStamped."""
    return Pose.of(pose_matrix(message.pose))


def read_mount(message: Any) -> Mount:
    """From a geometry_msgs/PoseStamped in the floor frame."""
    try:
        pose = read_pose(message)
    except FrameError as error:
        raise SettingError(f"{TOPIC} is no mounting. {error}") from error
    # Looking straight down, a roll and a yaw are the same turn, and the floor frame has no yaw.
    roll = pose.mount.roll - np.sign(pose.mount.pitch) * pose.yaw
    return Mount(pose.mount.height, round(pose.mount.pitch, _DECIMALS), round(float(roll), _DECIMALS))

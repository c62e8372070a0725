"""Single places on the floor, between a pose's floor frame and the world. Plain floats are quickest."""

import math
from collections.abc import Sequence

from ..core.pose import Pose


def to_floor(pose: Pose, place: Sequence[float]) -> tuple[float, float]:
    """x and y [m, floor frame] of a place that starts with x and y [m, world]."""
    x, y = place[0] - pose.x, place[1] - pose.y
    cos, sin = math.cos(pose.yaw), math.sin(pose.yaw)
    return cos * x + sin * y, cos * y - sin * x


def from_floor(pose: Pose, x: float, y: float) -> tuple[float, float]:
    """The inverse of `to_floor`."""
    cos, sin = math.cos(pose.yaw), math.sin(pose.yaw)
    return pose.x + cos * x - sin * y, pose.y + sin * x + cos * y

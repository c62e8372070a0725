"""Building rclpy messages quickly, and the QoS that they are sent with."""

import array
import importlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, PoseStamped, Quaternion, TransformStamped, Vector3
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.timer import Timer
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import Header

from ..core.arrays import Records
from ..core.errors import SettingError
from ..core.pose import Mount, Pose
from ..io.messages.clouds import cloud_arguments, describe_fields
from ..io.messages.mount import mount_pose

OUTPUT_QOS = QoSProfile(depth=5)
"""Reliable, which best-effort subscribers match too."""
LATCHED_QOS = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def header(stamp_ns: int, frame_id: str) -> Header:
    """A std_msgs/Header."""
    seconds, nanoseconds = divmod(stamp_ns, 10**9)
    return Header(stamp=Time(sec=seconds, nanosec=nanoseconds), frame_id=frame_id)


@cache
def _fields(dtype: "np.dtype[np.void]") -> list[PointField]:
    return [PointField(**field) for field in describe_fields(dtype)]


def cloud(records: Records, heading: Header) -> PointCloud2:
    """(point,) records as a message. rclpy copies anything but an `array.array` byte by byte."""
    data = array.array("B")
    data.frombytes(records.view(np.uint8).data)
    return PointCloud2(header=heading, fields=_fields(records.dtype), data=data, **cloud_arguments(records))


def pose_message(place: Mount | Pose, heading: Header) -> PoseStamped:
    """A sensor's pose in the header's frame."""
    position, orientation = mount_pose(place)
    message = PoseStamped(header=heading)
    message.pose.position, message.pose.orientation = Point(**position), Quaternion(**orientation)
    return message


def transform_message(pose: Pose, heading: Header, sensor: str) -> TransformStamped:
    """The same as a transform to the `sensor` frame."""
    position, orientation = mount_pose(pose)
    message = TransformStamped(header=heading, child_frame_id=sensor)
    message.transform.translation, message.transform.rotation = Vector3(**position), Quaternion(**orientation)
    return message


def steady_timer(node: Node, period: float, action: Callable[[], None]) -> Timer:
    """A timer that goes on while a simulation is paused."""
    return node.create_timer(period, action, clock=Clock(clock_type=ClockType.STEADY_TIME))


def message_type(package: str, name: str, purpose: str) -> Any:
    """A message class from a package that may be absent, and which `purpose` needs."""
    try:
        return getattr(importlib.import_module(f"{package}.msg"), name)
    except ImportError as error:
        raise SettingError(
            f"{purpose} needs {package}. Install ros-$ROS_DISTRO-{package.replace('_', '-')}, and source ROS."
        ) from error


def tf_message_type() -> Any:
    """tf2_msgs/TFMessage, or None with the ROS wheels from PyPI, which lack it."""
    with suppress(SettingError):
        return message_type("tf2_msgs", "TFMessage", "TF")
    return None

"""Building rclpy messages quickly, and the QoS that they are sent with."""

import array
import importlib
from functools import cache
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import Header

from ..core.arrays import Records
from ..io.messages.clouds import cloud_arguments, describe_fields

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


def tf_message_type() -> Any:
    """tf2_msgs/TFMessage, or None with the ROS wheels from PyPI, which lack it."""
    try:
        return importlib.import_module("tf2_msgs.msg").TFMessage
    except ImportError:
        return None

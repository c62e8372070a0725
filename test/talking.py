"""The test's own node in the part of a radar's last stage, and of TF."""

import time

import pytest

pytest.importorskip("rclpy")

from geometry_msgs.msg import TransformStamped
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import PointCloud2
from transforms import fill

from radar_mesh_ros.core.body.person import to_records
from radar_mesh_ros.ros.wire import cloud, header


class Radar:
    def __init__(self, rig, topic="human_mesh", frame_id="radar"):
        self.publisher, self.frame_id = rig.node.create_publisher(PointCloud2, topic, 5), frame_id

    def report(self, people, stamp=None):
        stamp_ns = time.time_ns() if stamp is None else round(stamp * 1e9)
        self.publisher.publish(cloud(to_records(people), header(stamp_ns, self.frame_id)))


class Broadcaster:
    def __init__(self, rig, static=False):
        self.kind = pytest.importorskip("tf2_msgs.msg").TFMessage
        durability = DurabilityPolicy.TRANSIENT_LOCAL if static else DurabilityPolicy.VOLATILE
        topic = "/tf_static" if static else "/tf"
        self.publisher = rig.node.create_publisher(
            self.kind, topic, QoSProfile(depth=10, durability=durability)
        )

    def send(self, parent, **children):
        transforms = [fill(TransformStamped(), parent, *child, time.time()) for child in children.items()]
        self.publisher.publish(self.kind(transforms=transforms))

"""Stand in for the hardware of docs/recipes.md: `python tools/stand_in.py FOLDER TOPIC [TOPIC ...]`.

It plays a folder written by `radar-mesh simulate --scenario` in real time, as drivers would, each radar on
one topic. For a robot arm, it also publishes TF from `map` to the radars and to the arm's joints.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np
from geometry_msgs.msg import Quaternion, TransformStamped, Vector3
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from radar_mesh_ros.core.errors import reporting
from radar_mesh_ros.io.messages.clouds import point_records
from radar_mesh_ros.io.messages.mount import mount_pose
from radar_mesh_ros.io.recordings.scenes import load_scene
from radar_mesh_ros.ros.process import ros_process
from radar_mesh_ros.ros.wire import OUTPUT_QOS, cloud, header, message_type

ARM = ("base", "shoulder", "elbow", "wrist", "tool")
WARM_UP = 5.0
"""From the first subscription until the first frame, for the other nodes to start [s]."""


def _placed(
    world: Header, child: str, position: dict[str, float], turn: dict[str, float]
) -> TransformStamped:
    placed = TransformStamped(header=world, child_frame_id=child)
    placed.transform.translation, placed.transform.rotation = Vector3(**position), Quaternion(**turn)
    return placed


def play(folder: Path, topics: list[str]) -> None:
    """Wait until every topic is subscribed to, and play the folder once."""
    scenes = [load_scene(folder / f"radar{number + 1}.npz") for number in range(len(topics))]
    frame_ids = [f"{topic.rpartition('/')[0]}/radar".lstrip("/") for topic in topics]
    arm = np.load(folder / "capsules.npy") if (folder / "capsules.npy").exists() else np.zeros(0)
    with ros_process([]) as process:
        process.add(node := Node("stand_in"))
        drivers = [node.create_publisher(PointCloud2, topic, OUTPUT_QOS) for topic in topics]
        tf_type: Any = message_type("tf2_msgs", "TFMessage", "The arm")
        broadcaster = node.create_publisher(tf_type, "/tf", 100)
        process.spin(until=lambda: all(driver.get_subscription_count() for driver in drivers))
        start = time.time() + WARM_UP
        for index, stamp in enumerate(scenes[0].stamps):
            time.sleep(max(start + stamp - time.time(), 0))
            if not process.running:
                return
            world = header(round((start + stamp) * 1e9), "map")
            if arm.size:
                joints = np.vstack([arm[index, :, :3], arm[index, -1, 3:6]]).tolist()
                transforms = [
                    _placed(world, name, dict(zip("xyz", xyz, strict=True)), {"w": 1.0})
                    for name, xyz in zip(ARM, joints, strict=True)
                ]
                for name, scene in zip(frame_ids, scenes, strict=True):
                    transforms.append(_placed(world, name, *mount_pose(scene.pose(index))))
                broadcaster.publish(tf_type(transforms=transforms))
            for driver, name, scene in zip(drivers, frame_ids, scenes, strict=True):
                driver.publish(
                    cloud(point_records(scene.frame_points(index)), Header(stamp=world.stamp, frame_id=name))
                )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("topics", nargs="+")
    args = parser.parse_args()
    raise SystemExit(reporting(lambda: play(args.folder, args.topics)))

"""Real node processes, and a node in the test's process that talks to them over DDS."""

import array
import os
import signal
import subprocess
import sys
import time
import uuid

import pytest

rclpy = pytest.importorskip("rclpy")

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile
from sensor_msgs.msg import PointCloud2, PointField

from radar_mesh_ros import people_from_message
from radar_mesh_ros.ros.children import node_command

PATIENCE = 60
"""Seconds. Tests wait for conditions, never for speed."""
ERROR, WARN, OK = b"\x02", b"\x01", b"\x00"


def to_message(points, stamp, frame_id="test_radar"):
    """From an (N, 4 or 5) array, or from what `clouds.pack` gives."""
    if isinstance(points, np.ndarray):
        fields = [
            PointField(name=name, offset=4 * index, datatype=7, count=1)
            for index, name in enumerate(("x", "y", "z", "intensity", "velocity")[: points.shape[1]])
        ]
        data = np.ascontiguousarray(points, "<f4").tobytes()
        layout = {"height": 1, "width": len(points), "point_step": 4 * points.shape[1], "row_step": len(data)}
    else:
        fields, data = [PointField(**vars(field)) for field in points.fields], points.data
        layout = {name: value for name, value in vars(points).items() if name not in ("fields", "data")}
    message = PointCloud2(fields=fields, data=array.array("B", data), **layout)
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(round(stamp * 1e9), 10**9)
    message.header.frame_id = frame_id
    return message


def stamp_of(message):
    return message.header.stamp.sec + message.header.stamp.nanosec / 1e9


def _number_or_text(text):
    try:
        return float(text)
    except ValueError:
        return text


class Rig:
    def __init__(self, folder):
        self.namespace, self.folder, self.children = f"/test_{uuid.uuid4().hex[:8]}", folder, []
        self.context = rclpy.Context()
        self.context.init(args=[])
        self.node = rclpy.create_node("rig", namespace=self.namespace, context=self.context)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)
        self.reports = self.listen("/diagnostics", DiagnosticArray)
        self.meshes = self.listen("human_mesh")

    def start(self, command):
        log = self.folder / f"{len(self.children)}.log"
        with log.open("w") as file:
            child = subprocess.Popen(
                command, stdout=file, stderr=file, env=os.environ | {"ROS_LOG_DIR": str(self.folder)}
            )
        child.log = log
        self.children.append(child)
        return child

    def start_node(self, name, **parameters):
        """Tests make up their stamps, so the publisher keeps them unless told otherwise."""
        if name == "tensor_publisher":
            parameters.setdefault("stamp_tolerance", 0)
        return self.start(node_command(name, parameters, self.namespace))

    def run(self, *options, namespace=""):
        return self.start(
            [
                sys.executable,
                "-m",
                "radar_mesh_ros",
                "run",
                "--namespace",
                self.namespace + namespace,
                "--stamp-tolerance=0",
                *map(str, options),
            ]
        )

    def start_chain(self, model="vayyar", qos=None, **publisher):
        """The three executables behind a driver's topic, ready for `ask`."""
        self.driver = self.node.create_publisher(PointCloud2, "driver", qos or QoSProfile(depth=100))
        nodes = [
            self.start_node("tensor_publisher", topic="driver", **publisher),
            self.start_node("reflection_extractor", model=model, mount_height=1.5),
            self.start_node("mesh_recovery", model=model),
        ]
        self.sync()
        return nodes

    def run_behind_driver(self, *options, qos=None):
        """The same in one process, which starts sooner."""
        self.driver = self.node.create_publisher(PointCloud2, "driver", qos or QoSProfile(depth=100))
        child = self.run("--topic", "driver", *options)
        self.wait(self.driver.get_subscription_count)
        return child

    def listen(self, topic, kind=PointCloud2, qos=None, **options):
        received = []
        self.node.create_subscription(
            kind, topic, lambda message: received.append(message), qos or QoSProfile(depth=1000), **options
        )
        return received

    def wait(self, condition, poke=lambda: None, period=0.1):
        deadline, poked = time.monotonic() + PATIENCE, 0
        while not (result := condition()):
            assert time.monotonic() < deadline, "timed out\n" + "\n".join(
                child.log.read_text() for child in self.children
            )
            if time.monotonic() - poked > period:
                poked = time.monotonic()
                poke()
            self.executor.spin_once(min(period, 0.02))
        return result

    def pause(self, seconds):
        end = time.monotonic() + seconds
        self.wait(lambda: time.monotonic() > end)

    def sync(self, stamp=900.0):
        """Send empty frames until one comes through, then one more that nothing is left behind."""
        for label in (uuid.uuid4().hex, uuid.uuid4().hex):
            probe = to_message(np.zeros((0, 4)), stamp, label)
            self.wait(
                lambda label=label: self.meshes and self.meshes[-1].header.frame_id == label,
                lambda probe=probe: self.driver.publish(probe),
                0.3,
            )
        self.pause(0.3)
        self.meshes.clear()

    def ask(self, points, stamp):
        """The people that one frame gives."""
        before = len(self.meshes)
        self.driver.publish(to_message(points, stamp))
        self.wait(lambda: len(self.meshes) > before)
        return people_from_message(self.meshes[-1])

    def status(self, node, level, text=""):
        """Wait for a node's next report of this level that has this text, and return its values."""
        self.reports.clear()

        def found():
            statuses = (status for report in self.reports for status in report.status)
            return next(
                (
                    s
                    for s in statuses
                    if s.name == f"{self.namespace}/{node}" and level in (s.level, None) and text in s.message
                ),
                None,
            )

        return {pair.key: _number_or_text(pair.value) for pair in self.wait(found).values}

    def call(self, kind, name, request=None):
        client = self.node.create_client(kind, name)
        self.wait(client.service_is_ready)
        self.pause(0.3)  # for the server to discover this client in turn
        future = client.call_async(request or kind.Request())
        self.wait(future.done)
        return future.result()

    def close(self):
        """End what is still running, and require that all of it ends cleanly."""
        running = [child for child in self.children if child.poll() is None]
        for child in running:
            child.send_signal(signal.SIGTERM)
        try:
            statuses = [child.wait(PATIENCE) for child in running]
        finally:
            for child in running:
                child.kill()
            self.node.destroy_node()
            self.context.try_shutdown()
        logs = "\n".join(child.log.read_text() for child in self.children)
        assert "Traceback" not in logs, logs
        assert not any(statuses), logs

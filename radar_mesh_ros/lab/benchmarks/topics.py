"""Latency, start-up and memory of the running nodes."""

import itertools
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np
import psutil
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import MarkerArray

from ...core.arrays import Floats
from ...core.errors import RadarMeshError
from ...io.messages.clouds import point_records, stamp_ns
from ...ros.children import node_command, running
from ...ros.process import Process
from ...ros.wire import OUTPUT_QOS, cloud, header
from .offline import Timing, there_and_back
from .workloads import MOUNT

_PERIOD = 0.025
_PATIENCE = 30.0


@dataclass(frozen=True)
class Footprint:
    """What a way of running the nodes costs."""

    first_message_seconds: float
    resident_mb: float
    """Summed over its processes, so libraries that they share are counted for each."""
    idle_cpu: float
    """Share of one core that they use while no frames come."""


class _Driver(Node):
    """Stands where a radar's driver and a controller would."""

    def __init__(self, namespace: str, markers: bool) -> None:
        super().__init__("benchmark", namespace=namespace)
        self.clouds = self.create_publisher(PointCloud2, "driver", OUTPUT_QOS)
        self.arrivals: dict[int, tuple[float, int]] = {}
        self.create_subscription(PointCloud2, "human_mesh", self._arrive, OUTPUT_QOS)
        if markers:
            self.create_subscription(MarkerArray, "human_mesh/markers", lambda _: None, OUTPUT_QOS, raw=True)

    def _arrive(self, message: PointCloud2) -> None:
        self.arrivals[stamp_ns(message)] = time.perf_counter(), message.width


def _commands(model: str, composed: bool, namespace: str) -> list[list[str]]:
    if composed:
        options = [
            "--topic",
            "driver",
            "--model",
            model,
            "--mount-height",
            str(MOUNT.height),
            "--namespace",
            namespace,
        ]
        return [[sys.executable, "-m", "radar_mesh_ros", "run", *options, "--ros-args"]]
    return [
        node_command("tensor_publisher", {"topic": "driver"}, namespace),
        node_command("reflection_extractor", {"model": model, "mount_height": MOUNT.height}, namespace),
        node_command("mesh_recovery", {"model": model}, namespace),
    ]


def _cpu_seconds(children: Sequence["subprocess.Popen[bytes]"]) -> float:
    return float(sum(sum(psutil.Process(child.pid).cpu_times()[:2]) for child in children))


def time_topics(
    process: Process, name: str, model: str, frames: list[Floats], count: int, composed: bool, markers: bool
) -> tuple[Timing, Footprint]:
    """From a driver's cloud being published, through all three nodes, to `human_mesh` being received."""
    namespace = f"/benchmark_{os.getpid()}_{time.monotonic_ns()}"
    driver, stream = _Driver(namespace, markers), there_and_back(frames)

    def send(patience: float) -> tuple[float, int] | None:
        frame = next(stream)
        message, sent = (
            cloud(point_records(frame.points), header(frame.stamp_ns, "radar")),
            time.perf_counter(),
        )
        driver.clouds.publish(message)
        while (waited := time.perf_counter() - sent) < (
            _PERIOD if frame.stamp_ns in driver.arrivals else patience
        ):
            process.executor.spin_once(max(_PERIOD - waited, 0.005))
        if not process.running:
            raise KeyboardInterrupt
        arrival = driver.arrivals.get(frame.stamp_ns)
        return arrival and (arrival[0] - sent, arrival[1])

    with ExitStack() as stack:
        process.executor.add_node(driver)
        stack.callback(driver.destroy_node)
        stack.callback(process.executor.remove_node, driver)
        started = time.perf_counter()
        children = stack.enter_context(
            running([*command, "--log-level", "fatal"] for command in _commands(model, composed, namespace))
        )
        while not driver.arrivals:
            send(0.08)
            if time.perf_counter() - started > _PATIENCE:
                raise RadarMeshError("The nodes sent no human_mesh. Try `radar-mesh demo` to see why.")
        first = min(driver.arrivals.values())[0] - started
        # A frame that never arrives counts as a whole second.
        results = [send(1.0) or (1.0, 0) for _ in itertools.repeat(None, count + 10)][10:]
        resident = sum(psutil.Process(child.pid).memory_info().rss for child in children) / 1e6
        busy = _cpu_seconds(children)
        time.sleep(2)
        footprint = Footprint(first, resident, (_cpu_seconds(children) - busy) / 2)
    points, people = np.mean([len(each) for each in frames]), np.mean([found for _, found in results])
    return Timing(name, [seconds for seconds, _ in results], float(points), float(people)), footprint

"""Latency, start-up and memory of the running nodes."""

import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import MarkerArray

from ...core.arrays import Floats
from ...core.errors import RadarMeshError
from ...core.frames import Frame
from ...io.messages.clouds import point_records, stamp_ns
from ...ros.children import node_command, running
from ...ros.process import Process, isolate, ros_process
from ...ros.wire import OUTPUT_QOS, cloud, header
from .timing import MOUNT, PACE, WARM_UP, Timing, mean_points, there_and_back

LARGE_CLOUDS = Path(__file__).parents[2] / "data" / "large_clouds.xml"
_PATIENCE = 30.0
_LOST = 1.0
"""A frame that never arrives counts as this many seconds."""
_IDLE_SECONDS = 5.0


@dataclass(frozen=True)
class Case:
    """One way of running the nodes, and what they are sent."""

    name: str
    model: str
    frames: list[Floats]
    count: int
    composed: bool
    markers: bool = False
    large_clouds: bool = False
    """Whether Fast DDS has the profile `LARGE_CLOUDS`."""
    idles: bool = False
    """Whether to measure the nodes without frames too."""


class _Driver(Node):
    """Stands where a radar's driver and a controller would."""

    def __init__(self, process: Process, namespace: str, markers: bool) -> None:
        super().__init__("benchmark", namespace=namespace)
        self._process = process
        self._clouds = self.create_publisher(PointCloud2, "driver", OUTPUT_QOS)
        self.arrivals: dict[int, tuple[float, int]] = {}
        self.create_subscription(PointCloud2, "human_mesh", self._arrive, OUTPUT_QOS)
        if markers:
            self.create_subscription(MarkerArray, "human_mesh/markers", lambda _: None, OUTPUT_QOS, raw=True)

    def _arrive(self, message: PointCloud2) -> None:
        self.arrivals[stamp_ns(message)] = time.perf_counter(), message.width

    def send(self, stream: Iterator[Frame], patience: float) -> tuple[float, int]:
        """The next frame's latency [s] and number of people. It takes at least `PACE`."""
        stamp = time.time_ns()
        message = cloud(point_records(next(stream).points), header(stamp, "radar"))
        sent = time.perf_counter()
        self._clouds.publish(message)
        while (left := sent + (PACE if stamp in self.arrivals else patience) - time.perf_counter()) > 0:
            self._process.executor.spin_once(left)
        if not self._process.running:
            raise KeyboardInterrupt
        arrived, people = self.arrivals.get(stamp, (sent + _LOST, 0))
        return arrived - sent, people


def _commands(case: Case, namespace: str) -> list[list[str]]:
    if case.composed:
        options = ["--topic=driver", f"--model={case.model}", f"--mount-height={MOUNT.height}"]
        return [
            [sys.executable, "-m", "radar_mesh_ros", "run", *options, "--namespace", namespace, "--ros-args"]
        ]
    return [
        node_command("tensor_publisher", {"topic": "driver"}, namespace),
        node_command("reflection_extractor", {"model": case.model, "mount_height": MOUNT.height}, namespace),
        node_command("mesh_recovery", {"model": case.model}, namespace),
    ]


def _idle_share(nodes: Sequence[psutil.Process]) -> float:
    """Of one core."""
    before = sum(sum(node.cpu_times()[:2]) for node in nodes)
    time.sleep(_IDLE_SECONDS)
    return float(sum(sum(node.cpu_times()[:2]) for node in nodes) - before) / _IDLE_SECONDS


def time_topics(case: Case) -> tuple[Timing, str]:
    """From a driver's cloud being published to `human_mesh` being received; and a note on the nodes' cost.

    Call it in a process of its own, as Fast DDS reads its profile only once.
    """
    isolate()
    if case.large_clouds:
        os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(LARGE_CLOUDS)
    namespace, stream = f"/benchmark_{os.getpid()}", there_and_back(case.frames)
    with ExitStack() as stack:
        process = stack.enter_context(ros_process([]))
        process.add(driver := _Driver(process, namespace, case.markers))
        started = time.perf_counter()
        commands = ([*command, "--log-level", "fatal"] for command in _commands(case, namespace))
        nodes = [psutil.Process(child.pid) for child in stack.enter_context(running(commands))]
        while not driver.arrivals:
            driver.send(stream, PACE)
            if time.perf_counter() - started > _PATIENCE:
                raise RadarMeshError("The nodes sent no human_mesh. Try `radar-mesh demo` to see why.")
        first = min(driver.arrivals.values())[0] - started
        seconds, people = np.array([driver.send(stream, _LOST) for _ in range(case.count + WARM_UP)])[
            WARM_UP:
        ].T
        # Summed over the processes, so libraries that they share are counted for each.
        resident = sum(node.memory_info().rss for node in nodes) / 1e6
        note = f"{case.name}: first human_mesh after {first:.1f} s, {resident:.0f} MB"
        if case.idles:
            note += f", {_idle_share(nodes):.1%} of a core when idle"
    return Timing(case.name, seconds.tolist(), mean_points(case.frames), float(people.mean())), note

"""`Pipeline`, `Fusion` and `infer`, beside RT-Mesh and a classic tracker."""

import itertools
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sized
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import torch

from ...core.arrays import Floats
from ...core.pose import Pose
from ...io.recordings.bag_writer import write_bag
from ...perception.fusion import Fusion
from ...perception.pipeline import Pipeline
from ...perception.runtime import Network, Runtime
from ..methods.baselines.rt_mesh import INPUT_SHAPE, RtMesh
from ..scoring.classic import ClassicTracker
from ..training.onnx_export import to_onnx
from .timing import MOUNT, RATE, WARM_UP, Timing, mean_points, there_and_back, timed

_ARM = np.array(
    [[1, 2, -0.7, 1, 2, -0.3, 0.1], [1, 2, -0.3, 1.4, 2, 0, 0.08], [1.4, 2, 0, 1.7, 2, -0.3, 0.06]]
)
"""(capsule, 7) [m, sensor frame]."""
_DOORS = ((5.5, 2.0, 0.6), (1.0, -2.5, 0.6))

Steps = Iterator[Callable[[], Sized]]
"""For each frame, the call to time, which returns the people."""


def rt_mesh() -> Callable[[], object]:
    """One frame of RT-Mesh's network alone, with random weights, on one thread."""
    inputs = {"tensors": np.random.default_rng(0).random((1, *INPUT_SHAPE), np.float32)}
    network = Network(to_onnx(RtMesh(), {"tensors": torch.from_numpy(inputs["tensors"])}), Runtime())
    network(inputs)
    return lambda: network(inputs)


def fixed_steps(model: str, frames: list[Floats]) -> Steps:
    """`Pipeline.step` with a constant mounting: checks, both stages, tracking, joints and posture."""
    pipeline = Pipeline(model, MOUNT.height)
    return (partial(pipeline.step, frame.points, frame.stamp) for frame in there_and_back(frames))


def posed_steps(model: str, frames: list[Floats], ignore_arm: bool = False) -> Steps:
    """The same with exits, and a new pose for each frame: that of a base which drives to and fro."""
    pipeline, capsules = Pipeline(model, exits=_DOORS), _ARM if ignore_arm else None
    for frame in there_and_back(frames):
        pose = Pose(MOUNT, x=0.3 * np.sin(frame.stamp), yaw=0.1 * np.sin(0.7 * frame.stamp))
        points = frame.points.copy()
        points[:, :3] = pose.to_sensor(MOUNT.to_floor(points[:, :3]))
        yield partial(pipeline.step, points, frame.stamp, pose.matrix, capsules)


def classic_steps(frames: list[Floats]) -> Steps:
    """Clustering and a Kalman filter, which give places and no bodies."""
    tracker = ClassicTracker(MOUNT)
    return (partial(tracker.step, frame.points, frame.stamp) for frame in there_and_back(frames))


def fusion_steps(model: str, frames: list[Floats]) -> Steps:
    """`Fusion.step` alone, for two radars that see the same people from a few centimetres apart."""
    fusion = Fusion()
    for index, step in enumerate(fixed_steps(model, frames)):
        people = step()
        for radar, shift in (("left", 0.03), ("right", -0.03)):
            yield partial(fusion.step, radar, people, Pose(MOUNT, y=shift).matrix, index / RATE)  # type: ignore[arg-type]


def time_steps(name: str, steps: Steps, frames: list[Floats], count: int, pause: float = 0.0) -> Timing:
    """Time `count` steps, resting for `pause` [s] before each."""
    seconds, people = [], []
    for step in itertools.islice(steps, count + WARM_UP):
        if pause:
            time.sleep(pause)
        start = time.perf_counter()
        people.append(len(step()))
        seconds.append(time.perf_counter() - start)
    return Timing(name, seconds[WARM_UP:], mean_points(frames), float(np.mean(people[WARM_UP:])))


def time_infer(model: str, frames: list[Floats], count: int) -> Timing:
    """The whole `infer` command on a bag, start-up included, as an equal share for each frame."""
    with tempfile.TemporaryDirectory() as folder:
        write_bag(Path(folder, "bag"), itertools.islice(there_and_back(frames), count), MOUNT)
        options = [f"{folder}/bag", "--model", model, "-o", f"{folder}/out.npz"]
        command = [sys.executable, "-m", "radar_mesh_ros", "infer", *options]
        seconds = timed(lambda: subprocess.run(command, check=True, capture_output=True))
    return Timing(f"infer, {count} frames", [seconds / count], mean_points(frames))


def soak(model: str, frames: list[Floats], count: int) -> list[float]:
    """Resident megabytes after each tenth of `count` frames. Everyone is replaced every 100."""
    pipeline, sizes = Pipeline(model, MOUNT.height), []
    for index, frame in enumerate(itertools.islice(there_and_back(frames), count), 1):
        lap = index // 100
        pipeline.step(frame.points * np.array([1, (-1) ** lap, 1, 1], np.float32), frame.stamp + 3 * lap)
        if index % max(count // 10, 1) == 0:
            sizes.append(psutil.Process().memory_info().rss / 1e6)
    return sizes

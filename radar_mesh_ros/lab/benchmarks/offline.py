"""`Pipeline` and `infer` beside RT-Mesh."""

import itertools
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
import torch

from ...core.arrays import Floats
from ...core.frames import Frame
from ...io.recordings.bag_writer import write_bag
from ...perception.pipeline import Pipeline
from ...perception.runtime import Network, Runtime
from ..methods.baselines.rt_mesh import INPUT_SHAPE, RtMesh
from ..training.onnx_export import to_onnx
from .workloads import MOUNT, RATE


@dataclass(frozen=True)
class Timing:
    """One row of the results."""

    name: str
    seconds: list[float]
    """For each frame."""
    points: float | None = None
    people: float | None = None
    """Both are means per frame."""


def timed(action: Callable[[], object]) -> float:
    """Seconds that a call takes."""
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def rt_mesh() -> Callable[[], object]:
    """One frame of RT-Mesh's network alone, with random weights, on one thread."""
    inputs = {"tensors": np.random.default_rng(0).random((1, *INPUT_SHAPE), np.float32)}
    network = Network(to_onnx(RtMesh(), {"tensors": torch.from_numpy(inputs["tensors"])}), Runtime())
    network(inputs)
    return lambda: network(inputs)


def there_and_back(frames: list[Floats]) -> Iterator[Frame]:
    """The frames forwards and backwards for ever, so that nobody jumps."""
    for index, points in enumerate(itertools.cycle(frames + frames[-2:0:-1])):
        yield Frame(round((index + 1) * 1e9 / RATE), points)


def time_pipeline(name: str, model: str, frames: list[Floats], count: int) -> Timing:
    """`Pipeline.step`: cleaning, both stages, tracking and joints."""
    pipeline, seconds, people = Pipeline(model, MOUNT.height), [], []
    for frame in itertools.islice(there_and_back(frames), count + 10):
        start = time.perf_counter()
        people.append(len(pipeline.step(frame.points, frame.stamp)))
        seconds.append(time.perf_counter() - start)
    return Timing(
        name, seconds[10:], float(np.mean([len(points) for points in frames])), float(np.mean(people[10:]))
    )


def time_infer(model: str, frames: list[Floats], count: int) -> Timing:
    """The whole `infer` command on a bag, start-up included, as an equal share for each frame."""
    with tempfile.TemporaryDirectory() as folder:
        write_bag(Path(folder, "bag"), itertools.islice(there_and_back(frames), count), MOUNT)
        command = [
            sys.executable,
            "-m",
            "radar_mesh_ros",
            "infer",
            f"{folder}/bag",
            "--model",
            model,
            "-o",
            f"{folder}/out.npz",
        ]
        seconds = timed(lambda: subprocess.run(command, check=True, capture_output=True))
    return Timing(
        f"infer, {count} frames", [seconds / count], float(np.mean([len(points) for points in frames]))
    )


def soak(model: str, frames: list[Floats], count: int) -> list[float]:
    """Resident megabytes after each tenth of `count` frames. Everyone is replaced every 100."""
    pipeline, sizes = Pipeline(model, MOUNT.height), []
    for index, frame in enumerate(itertools.islice(there_and_back(frames), count), 1):
        lap = index // 100
        pipeline.step(frame.points * np.array([1, (-1) ** lap, 1, 1], np.float32), frame.stamp + 3 * lap)
        if index % max(count // 10, 1) == 0:
            sizes.append(psutil.Process().memory_info().rss / 1e6)
    return sizes

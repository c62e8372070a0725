"""Measure the mounting check and `calibrate`, on real walkers and in simulation. No network is run.

python tools/score_mounting.py CLIPS_FOLDER [--use train] [--rooms 20]
"""

import argparse
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from radar_mesh_ros.core.arrays import Floats
from radar_mesh_ros.core.errors import UnsuitableInputError
from radar_mesh_ros.core.pose import Mount, Pose
from radar_mesh_ros.io.recordings.clips import load_clip
from radar_mesh_ros.lab.simulation.scenarios import scenario
from radar_mesh_ros.perception.design import Radar
from radar_mesh_ros.perception.detection import Sweep
from radar_mesh_ros.perception.monitors import Monitor
from radar_mesh_ros.perception.monitors.calibrator import Calibrator

Frames = list[tuple[Floats, float]]
SECONDS = 60
TILT = math.radians(15)
FIRST_SEED = 1000
"""The rooms that thresholds were chosen on have lower seeds."""


def said(frames: Frames, mount: Mount, radar: Radar) -> set[str]:
    """Every suspicion and error, with somebody seen throughout."""
    monitor, pose, words = Monitor(radar), Pose(mount), set()
    for points, stamp in frames:
        try:
            admitted, _ = monitor.admit(points, stamp, pose)
            monitor.observe(Sweep(admitted, pose, 0.1, np.zeros(3)), [(0, 0, 0)], [(0, 0)])
            words.add(monitor.suspicion)
        except UnsuitableInputError as error:
            words.add(str(error))
    return words - {""}


def calibrated(frames: Frames) -> Mount | None:
    """What `calibrate` gives."""
    calibrator = Calibrator()
    for points, stamp in frames:
        calibrator.add(points, stamp)
    return estimate.mount if (estimate := calibrator.estimate()) else None


def turned(frames: Frames, pitch: float = 0.0, roll: float = 0.0) -> Frames:
    """As the radar would give them if it were turned further [rad]."""
    rotation = Mount(0, pitch, roll).rotation
    return [(np.column_stack([points[:, :3] @ rotation, points[:, 3:]]), stamp) for points, stamp in frames]


def trials(frames: Frames, mount: Mount, radar: Radar) -> Iterator[tuple[str, float]]:
    """Each figure's name, and its value on one walk."""
    yield "doubted as given", bool(said(frames, mount, radar))
    for sign in (1, -1):
        if (height := mount.height + sign * 0.7) >= 0:
            yield "height 0.7 m out, noticed", bool(said(frames, replace(mount, height=height), radar))
        yield "tilt 15 degrees out, noticed", bool(said(turned(frames, sign * TILT), mount, radar))
    yield "on its side, noticed", bool(said(turned(frames, roll=math.pi / 2), mount, radar))
    yield "upside down, noticed", bool(said(turned(frames, roll=math.pi), mount, radar))
    if any(points[:, 4:].any() for points, _ in frames):
        backwards = [(points * np.array([1, 1, 1, 1, -1], np.float32), stamp) for points, stamp in frames]
        yield "Doppler reversed, noticed", any("Doppler" in words for words in said(backwards, mount, radar))
    found, tilted = calibrated(frames), calibrated(turned(frames, TILT))
    height_error = abs(found.height - mount.height) if found else math.inf
    pitch_error = abs(found.pitch - mount.pitch) if found else math.inf
    change_error = abs(tilted.pitch - found.pitch - TILT) if found and tilted else math.inf
    yield "median height error [m]", height_error
    yield "height within 0.15 m", height_error <= 0.15
    yield "median pitch error [degrees]", math.degrees(pitch_error)
    yield "change of tilt within 3 degrees", math.degrees(change_error) <= 3


def walks(folder: Path, use: str, rooms: int) -> Iterator[tuple[str, Frames, Mount, Radar]]:
    """Each walk's group, first minute, true or given mounting, and kind of radar."""
    for clip in map(load_clip, sorted(folder.glob("*/*.npz"))):
        if clip.mount and clip.about["use"] == use and clip.about.get("walking"):
            frames = [
                each for each in zip(clip.frames, clip.stamps.tolist(), strict=True) if each[1] < SECONDS
            ]
            yield "real", frames, clip.mount, "points"
    groups: tuple[tuple[str, Radar, bool], ...] = (
        ("simulated tensor", "tensor", False),
        ("simulated points", "points", False),
        ("simulated points, any firmware", "points", True),
    )
    for group, radar, varied in groups:
        for seed in range(FIRST_SEED, FIRST_SEED + rooms):
            rng = np.random.default_rng(seed)
            height = rng.uniform(0.5, 2.5)
            mount = Mount(height, max(height - 1, 0) / 3 + rng.uniform(-0.1, 0.15))
            scene = scenario("wander", seed, mount).record(radar, mount, seed, varied).scene
            yield group, [(frame.points, frame.stamp) for frame in scene.frames()], mount, radar


def main() -> None:
    """Print each group's figures."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path)
    parser.add_argument("--use", default="test")
    parser.add_argument("--rooms", type=int, default=20)
    args = parser.parse_args()
    figures: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for group, frames, mount, radar in walks(args.clips, args.use, args.rooms):
        for name, value in trials(frames, mount, radar):
            figures[group][name].append(value)
    for group, series in figures.items():
        print(group)
        for name, values in series.items():
            figure = f"{np.median(values):.2f}" if "median" in name else f"{sum(values)} of {len(values)}"
            print(f"  {name:34}{figure}")


if __name__ == "__main__":
    main()

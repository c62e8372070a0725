"""Turning real recordings with skeletons into a dataset that does not give away where people stand."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..arrays import Floats
from ..body.rotations import yaw
from ..body.skeleton import JOINT
from ..errors import RecordingError
from ..frames import Mount
from ..sources import mars
from ..sources.scenes import Scene

_EXCERPT_FRAMES = 128


def sideways_offset(scenes: Sequence[Scene]) -> float:
    """How far to the left of the labelled spine the radar's points lie, as a median [m].

    Only this axis can be told from the points: they lie before the body, and mostly on its upper half.
    """
    offsets = []
    for scene in scenes:
        spine = scene.labels.joints[0, :, [JOINT["pelvis"], JOINT["neck"]], 1].mean(0)
        offsets.append(
            (scene.points[:, 1] - np.repeat(spine, np.diff(scene.offsets)))[scene.points[:, 0] > 0]
        )
    return float(np.median(np.concatenate(offsets)))


def moved(scene: Scene, frames: range, rng: np.random.Generator) -> Scene:
    """Some frames of a one-person scene: elsewhere, turned, resized, at another pace, perhaps reversed."""
    order = frames[::-1] if rng.random() < 0.3 else frames
    pace = float(np.exp(rng.uniform(-0.3, 0.3)))
    joints = scene.labels.joints[:, list(order)]
    spot = scene.mount.to_floor(joints[0, :, 0]).mean(0) * [1, 1, 0]
    if rng.random() < 0.5:
        mount = Mount(scene.mount.height + rng.uniform(-0.1, 0.1), scene.mount.pitch)
        target, turn = spot + rng.uniform([-0.6, -0.7, 0], [0.7, 0.7, 0]), rng.normal(0, 0.1)
    else:
        mount, azimuth = Mount(rng.uniform(0.6, 1.7)), rng.uniform(-0.55, 0.55)
        target, turn = yaw(azimuth) @ [rng.uniform(1.3, 4.5), 0, 0], azimuth + rng.normal(0, 0.25)
    change = yaw(turn) * rng.uniform(0.88, 1.08) * rng.uniform([0.9, 0.93, 1], [1.1, 1.07, 1])
    target[2] = rng.normal(0, 0.015)

    def move(xyz: Floats) -> Floats:
        return mount.to_sensor((scene.mount.to_floor(xyz) - spot) @ change.T + target)

    clouds = []
    for index in order:
        points = scene.frame_points(index)
        points = points[points[:, 0] > 0]
        points[:, :3] = move(points[:, :3])
        points[:, 4:] *= pace * order.step
        clouds.append(points)
    stamps = np.abs(scene.stamps[list(order)] - scene.stamps[order[0]]) / pace
    return Scene.of(stamps, clouds, mount, replace(scene.labels, joints=move(joints)), scene.tags)


def moved_copies(scene: Scene, copies: int, rng: np.random.Generator) -> Iterator[Scene]:
    """Enough moved excerpts to cover a scene about `copies` times."""
    for _ in range(round(copies * max(len(scene) / _EXCERPT_FRAMES, 1))):
        start = int(
            np.clip(
                rng.integers(-_EXCERPT_FRAMES // 2, len(scene) - _EXCERPT_FRAMES // 2 + 1),
                0,
                max(len(scene) - _EXCERPT_FRAMES, 0),
            )
        )
        yield moved(scene, range(start, min(start + _EXCERPT_FRAMES, len(scene))), rng)


def prepare_mars(folder: Path, copies: int) -> Iterator[tuple[str, Scene]]:
    """Scenes by their path in the dataset.

    A subject without a training part is kept apart, in `validate-unseen` and `test-unseen`.
    """
    subjects = sorted({path.parent for path in folder.rglob("timesplit") if "wooutlier" not in path.parts})
    parts = [pair for subject in subjects for pair in mars.read_subject(subject)]
    training = [scene for part, scene in parts if part == "train"]
    if not training:
        raise RecordingError(
            f"Found no subject*/timesplit/kinect_data_train.csv under {folder}. Give "
            "the folder of the MARS repository."
        )
    shift = np.array([0, sideways_offset(training), 0], np.float32)
    known = {scene.tags["subject"] for scene in training}
    rng = np.random.default_rng(0)
    for part, raw in parts:
        scene = replace(raw, labels=replace(raw.labels, joints=raw.labels.joints + shift))
        name = f"{scene.tags['subject']}-{scene.tags['action']}"
        yield f"{part if scene.tags['subject'] in known else f'{part}-unseen'}/{name}", scene
        if part == "train":
            for number, copy in enumerate(moved_copies(scene, copies, rng)):
                yield f"train/{name}-moved{number}", copy

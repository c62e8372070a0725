"""Moved copies of real scenes, so that a dataset does not give away where people stand."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core.arrays import Floats
from ...core.body.rotations import yaw
from ...core.pose import Mount
from ...io.recordings.scenes import Scene

_EXCERPT_FRAMES = 128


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


def moved_copies(scene: Scene, copies: float, rng: np.random.Generator) -> Iterator[Scene]:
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

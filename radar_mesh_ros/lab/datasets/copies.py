"""Moved copies of real scenes, so that a dataset does not give away where people stand."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core.arrays import Floats
from ...core.body.rotations import yaw
from ...core.pose import Mount
from ...io.recordings.scenes import Labels, Scene

_EXCERPT_FRAMES = 128
_LEVEL = 0.5
"""A radar that is pitched by less than this counts as level [rad]."""


def _restaging(scene: Scene, spot: Floats, rng: np.random.Generator) -> tuple[Mount, Floats, float]:
    """A new mounting, where a (3,) spot goes [m, floor frame], and how far all is turned about it [rad].

    Most stay near where they were. Those before a level radar may also go anywhere in its field.
    """
    mount = scene.mount
    if abs(mount.pitch) > _LEVEL or not spot.any() or rng.random() < 0.55:
        target = spot + rng.uniform([-0.6, -0.7, 0], [0.7, 0.7, 0]) * rng.random() ** 0.5
        return (
            replace(mount, height=max(mount.height + rng.uniform(-0.1, 0.1), 0)),
            target,
            rng.normal(0, 0.1),
        )
    azimuth, distance = rng.uniform(-0.55, 0.55), rng.uniform(1.3, 4.5 if rng.random() < 0.75 else 9.5)
    turn = azimuth - np.arctan2(spot[1], spot[0]) + rng.normal(0, 0.25)
    return Mount(rng.uniform(0.6, 1.7)), yaw(azimuth) @ [distance, 0, 0], turn


def moved(scene: Scene, frames: range, rng: np.random.Generator) -> Scene:
    """Some frames of a fixed radar's scene: elsewhere, turned, resized, at another pace, perhaps reversed.

    A walker's path is never reversed, as it says which way they face.
    """
    order = frames[::-1] if rng.random() < 0.3 and scene.tags["kind"] != "path" else frames
    pace = float(np.exp(rng.uniform(-0.3, 0.3)))
    joints = scene.labels.joints[:, list(order)]
    spot = scene.mount.to_floor(joints[0, :, 0]).mean(0) * [1, 1, 0] if len(joints) else np.zeros(3)
    mount, target, turn = _restaging(scene, spot, rng)
    change = yaw(turn) * rng.uniform(0.86, 1.12) * rng.uniform([0.9, 0.93, 1], [1.1, 1.07, 1])
    target[2] = rng.normal(0, 0.015)

    def move(xyz: Floats) -> Floats:
        return mount.to_sensor((scene.mount.to_floor(xyz) - spot) @ change.T + target)

    clouds = []
    for index in order:
        points = scene.frame_points(index)
        points = points[points[:, 0] > 0]
        points[:, :3] = move(points[:, :3])
        points[:, 4:] *= pace * np.sign(order.step)
        clouds.append(points)
    stamps = np.abs(scene.stamps[list(order)] - scene.stamps[order[0]]) / pace
    return Scene.of(stamps, clouds, mount, Labels(move(joints), scene.labels.joint_weights), scene.tags)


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

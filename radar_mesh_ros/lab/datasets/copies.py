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
_COMPANY_GAP = (0.7, 3.0)
"""Between two people's mean places [m]."""
_ELBOW_ROOM = 0.6
"""[m]."""
_PLACES_TRIED = 10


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


def _placed_beside(paths: Floats, rng: np.random.Generator) -> tuple[Floats, Floats] | None:
    """A (3, 3) turn about the radar and a (3,) shift [m] that keep a second path clear of the first.

    The paths are (2, frame, 3) [m, floor frame]. The second keeps its aspect, and so its Doppler.
    """
    first, second = paths[..., 0].mean(1) + 1j * paths[..., 1].mean(1)
    for _ in range(_PLACES_TRIED):
        target = first + np.exp(rng.uniform(*np.log(_COMPANY_GAP)) + 1j * rng.uniform(0, 2 * np.pi))
        turn, outward = yaw(np.angle(target) - np.angle(second)), target * (1 - abs(second) / abs(target))
        shift = np.array([outward.real, outward.imag, 0])
        gaps = np.linalg.norm((paths[1] @ turn.T + shift - paths[0])[:, :2], axis=1)
        if target.real > 0.5 + 0.5 * abs(target.imag) and np.mean(gaps < _ELBOW_ROOM) < 0.05:
            return turn, shift
    return None


def with_company(scene: Scene, frames: range, other: Scene, rng: np.random.Generator) -> Scene | None:
    """Some frames of one person, with another scene's person before the same radar; None if none fits.

    Real recordings nearly all have one person, and would teach that every second one is a ghost.
    """
    span, mount = frames[-1] - frames[0], scene.mount
    if not (len(scene.labels.joints) == len(other.labels.joints) == 1 and other.mount == mount):
        return None
    if len(other) <= span:
        return None
    theirs = np.array(frames) - frames[0] + rng.integers(len(other) - span)
    joints = mount.to_floor(np.array([scene.labels.joints[0, frames], other.labels.joints[0, theirs]]))
    if not (placing := _placed_beside(joints[:, :, 0], rng)):
        return None
    (turn, shift), kept, gain = placing, rng.uniform(0.35, 1.6), rng.uniform(0.6, 1.2)
    joints[1] = joints[1] @ turn.T + shift
    clouds = []
    for own, their in zip(frames, theirs, strict=True):
        points = other.frame_points(their)
        points = points[(points[:, 0] > 0) & (rng.random(len(points)) < kept)]
        points[:, :3] = mount.to_sensor(mount.to_floor(points[:, :3]) @ turn.T + shift)
        points[:, 3] *= gain
        clouds.append(np.vstack([scene.frame_points(own), points]))
    labels = Labels(mount.to_sensor(joints), scene.labels.joint_weights)
    return Scene.of(scene.stamps[frames], clouds, mount, labels, scene.tags)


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

"""What a score can be broken down by."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ...core.arrays import Floats
from ...core.body.skeleton import JOINT
from ...io.recordings.scenes import Scene


def _binned(values: Floats, edges: Sequence[float], unit: str, digits: int = 0) -> list[str]:
    names = [
        *(f"{low:.{digits}f} to {high:.{digits}f} {unit}" for low, high in pairwise([0, *edges])),
        f"{edges[-1]} {unit} or more",
    ]
    return [names[index] for index in np.digitize(values, edges)]


def headings(joints: Floats) -> Floats:
    """(...) which way the shoulders of (..., 22, 3) skeletons face, anticlockwise from x [rad]."""
    left = joints[..., JOINT["left_shoulder"], :] - joints[..., JOINT["right_shoulder"], :]
    return np.arctan2(-left[..., 0], left[..., 1])


def wrapped(angles: Floats) -> Floats:
    """The same angles, from -pi to pi."""
    return (angles + np.pi) % (2 * np.pi) - np.pi


def conditions(scene: Scene, joints: Floats) -> dict[str, list[str]]:
    """For each of a scene's true (body, 22, 3) skeletons [m, floor frame], its group under each condition."""
    count, place = len(joints), joints[:, 0, :2]
    turn = wrapped(headings(joints) - np.arctan2(-place[:, 1], -place[:, 0]))
    rate = 1 / np.median(np.diff(scene.stamps)) if len(scene) > 1 else 0
    return {name: [scene.tags[name]] * count for name in ("action", "subject") if name in scene.tags} | {
        "range": _binned(np.linalg.norm(place, axis=1), (2, 3, 4, 5), "m"),
        "heading": _binned(np.degrees(np.abs(turn)), (45, 135), "deg"),
        "height": _binned(np.full(count, scene.mount.height), (1, 1.5), "m", 1),
        "rate": _binned(np.full(count, round(rate, 2)), (12, 20), "Hz"),
    }

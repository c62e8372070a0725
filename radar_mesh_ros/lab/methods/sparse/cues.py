"""Labels that are derived from a track's joints: which way it faces, and where it is in its stride."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import hilbert

from ....core.arrays import Floats
from ....core.body.skeleton import JOINT

WALKING_SPEED = 0.35
"""[m/s]."""
_SHORTEST_STEP = 0.12
"""Between the ankles [m]."""
_STRIDE_RATES = (2.0, 12.0)
"""[rad/s]."""
_LEFT, _RIGHT = ([JOINT[f"{side}_hip"], JOINT[f"{side}_shoulder"]] for side in ("left", "right"))
_ANKLES = [JOINT["left_ankle"], JOINT["right_ankle"]]


def _unit(vectors: Floats) -> Floats:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-6)


def headings(joints: Floats) -> Floats:
    """(frame,) the way that (frame, 22, 3) level joints face or, lying, where their feet point [rad]."""
    pelvis = joints[:, JOINT["pelvis"]]
    left = _unit((joints[:, _LEFT] - joints[:, _RIGHT]).sum(1))
    up = _unit(joints[:, [_LEFT[1], _RIGHT[1]]].mean(1) - pelvis)
    lying = (up[:, 2] < 0.45) & (pelvis[:, 2] - joints[:, _ANKLES, 2].mean(1) < 0.35)
    way = np.where(lying[:, None], -up, np.cross(left, up + np.array([0, 0, 1])))
    return np.arctan2(way[:, 1], way[:, 0])


def travel(pelvis: Floats, stamps: Floats) -> Floats:
    """(frame, 2) the velocity of a (frame, 2 or 3) world path, without its sway [m/s]."""
    frames = 0.35 / float(np.median(np.diff(stamps)))
    return gaussian_filter1d(np.gradient(pelvis[:, :2], stamps, axis=0), frames, axis=0, mode="nearest")


def gait(joints: Floats, heading: Floats, stamps: Floats) -> tuple[Floats, Floats, Floats]:
    """For (frame, 22, 3) world joints: 1 while they walk, the stride's phase [rad], and its rate [rad/s].

    The left ankle is furthest ahead at phase 0.
    """
    second = 1 / float(np.median(np.diff(stamps)))
    apart = joints[:, _ANKLES[0]] - joints[:, _ANKLES[1]]
    ahead = apart[:, 0] * np.cos(heading) + apart[:, 1] * np.sin(heading)
    wave = hilbert(ahead - gaussian_filter1d(ahead, 0.6 * second), 2 * len(ahead))[: len(ahead)]
    phase = np.angle(wave)
    rate = gaussian_filter1d(np.gradient(np.unwrap(phase), stamps), 0.25 * second)
    speed = np.hypot(*travel(joints[:, JOINT["pelvis"]], stamps).T)
    walking = (speed > WALKING_SPEED) & (np.abs(wave) > _SHORTEST_STEP) & (rate > _STRIDE_RATES[0])
    return walking.astype(np.float32), phase, rate.clip(*_STRIDE_RATES)

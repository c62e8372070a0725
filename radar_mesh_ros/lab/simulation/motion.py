"""Body motion, and the edits that multiply its variety."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.ndimage import convolve1d

from ...core.arrays import Floats
from ...core.body.model import OPEN_BODY
from ...core.body.rotations import blend, yaw
from ...core.body.skeleton import JOINT, mirror_pose
from ...core.body.template import Template

RATE = 30.0
"""Frames per second of every `Motion`."""

FEET = [JOINT[name] for name in ("left_ankle", "right_ankle", "left_foot", "right_foot")]
ARMS = {
    side: [JOINT[f"{side}_{name}"] for name in ("collar", "shoulder", "elbow", "wrist")]
    for side in ("left", "right")
}
_FADE_FRAMES = 15


@cache
def mannequin() -> Template:
    """The body whose mean shape every `Motion` is sized for."""
    return Template(OPEN_BODY / "SMPLX_NEUTRAL.npz")


def sole_depth(rest: Floats) -> Floats:
    """(22,) height [m] of each joint above the floor when a (22, 3) rest skeleton stands on it."""
    return rest[:, 1] - rest[FEET, 1].min() + 0.02


@dataclass(frozen=True)
class Motion:
    """Poses over time, in the floor frame."""

    rel_rotmats: Floats
    """(frame, 22, 3, 3)."""
    pelvis: Floats
    """(frame, 3) [m]."""

    def __len__(self) -> int:
        return len(self.pelvis)

    def __getitem__(self, frames: slice) -> "Motion":
        return Motion(self.rel_rotmats[frames], self.pelvis[frames])

    @property
    def seconds(self) -> float:
        """From the first frame to the last."""
        return (len(self) - 1) / RATE

    def at(self, times: Floats) -> "Motion":
        """The motion at (frame,) times [s], held still beyond its ends."""
        place = np.clip(times * RATE, 0, len(self) - 1)
        before, after = np.floor(place).astype(int), np.ceil(place).astype(int)
        share = (place - before).astype(np.float32)
        return Motion(
            blend(self.rel_rotmats[before], self.rel_rotmats[after], share[:, None]),
            self.pelvis[before] + (self.pelvis[after] - self.pelvis[before]) * share[:, None],
        )

    def sampled(self, times: Floats) -> "Motion":
        """As `at`, but twice as fast, and approximate where a joint turns far in one frame."""
        place = np.clip(times * RATE, 0, len(self) - 1)
        before, after = np.floor(place).astype(int), np.ceil(place).astype(int)
        share = (place - before).astype(np.float32)
        mixed = self.rel_rotmats[before]
        mixed += (self.rel_rotmats[after] - mixed) * share[:, None, None, None]
        # One Newton step towards the nearest rotation.
        rel_rotmats = 1.5 * mixed - 0.5 * (mixed @ (mixed.swapaxes(-1, -2).copy() @ mixed))
        pelvis = self.pelvis[before] + (self.pelvis[after] - self.pelvis[before]) * share[:, None]
        return Motion(rel_rotmats, pelvis)

    def mirrored(self) -> "Motion":
        """Left and right swapped."""
        return Motion(mirror_pose(self.rel_rotmats), self.pelvis * np.array([1, -1, 1], np.float32))

    def heading(self, frame: int) -> float:
        """Where the hips face [rad from +x]."""
        left = self.rel_rotmats[frame, 0, :, 0]
        return float(np.arctan2(-left[0], left[1]))

    def placed(self, frame: int, xy: Floats, heading: float) -> "Motion":
        """Moved so that at `frame` the pelvis is over (2,) `xy` [m] and faces `heading` [rad]."""
        return self.turned(frame, xy, heading - self.heading(frame))

    def turned(self, frame: int, xy: Floats, angle: float) -> "Motion":
        """Turned left by `angle` [rad], and moved so that at `frame` the pelvis is over (2,) `xy` [m]."""
        turn = yaw(angle)
        rel_rotmats = self.rel_rotmats.copy()
        rel_rotmats[:, 0] = turn @ rel_rotmats[:, 0]
        pelvis = self.pelvis @ turn.T
        pelvis[:, :2] += xy - pelvis[frame, :2]
        return Motion(rel_rotmats, pelvis)

    def with_joints(self, other: "Motion", joints: Sequence[int]) -> "Motion":
        """With some joints moving as they do in an equally long motion."""
        rel_rotmats = self.rel_rotmats.copy()
        rel_rotmats[:, joints] = other.rel_rotmats[:, joints]
        return Motion(rel_rotmats, self.pelvis)

    def then(self, other: "Motion") -> "Motion":
        """Followed by another motion, which starts where this one ends and is faded in."""
        fade = min(_FADE_FRAMES, len(self), len(other))
        other = other.placed(0, self.pelvis[-fade, :2], self.heading(-fade))
        share = ease(np.linspace(0, 1, fade, dtype=np.float32))
        rel_rotmats = blend(self.rel_rotmats[-fade:], other.rel_rotmats[:fade], share[:, None])
        pelvis = self.pelvis[-fade:] + (other.pelvis[:fade] - self.pelvis[-fade:]) * share[:, None]
        return Motion(
            np.concatenate([self.rel_rotmats[:-fade], rel_rotmats, other.rel_rotmats[fade:]]),
            np.concatenate([self.pelvis[:-fade], pelvis, other.pelvis[fade:]]),
        )


def ease(share: Floats) -> Floats:
    """0 to 1, starting and ending at rest."""
    return share * share * (3 - 2 * share)


def smoothed(values: Floats, frames: int) -> Floats:
    """(frame, channel) values under a Hann window of an odd number of frames, held beyond their ends."""
    window = np.hanning(frames + 2)[1:-1]
    return convolve1d(values, window / window.sum(), axis=0, mode="nearest")


def drift(times: Floats, channels: int, period: float, rng: np.random.Generator) -> Floats:
    """(frame, channel) smooth noise of about unit spread, drawn anew every `period` seconds."""
    knot, share = np.divmod((times - times[0]) / period + rng.random(), 1)
    knots = rng.standard_normal((int(knot[-1]) + 2, channels))
    before, after = knots[knot.astype(int)], knots[knot.astype(int) + 1]
    return before + (after - before) * ease(share)[:, None]

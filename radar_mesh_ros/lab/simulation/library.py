"""A folder of motion capture, split by subject, and endless variations on it."""

from functools import cache
from pathlib import Path

import numpy as np

from ...core.body.rotations import to_matrix
from ...core.body.skeleton import JOINT, JOINTS
from ...core.errors import RecordingError
from .bvh import load_bvh
from .motion import ARMS, RATE, Motion
from .scripted import improvise

HELD_OUT = {"validate": ("cmu_008", "cmu_017", "cmu_049"), "test": ("cmu_006", "cmu_013", "cmu_035")}
"""The benchmark's subjects. Every other folder is for training."""

_UPPER_BODY = [*ARMS["left"], *ARMS["right"], *(JOINT[name] for name in ("spine3", "neck", "head"))]


def _split_of(path: Path) -> str:
    """By the folder's subject number, so that the CMU release's own `013` is held out like `cmu_013`."""
    subject = f"cmu_{path.parent.name:0>3}" if path.parent.name.isdigit() else path.parent.name
    return next((split for split, subjects in HELD_OUT.items() if subject in subjects), "train")


class Library:
    """The clips of one split of `<folder>/<subject>/*.bvh`."""

    def __init__(self, folder: Path, split: str) -> None:
        self.paths = [path for path in sorted(folder.glob("*/*.bvh")) if _split_of(path) == split]
        if not self.paths:
            subjects = ", ".join(HELD_OUT.get(split, ("any subject",)))
            raise RecordingError(
                f"{folder} has no <subject>/*.bvh files for {split} ({subjects}). Unpack them there."
            )
        self.clip = cache(load_bvh)
        # Long clips are drawn more often, but not in proportion, or a few would be most of the data.
        odds = np.array([path.stat().st_size for path in self.paths]) ** 0.6
        self._odds = odds / odds.sum()

    def excerpt(self, seconds: float, rng: np.random.Generator) -> Motion:
        """At least `seconds` of capture as it was performed, joining clips where they end."""
        motion = None
        while motion is None or motion.seconds < seconds:
            clip = self.clip(self.paths[rng.choice(len(self.paths), p=self._odds)])
            count = round(seconds * RATE) + 2
            start = rng.integers(max(len(clip) - count, 0) + 1)
            part = Motion(clip.rel_rotmats[start : start + count], clip.pelvis[start : start + count])
            motion = part if motion is None else motion.then(part)
        return motion

    def _warped(self, seconds: float, scripted_share: float, rng: np.random.Generator) -> Motion:
        """Exactly `seconds` of capture or script, at another pace and perhaps mirrored."""
        pace = float(np.exp(rng.uniform(-0.35, 0.25)))
        make = improvise if rng.random() < scripted_share else self.excerpt
        motion = make(seconds * pace, rng).at(np.arange(round(seconds * RATE) + 1) / RATE * pace)
        return motion.mirrored() if rng.random() < 0.5 else motion

    def variation(self, seconds: float, rng: np.random.Generator) -> Motion:
        """A motion that nobody performed: recombined, and with a posture of its own."""
        motion = self._warped(seconds, 0.25, rng)
        if rng.random() < 0.35:
            joints = [_UPPER_BODY, _UPPER_BODY, ARMS["left"], ARMS["right"]][rng.integers(4)]
            motion = motion.with_joints(self._warped(seconds, 0.4, rng), joints)
        posture = rng.normal(0, 0.035, (JOINTS, 3)).astype(np.float32)
        posture[0] = 0
        posture[_UPPER_BODY] *= 2
        return Motion(motion.rel_rotmats @ to_matrix(posture), motion.pelvis)

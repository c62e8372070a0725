"""A folder of motion capture, split by subject, and endless variations on it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...core.arrays import Ints
from ...core.body.rotations import to_matrix
from ...core.body.skeleton import JOINT, JOINTS
from ...core.errors import RecordingError, SettingError
from ..parallel import parallel_map
from .bvh import load_bvh
from .episodes import EPISODES
from .gait import Gait, gaits_in, scripted_gait, standing_height
from .motion import ARMS, RATE, Motion
from .performer import Performer
from .scripted import improvise

HELD_OUT = {"validate": ("cmu_008", "cmu_017", "cmu_049"), "test": ("cmu_006", "cmu_013", "cmu_035")}
"""The benchmark's subjects. Every other folder is for training."""

KINDS = {
    "capture": 0.27, "walking": 0.24, "exercise": 0.12, "gestures": 0.06, "standing": 0.05,
    "sitting": 0.06, "working": 0.04, "lying": 0.08, "fall": 0.08,
}  # fmt: skip
"""The kinds of variation, and each one's share."""

_CAPTURED_SHARE = {"sitting": 0.3, "lying": 0.2}
"""Of these kinds, the share that is cut from capture instead of scripted."""
_BORROWED_ARMS = {"capture": 0.3, "walking": 0.25, "gestures": 0.3, "sitting": 0.3}
"""Of these kinds, the share in which an arm or the upper body does something else."""
_UPPER_BODY = [*ARMS["left"], *ARMS["right"], *(JOINT[name] for name in ("spine3", "neck", "head"))]


@dataclass(frozen=True)
class Clip:
    """A retargeted file, and what is in it."""

    motion: Motion
    gaits: list[Gait]
    moments: dict[str, Ints]
    """The frames in which the performer is `sitting` (or crouching), and `lying`."""


def _read(path: Path) -> Clip:
    motion = load_bvh(path)
    height, uprightness = motion.pelvis[:, 2] / standing_height(), motion.rel_rotmats[:, 0, 2, 1]
    moments = {
        "sitting": (height < 0.68) & (uprightness > 0.7),
        "lying": (height < 0.35) & (uprightness < 0.5),
    }
    lasting: dict[str, Ints] = {
        kind: np.flatnonzero(frames) for kind, frames in moments.items() if frames.sum() > RATE
    }
    return Clip(motion, gaits_in(motion), lasting)


def _split_of(path: Path) -> str:
    """By the folder's subject number, so that the CMU release's own `013` is held out like `cmu_013`."""
    subject = f"cmu_{path.parent.name:0>3}" if path.parent.name.isdigit() else path.parent.name
    return next((split for split, subjects in HELD_OUT.items() if subject in subjects), "train")


class Library:
    """The clips of one split of `<folder>/<subject>/*.bvh`. Without a folder, all motion is scripted."""

    def __init__(self, folder: Path | None, split: str) -> None:
        files = sorted(folder.glob("*/*.bvh")) if folder else []
        self.paths = [path for path in files if _split_of(path) == split]
        if folder and not self.paths:
            subjects = ", ".join(HELD_OUT.get(split, ("any subject",)))
            raise RecordingError(
                f"{folder} has no <subject>/*.bvh files for {split} ({subjects}). Unpack them there."
            )
        self._clips: dict[Path, Clip] = {}
        # Long clips are drawn more often, but not in proportion, or a few would be most of the data.
        odds = np.array([path.stat().st_size for path in self.paths]) ** 0.6
        self._odds = odds / odds.sum()

    def preload(self, workers: int | None = None) -> None:
        """Retarget every clip now, by default on every core, so that forked processes share them.

        Without this, clips are read when first drawn. The motions are the same either way.
        """
        missing = [path for path in self.paths if path not in self._clips]
        clips = parallel_map(_read, missing, "retarget", "clip", workers)
        self._clips.update(zip(missing, clips, strict=True))

    def _clip(self, path: Path) -> Clip:
        if path not in self._clips:
            self._clips[path] = _read(path)
        return self._clips[path]

    def clip(self, path: Path) -> Motion:
        """One file's motion."""
        return self._clip(path).motion

    def gait(self, rng: np.random.Generator) -> Gait:
        """A stride of any clip that has one."""
        for index in rng.permutation(len(self.paths)):
            if gaits := self._clip(self.paths[index]).gaits:
                return gaits[rng.integers(len(gaits))]
        return scripted_gait()

    def excerpt(self, seconds: float, rng: np.random.Generator) -> Motion:
        """At least `seconds` of capture as it was performed, joining clips where they end."""
        motion = None
        while motion is None or motion.seconds < seconds:
            clip = self.clip(self.paths[rng.choice(len(self.paths), p=self._odds)])
            count = round(seconds * RATE) + 2
            start = rng.integers(max(len(clip) - count, 0) + 1)
            part = clip[start : start + count]
            motion = part if motion is None else motion.then(part)
        return motion

    def _moment(self, kind: str, seconds: float, rng: np.random.Generator) -> Motion | None:
        """Up to `seconds` of capture around a moment of sitting or lying, if any clip has one."""
        for index in rng.permutation(len(self.paths)):
            if kind in (clip := self._clip(self.paths[index])).moments:
                start = max(rng.choice(clip.moments[kind]) - int(rng.uniform(0, seconds) * RATE), 0)
                return clip.motion[start : start + round(seconds * RATE) + 2]
        return None

    def _performed(self, kind: str, seconds: float, rng: np.random.Generator) -> Motion:
        """Exactly `seconds` of one kind. Capture is played at another pace."""
        frames = round(seconds * RATE) + 1
        pace = float(np.exp(rng.uniform(-0.35, 0.25)))
        captured = None
        if kind == "capture" and not self.paths:
            kind = "walking" if rng.random() < 0.5 else "gestures"
        if kind == "capture":
            captured = self.excerpt(seconds * pace, rng)
        elif rng.random() < _CAPTURED_SHARE.get(kind, 0):
            captured = self._moment(kind, seconds * pace, rng)
        if captured is not None:
            return captured.sampled(np.arange(frames) / RATE * pace)
        if kind == "gestures":
            return improvise(seconds + 0.5, rng)[:frames]
        performer = Performer((0, 0), rng.uniform(-np.pi, np.pi), rng, self.gait(rng))
        start = round(EPISODES[kind](performer, seconds, rng) * RATE)
        if (short := (start + frames) / RATE - performer.seconds) > 0:
            performer.stay(short)
        return performer.motion[start : start + frames]

    def variation(self, seconds: float, rng: np.random.Generator, kind: str | None = None) -> Motion:
        """A motion that nobody performed, of one of `KINDS`: recombined, and with a posture of its own."""
        kind = kind or str(rng.choice(list(KINDS), p=list(KINDS.values())))
        if kind not in KINDS:
            raise SettingError(f"There is no kind of motion named {kind!r}. Choose from {', '.join(KINDS)}.")
        motion = self._performed(kind, seconds, rng)
        if rng.random() < _BORROWED_ARMS.get(kind, 0):
            joints = [_UPPER_BODY, _UPPER_BODY, ARMS["left"], ARMS["right"]][rng.integers(4)]
            other = self._performed("capture" if rng.random() < 0.8 else "gestures", seconds, rng)
            motion = motion.with_joints(other, joints)
        posture = rng.normal(0, 0.035, (JOINTS, 3)).astype(np.float32)
        posture[0] = 0
        posture[_UPPER_BODY] *= 2
        motion = Motion(motion.rel_rotmats @ to_matrix(posture), motion.pelvis)
        return motion.mirrored() if rng.random() < 0.5 else motion

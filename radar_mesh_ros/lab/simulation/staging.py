"""Putting people in a room, and recording them as a labelled scene."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Bools, Floats
from ...core.body.model import BodyModel
from ...core.body.rotations import to_rotvec
from ...core.body.skeleton import BETAS, JOINTS, pose_body
from ...core.grid import Grid
from ...io.recordings.scenes import Labels, Scene
from .echoes import Actor, Room
from .imaging import ImagingRadar
from .motion import Motion, mannequin, sole_depth
from .settings import Settings
from .sparse import SparseRadar

_TRIES = 40


def in_plain_view(pelvis: Floats) -> Bools:
    """Whether each (..., 3) position [m, floor frame] is well inside the grid and the beam."""
    x, y = pelvis[..., 0], np.abs(pelvis[..., 1])
    return (x > 1.2) & (x < 5.6) & (y < 2.6) & (y < 1.1 * x)


def place(motion: Motion, others: Sequence[Motion], rng: np.random.Generator, anywhere: bool) -> Motion:
    """Move a motion to where it is most in view and clear of `others`.

    With `anywhere`, it may instead walk in or out, or be at the edge or right by the sensor.
    """
    best, best_score = motion, -np.inf
    for _ in range(_TRIES):
        xy = rng.uniform([0.6, -3], [6, 3]) if anywhere else rng.uniform([1.2, -2.6], [5.2, 2.6])
        if others and rng.random() < 0.4:
            angle = rng.uniform(0, 2 * np.pi)
            xy = others[0].pelvis[len(motion) // 2, :2] + rng.uniform(0.7, 1.3) * np.array(
                [np.cos(angle), np.sin(angle)]
            )
        moved = motion.placed(len(motion) // 2, xy, rng.uniform(-np.pi, np.pi))
        gaps = [np.linalg.norm((moved.pelvis - other.pelvis)[:, :2], axis=1).min() for other in others]
        score = (1 if anywhere else in_plain_view(moved.pelvis).mean()) - (min(gaps, default=1) < 0.55)
        if score > best_score:
            best, best_score = moved, score
        if score == 1:
            break
    return best


@dataclass(frozen=True)
class Stage:
    """What is the same for every scene of a dataset."""

    radar: str
    """`tensor` for an imaging radar, `points` for a TI-like one."""
    body: BodyModel
    device: str = "cpu"

    @property
    def tags(self) -> dict[str, str]:
        """What every scene says about where it came from."""
        return {"origin": "simulated", "dataset": f"simulated {self.radar}", "body": self.body.kind.name}

    def cast(self, motion: Motion, rng: np.random.Generator) -> Actor:
        """A random adult to perform a motion, with the path scaled to their legs."""
        male = bool(rng.integers(2))
        template = self.body.template(male)
        betas = rng.normal(0, 1, BETAS).clip(-2.3, 2.3).astype(np.float32)
        scale = sole_depth(template.rest_joints(betas))[0] / sole_depth(mannequin().rest)[0]
        middle = motion.pelvis[len(motion) // 2] * np.array([1, 1, 0], np.float32)
        return Actor(
            template, betas, male, Motion(motion.rel_rotmats, middle + (motion.pelvis - middle) * scale)
        )

    def record(
        self,
        actors: Sequence[Actor],
        stamps: Floats,
        settings: Settings,
        clutter: int,
        rng: np.random.Generator,
        tags: dict[str, str],
    ) -> Scene:
        """Run the radar over actors who have one pose for each of the (frame,) `stamps` [s]."""
        room = Room(settings, stamps, rng, self.device)
        radar = ImagingRadar(room, Grid()) if self.radar == "tensor" else SparseRadar(room)
        frames = radar.render(room.echoes(actors, clutter))
        mount = settings.mount
        joints, rotvecs = np.zeros((2, len(actors), len(stamps), JOINTS, 3), np.float32)
        for index, actor in enumerate(actors):
            rel_rotmats = actor.motion.rel_rotmats.copy()
            rel_rotmats[:, 0] = mount.rotation.T @ rel_rotmats[:, 0]
            rest = np.broadcast_to(actor.template.rest_joints(actor.betas), rel_rotmats.shape[:-1])
            joints[index] = pose_body(rel_rotmats, rest)[1] + mount.to_sensor(actor.motion.pelvis)[:, None]
            rotvecs[index] = to_rotvec(rel_rotmats)
        labels = Labels(
            joints,
            rotvecs=rotvecs,
            betas=np.array([actor.betas for actor in actors], np.float32).reshape(-1, BETAS),
            gender=np.array([actor.male for actor in actors], np.float32),
        )
        return Scene.of(stamps, frames, mount, labels, self.tags | tags)

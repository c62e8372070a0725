"""Putting people in a room, and recording them as a labelled scene."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Bools, Floats
from ...core.body.model import BodyModel
from ...core.grid import Grid
from ...io.recordings.scenes import Scene
from .actors import Actor, cast, labels_of
from .echoes import Room
from .imaging import ImagingRadar
from .machines import Machine
from .motion import Motion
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
        return cast(self.body, motion, rng)

    def record(
        self,
        actors: Sequence[Actor],
        stamps: Floats,
        settings: Settings,
        clutter: int,
        rng: np.random.Generator,
        tags: dict[str, str],
        machines: Sequence[Machine] = (),
        placements: Floats | None = None,
    ) -> Scene:
        """Run the radar over actors and machines that have one pose for each of the (frame,) `stamps` [s]."""
        room = Room(settings, stamps, rng, self.device, placements)
        radar = ImagingRadar(room, Grid()) if self.radar == "tensor" else SparseRadar(room)
        frames = radar.render(room.echoes(actors, clutter, machines))
        mount = settings.mount
        labels = labels_of(actors, mount, len(stamps), placements)
        return replace(Scene.of(stamps, frames, mount, labels, self.tags | tags), placements=placements)

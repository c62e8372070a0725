"""Stage 2's training data: what the trained stage 1 makes of each scene, beside the truth."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ....core.arrays import Floats, Ints
from ....core.body.person import State
from ....core.body.skeleton import MIRRORED, mirror_pose
from ....io.recordings.scenes import Scene
from ....perception.design import Design
from ....perception.detection import Describer
from ....perception.extractor import Extractor
from ....perception.methods import method_of
from ....perception.reflection import ELAPSED
from ....perception.roi import CONTEXT_FLIP, POINT_FLIP, VOLUME_SHAPE
from ...scoring.truth import FLIP, Truth
from ...training.extraction import reflections_in
from ...training.task import Loaded, Sparse
from .volumes import Volumes

_MATCH_RADIUS = 0.6
"""A track further than this from its person's pelvis, along the floor, is not learnt from [m]."""
_LOYALTY = 0.2
"""A track's label passes to another person only once they are this much nearer [m]."""


@dataclass(frozen=True)
class Tracks:
    """Tracks end to end. Each starts at a frame whose `elapsed` is 0, and is labelled with one person."""

    columns: dict[str, Floats]
    """(frame, ...) stage 2's inputs other than `volume`, and the labels, in the floor frame."""
    volumes: Volumes | None = None
    """One for each frame, where stage 2 reads them."""

    def __len__(self) -> int:
        return len(self.columns["context"])

    @classmethod
    def joined(cls, parts: Sequence["Tracks"]) -> "Tracks":
        """One after another."""
        columns = {name: np.concatenate([part.columns[name] for part in parts]) for name in parts[0].columns}
        volumes = [part.volumes for part in parts if part.volumes]
        return cls(columns, Volumes.joined(volumes) if volumes else None)

    def mirrored(self) -> "Tracks":
        """Left and right swapped."""
        old = self.columns
        new = old | {
            "context": old["context"] * CONTEXT_FLIP,
            "joints": old["joints"][:, MIRRORED] * FLIP,
            "joint_weights": old["joint_weights"][:, MIRRORED],
            "rel_rotmats": mirror_pose(old["rel_rotmats"]),
            "velocity": old["velocity"] * FLIP,
        }
        if "points" in old:
            new["points"] = old["points"] * POINT_FLIP
        return Tracks(new, self.volumes.mirrored() if self.volumes else None)

    def batch(self, frames: Ints) -> Loaded:
        """Every column, and the volumes, at frame indices of any shape."""
        batch: Loaded = {name: torch.from_numpy(column[frames]) for name, column in self.columns.items()}
        if self.volumes:
            volumes = [self.volumes[frame] for frame in frames.ravel().tolist()]
            batch["volume"] = Sparse.of(volumes, frames.shape, VOLUME_SHAPE)
        return batch


def extract_tracks(scene: Scene, extractor: Extractor, design: Design) -> dict[str, Any]:
    """Run stage 1 over a scene, and give the arrays to store of the tracks that mostly follow a person.

    Where a track passes from one person to another, a new one starts. If there are none, nor are arrays.
    """
    truth = Truth.of(scene)
    if not len(truth.joints):
        return {}
    velocities = scene.pelvis_velocities() @ scene.mount.rotation.T
    describers: dict[int, Describer] = defaultdict(lambda: method_of(design).describer(design))
    followed: dict[int, int] = {}
    tracks = defaultdict(list)
    for index, reflections in enumerate(reflections_in(scene, extractor, range(len(scene)))):
        for reflection in (each for each in reflections if each.state == State.SEEN):
            offsets = truth.joints[:, index, 0] - scene.mount.to_floor(reflection.anchor)
            gaps = np.linalg.norm(offsets[:, :2], axis=1)
            inputs = describers[reflection.id](reflection, scene.pose(index))
            person = followed.setdefault(reflection.id, int(gaps.argmin()))
            if gaps[person] > gaps.min() + _LOYALTY:
                person = followed[reflection.id] = int(gaps.argmin())
                inputs["context"][ELAPSED:] = 0
            labels = {
                "joints": truth.joints[person, index],
                "joint_weights": scene.labels.joint_weights,
                "rel_rotmats": truth.rel_rotmats[person, index],
                "betas": truth.betas[person, index],
                "gender": truth.gender[person],
                "velocity": velocities[person, index],
                "posed": np.float32(truth.posed),
                "matched": np.float32(gaps[person] < _MATCH_RADIUS),
            }
            tracks[reflection.id].append(inputs | labels)
    rows = [
        row for rows in tracks.values() if np.mean([row["matched"] for row in rows]) > 0.5 for row in rows
    ]
    if not rows:
        return {}
    arrays = {name: np.array([row[name] for row in rows], np.float32) for name in rows[0] if name != "volume"}
    return arrays | (Volumes.of([row["volume"] for row in rows]).arrays() if "volume" in rows[0] else {})


def load_tracks(path: Path, rng: np.random.Generator) -> Tracks:
    """Read a file of what `extract_tracks` gives, mirrored half of the time."""
    with np.load(path) as file:
        columns = dict(file)
    volumes = None
    if "ends" in columns:
        volumes = Volumes.stored({name: columns.pop(name) for name in ("places", "values", "ends")})
    tracks = Tracks(columns, volumes)
    return tracks.mirrored() if rng.random() < 0.5 else tracks

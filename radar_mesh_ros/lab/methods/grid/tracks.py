"""Stage 2's training data: what the trained stage 1 makes of each scene, beside the truth."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ....core.arrays import Floats, Ints
from ....core.body.person import State
from ....core.body.skeleton import MIRRORED, mirror_pose
from ....core.files import replacing
from ....io.recordings.scenes import Scene
from ....perception.design import Design
from ....perception.detection import Describer
from ....perception.extractor import Extractor
from ....perception.methods import method_of
from ....perception.roi import CONTEXT_FLIP, POINT_FLIP, VOLUME_SHAPE
from ...scoring.truth import FLIP, Truth
from ...training.extraction import reflections_in
from ...training.task import Loaded, Sparse

_MATCH_RADIUS = 0.6


@dataclass(frozen=True)
class Tracks:
    """Tracks end to end. Each starts at a frame whose `elapsed` is 0."""

    columns: dict[str, Floats]
    """(frame, ...) stage 2's inputs other than `volume`, and the labels, in the floor frame."""
    volumes: list[tuple[Ints, Floats]]
    """For each frame, the flat places and values of its volume's non-zero voxels; empty if unused."""

    def __len__(self) -> int:
        return len(self.columns["context"])

    @classmethod
    def of(cls, columns: dict[str, Floats], places: Ints, values: Floats, ends: Ints) -> "Tracks":
        """From every frame's voxels in turn, and (frame,) where each frame's end."""
        spans = pairwise([0, *ends.tolist()])
        return cls(columns, [(places[start:end], values[start:end]) for start, end in spans])

    @classmethod
    def joined(cls, parts: Sequence["Tracks"]) -> "Tracks":
        """One after another."""
        columns = {name: np.concatenate([part.columns[name] for part in parts]) for name in parts[0].columns}
        return cls(columns, [volume for part in parts for volume in part.volumes])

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
        # y is the last axis, and its size a power of two.
        return Tracks(new, [(places ^ (VOLUME_SHAPE[2] - 1), values) for places, values in self.volumes])

    def batch(self, frames: Ints) -> Loaded:
        """Every column, and the volumes, at frame indices of any shape."""
        batch: Loaded = {name: torch.from_numpy(column[frames]) for name, column in self.columns.items()}
        if self.volumes:
            batch["volume"] = Sparse.of(
                [self.volumes[frame] for frame in frames.flat], frames.shape, VOLUME_SHAPE
            )
        return batch


def extract_tracks(scene: Scene, extractor: Extractor, design: Design) -> list[dict[str, Floats]]:
    """Run stage 1 over a scene. Each row is one frame of a track that mostly follows a real person."""
    truth = Truth.of(scene)
    if not len(truth.joints):
        return []
    velocities = scene.pelvis_velocities() @ scene.mount.rotation.T
    describers: dict[int, Describer] = defaultdict(lambda: method_of(design).describer(design))
    tracks = defaultdict(list)
    for index, reflections in enumerate(reflections_in(scene, extractor, range(len(scene)))):
        for reflection in reflections:
            if reflection.state == State.SEEN:
                gaps = np.linalg.norm(
                    (truth.joints[:, index, 0] - scene.mount.to_floor(reflection.anchor))[:, :2], axis=1
                )
                person = gaps.argmin()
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
                tracks[reflection.id].append(
                    describers[reflection.id](reflection, scene.pose(index)) | labels
                )
    return [
        row for rows in tracks.values() if np.mean([row["matched"] for row in rows]) > 0.5 for row in rows
    ]


def save_tracks(rows: Sequence[dict[str, Floats]], path: Path) -> None:
    """Write what `extract_tracks` gives. Without rows, the file is empty."""
    with replacing(path) as partial, partial.open("wb") as file:
        if rows:
            arrays: dict[str, Any] = {
                name: np.array([row[name] for row in rows], np.float32)
                for name in rows[0]
                if name != "volume"
            }
            if "volume" in rows[0]:
                places = [np.flatnonzero(row["volume"] > 0) for row in rows]
                values = np.concatenate(
                    [row["volume"].take(at) for row, at in zip(rows, places, strict=True)]
                )
                sparse = {
                    "places": np.concatenate(places).astype(np.uint16),
                    "values": values.astype(np.float16),
                }
                arrays |= sparse | {"ends": np.cumsum([len(at) for at in places])}
            np.savez(file, **arrays)


def load_tracks(path: Path, rng: np.random.Generator) -> Tracks:
    """Read a file of `save_tracks`, mirrored half of the time."""
    with np.load(path) as file:
        columns = dict(file)
    tracks = Tracks(columns, [])
    if "ends" in columns:
        places, values, ends = (columns.pop(name) for name in ("places", "values", "ends"))
        tracks = Tracks.of(columns, places, torch.from_numpy(values).float().numpy(), ends)
    return tracks.mirrored() if rng.random() < 0.5 else tracks

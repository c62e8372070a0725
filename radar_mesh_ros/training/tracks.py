"""Stage 2's training data: what the trained stage 1 makes of each scene, beside the truth."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..arrays import Floats, Ints
from ..body.person import State
from ..body.skeleton import MIRRORED, mirror_pose
from ..files import replacing
from ..perception.design import Design
from ..perception.extractor import Extractor
from ..perception.roi import CONTEXT, VOLUME_SHAPE, Describer
from ..sources.scenes import Scene
from .task import Batch
from .truth import FLIP, Truth

_MATCH_RADIUS = 0.6
_CONTEXT_FLIP = np.array([-1 if name.endswith("_y") else 1 for name in CONTEXT], np.float32)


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
    def joined(cls, parts: Sequence["Tracks"]) -> "Tracks":
        """One after another."""
        columns = {name: np.concatenate([part.columns[name] for part in parts]) for name in parts[0].columns}
        return cls(columns, [volume for part in parts for volume in part.volumes])

    def mirrored(self) -> "Tracks":
        """Left and right swapped."""
        old = self.columns
        new = old | {
            "context": old["context"] * _CONTEXT_FLIP,
            "joints": old["joints"][:, MIRRORED] * FLIP,
            "joint_weights": old["joint_weights"][:, MIRRORED],
            "rel_rotmats": mirror_pose(old["rel_rotmats"]),
            "velocity": old["velocity"] * FLIP,
        }
        if "points" in old:
            new["points"] = old["points"].copy()
            new["points"][..., 1] *= -1
        # y is the last axis, and its size a power of two.
        return Tracks(new, [(places ^ (VOLUME_SHAPE[2] - 1), values) for places, values in self.volumes])

    def batch(self, frames: Ints) -> Batch:
        """Every column, and the dense volumes, at frame indices of any shape."""
        batch = {name: torch.from_numpy(column[frames]) for name, column in self.columns.items()}
        if self.volumes:
            dense = np.zeros((frames.size, np.prod(VOLUME_SHAPE)), np.float32)
            for row, frame in zip(dense, frames.flat, strict=True):
                places, values = self.volumes[frame]
                row[places.astype(np.intp)] = values
            batch["volume"] = torch.from_numpy(dense).view(*frames.shape, *VOLUME_SHAPE)
        return batch


def extract_tracks(scene: Scene, extractor: Extractor, design: Design) -> list[dict[str, Floats]]:
    """Run stage 1 over a scene. Each row is one frame of a track that mostly follows a real person."""
    truth = Truth.of(scene)
    if not len(truth.joints):
        return []
    velocities = np.gradient(truth.joints[:, :, 0], scene.stamps, axis=1)
    describers: dict[int, Describer] = defaultdict(lambda: Describer(design))
    tracks = defaultdict(list)
    extractor.reset(scene.mount)
    for index, frame in enumerate(scene.frames()):
        for reflection in extractor.step(frame.points, frame.stamp):
            if reflection.state == State.SEEN:
                gaps = np.linalg.norm(
                    (truth.joints[:, index, 0] - scene.mount.to_floor(reflection.anchor))[:, :2], axis=1
                )
                person = gaps.argmin()
                labels = {
                    "joints": truth.joints[person, index],
                    "joint_weights": scene.labels.joint_weights,
                    "rel_rotmats": truth.rel_rotmats[person, index],
                    "betas": truth.betas[person],
                    "gender": truth.gender[person],
                    "velocity": velocities[person, index],
                    "posed": np.float32(truth.posed),
                    "matched": np.float32(gaps[person] < _MATCH_RADIUS),
                }
                tracks[reflection.id].append(describers[reflection.id](reflection, scene.mount) | labels)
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
    volumes = []
    if "ends" in columns:
        ends = columns.pop("ends").tolist()
        places, values = columns.pop("places"), torch.from_numpy(columns.pop("values")).float().numpy()
        volumes = [
            (places[start:end], values[start:end]) for start, end in zip([0, *ends], ends, strict=False)
        ]
    tracks = Tracks(columns, volumes)
    return tracks.mirrored() if rng.random() < 0.5 else tracks

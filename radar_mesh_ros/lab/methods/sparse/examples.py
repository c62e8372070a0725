"""A scene as arrays to learn from, made by the code that a robot runs.

Stage 2 is not shown stage 1's tracks, but the true ones with errors like a localiser's. So both stages can
learn from one pass over the scenes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ....core.arrays import Bools, Floats, Ints
from ....core.body.rotations import yaw
from ....io.recordings.scenes import Scene
from ....perception.detection import Sweep
from ....perception.sparse.cells import CellMemory
from ....perception.sparse.crops import crops
from ....perception.sparse.describer import track_context
from ....perception.sparse.points import PointMemory
from ...scoring.truth import Truth
from ...simulation.firmware.geometry import Trajectory
from ...simulation.motion import drift
from .cues import WALKING_SPEED, gait, headings, travel

Arrays = dict[str, np.ndarray]
"""By name. `<name>_counts` has the number of rows of `<name>` in each frame."""

MOST_PEOPLE = 4
NOWHERE = 99.0
"""The coordinates of a pelvis that is only padding [m]."""
UNKNOWN = -1.0
"""A label that is not known."""
_UNSEEN_SECONDS = 1.2
"""Someone with under two points in this time is not to be detected: holding them is the tracker's job."""
_SAMPLES_PER_SECOND = 2.5
_EARLY_SECONDS = 0.7
"""So soon after the start, frames are sampled three times as often."""
_SHORTEST_TRACK = 4
_MOST_CROPPED = 100
"""Of a fuller crop, a random part is kept."""


@dataclass(frozen=True)
class _Reading:
    """A scene's usable points, as stage 1 reads them."""

    table: Floats
    """(point, column) every frame's `WorldPoints.table` in turn."""
    frames: Ints
    """(point,)."""
    owners: Floats
    """(point,)."""
    samples: dict[int, dict[str, Floats]]
    """The localiser's inputs at some frames."""


def _read(scene: Scene, trajectory: Trajectory, cells_too: bool, rng: np.random.Generator) -> _Reading:
    assert scene.labels.owners is not None
    periods = np.diff(scene.stamps, prepend=2 * scene.stamps[0] - scene.stamps[1])
    odds = periods * _SAMPLES_PER_SECOND * np.where(scene.stamps - scene.stamps[0] < _EARLY_SECONDS, 3, 1)
    sampled = rng.random(len(scene)) < odds
    # Odometry is late and noisy.
    velocities = (trajectory.velocity * (1 + rng.normal(0, 0.05, (len(scene), 1)))).astype(np.float32)
    points, cells, pose = PointMemory(), CellMemory(), scene.pose(0)
    tables, sources, samples = [], [], {}
    for index, elapsed in enumerate(periods.tolist()):
        pose = pose if scene.placements is None else scene.pose(index)
        sweep = Sweep(scene.frame_points(index), pose, elapsed, velocities[index])
        read = points.read(sweep)
        tables.append(read.table)
        sources.append(read.source + scene.offsets[index])
        if cells_too:
            cells.add(read.table, sweep)
            if sampled[index] and len((inputs := cells.inputs(sweep))["cells"]):
                samples[index] = inputs
    frames = np.repeat(np.arange(len(scene)), list(map(len, tables)))
    return _Reading(np.concatenate(tables), frames, scene.labels.owners[np.concatenate(sources)], samples)


def _detectable(reading: _Reading, people: int, stamps: Floats) -> Bools:
    """(person, frame) who has had points lately."""
    since = stamps.searchsorted(stamps - _UNSEEN_SECONDS)
    totals = np.zeros((people, len(stamps) + 1), int)
    for person, total in enumerate(totals):
        total[1:] = np.bincount(reading.frames[reading.owners == person], minlength=len(stamps)).cumsum()
    return totals[:, 1:] - totals[:, since] >= 2


def _localiser_examples(reading: _Reading, pelvises: Floats, detectable: Bools) -> Arrays:
    """`pelvises` are (person, frame, 3) as the localiser votes for them."""
    frames, inputs = list(reading.samples), list(reading.samples.values())
    targets = np.full((len(frames), MOST_PEOPLE, 3), NOWHERE, np.float32)
    shown = np.where(detectable[..., None], pelvises, NOWHERE)[:MOST_PEOPLE, frames]
    targets[:, : len(shown)] = shown.swapaxes(0, 1)
    return {
        "cells": np.concatenate([each["cells"] for each in inputs]).astype(np.float16),
        "places": np.concatenate([each["places"] for each in inputs]),
        "cells_counts": np.array([len(each["cells"]) for each in inputs]),
        "situation": np.array([each["situation"] for each in inputs]),
        "pelvises": targets,
    }


def _anchors(pelvis: Floats, stamps: Floats, rng: np.random.Generator) -> Floats:
    """(frame, 2) where a localiser might put a (frame, 3) world pelvis: biased, late and wandering."""
    size = np.exp(rng.normal(0, 0.4))
    error = rng.normal(0, 0.08, 2) + rng.uniform(0.02, 0.12) * drift(stamps, 2, rng.uniform(0.3, 2), rng)
    error += rng.normal(0, rng.uniform(0, 0.04), error.shape)
    return (pelvis[:, :2] + size * error - rng.uniform(-0.05, 0.2) * travel(pelvis, stamps)).astype(
        np.float32
    )


def _cues(joints: Floats, scene: Scene) -> Arrays:
    """Heading and gait of (frame, 22, 3) world joints. A bare path shows only a walker's heading."""
    stamps, unknown = scene.stamps, np.full(len(scene), UNKNOWN)
    if scene.tags["kind"] != "path":
        heading = headings(joints)
        walking, phase, rate = gait(joints, heading, stamps)
        return {
            "heading": heading,
            "heading_known": -unknown,
            "walking": walking,
            "phase": phase,
            "stride_rate": rate,
        }
    x, y = travel(joints[:, 0], stamps).T
    walks = (np.hypot(x, y) > 1.2 * WALKING_SPEED) & (scene.tags.get("walking") != "no")
    walking = np.where(walks, 1, UNKNOWN)
    return {
        "heading": np.arctan2(y, x),
        "heading_known": walks,
        "walking": walking,
        "phase": 0 * x,
        "stride_rate": unknown,
    }


def _track_examples(
    scene: Scene,
    truth: Truth,
    joints: Floats,
    trajectory: Trajectory,
    reading: _Reading,
    detectable: Bools,
    rng: np.random.Generator,
) -> Iterator[Arrays]:
    """Each person's frames, along the line of sight. `joints` are (person, frame, 22, 3) in the world."""
    stamps, skeletal = scene.stamps, scene.tags["kind"] != "path"
    anchors = np.array([_anchors(each[:, 0], stamps, rng) for each in joints])
    rivals = np.where(detectable[..., None], anchors, NOWHERE)
    cropped = crops(reading.table, rivals[:, reading.frames], trajectory.antenna[reading.frames, :2])
    yaws = 0 * stamps if scene.placements is None else scene.placements[:, 2]
    for person, (inside, points) in enumerate(cropped):
        frames = detectable[person].nonzero()[0]
        if len(frames) < _SHORTEST_TRACK:
            continue
        at = reading.frames[inside]
        kept = detectable[person, at] & (
            rng.random(len(at)) * np.bincount(at, minlength=1)[at] < _MOST_CROPPED
        )
        context = track_context(anchors[person, frames], trajectory.antenna[frames], stamps[frames])
        bearings = np.arctan2(context[:, 1], context[:, 0])
        into_sight = yaw(bearings)
        rel_rotmats = truth.rel_rotmats[person, frames]
        rel_rotmats[:, 0] = yaw(yaws[frames] - bearings) @ rel_rotmats[:, 0]
        origins = np.pad(anchors[person, frames], [(0, 0), (0, 1)])
        velocity = np.gradient(joints[person, :, 0], stamps, axis=0)[frames]
        cues = {
            name: values[frames].astype(np.float32) for name, values in _cues(joints[person], scene).items()
        }
        cues["heading"] -= bearings
        labels = {
            "points": points[kept],
            "own": reading.owners[inside[kept]] == person if skeletal else np.full(kept.sum(), UNKNOWN),
            "joints": (joints[person, frames] - origins[:, None]) @ into_sight,
            "joint_weights": np.tile(scene.labels.joint_weights, (len(frames), 1)),
            "rel_rotmats": rel_rotmats,
            "betas": truth.betas[person, frames],
            "velocity": (velocity[:, None] @ into_sight)[:, 0],
        }
        flags = {
            "gender": truth.gender[person],
            "posed": truth.posed,
            "matched": skeletal,
            "simulated": scene.tags["origin"] == "simulated",
        }
        labels |= cues | {name: np.full(len(frames), flag) for name, flag in flags.items()}
        counts = np.bincount(at[kept], minlength=len(scene))[frames]
        yield {name: values.astype(np.float16) for name, values in labels.items()} | {
            "context": context,
            "points_counts": counts,
        }


def joined(parts: Sequence[Arrays]) -> Arrays:
    """One after another."""
    parts = [part for part in parts if part]
    return {name: np.concatenate([part[name] for part in parts]) for name in (parts[0] if parts else ())}


def examples_of(scene: Scene, cells_too: bool, rng: np.random.Generator) -> tuple[Arrays, Arrays]:
    """The localiser's examples, if `cells_too`, and the tracks. The scene must have `owners`."""
    if len(scene) < _SHORTEST_TRACK:
        return {}, {}
    trajectory, truth = Trajectory.of(scene.stamps, scene.mount, scene.placements), Truth.of(scene)
    reading = _read(scene, trajectory, cells_too, rng)
    joints = scene.labels.joints @ trajectory.rotation.swapaxes(1, 2) + trajectory.antenna[:, None]
    detectable = _detectable(reading, len(joints), scene.stamps)
    pelvises = joints[:, :, 0] - trajectory.antenna * (1, 1, 0)
    cells = _localiser_examples(reading, pelvises, detectable) if reading.samples else {}
    tracks = (
        _track_examples(scene, truth, joints, trajectory, reading, detectable, rng) if len(joints) else ()
    )
    return cells, joined(list(tracks))

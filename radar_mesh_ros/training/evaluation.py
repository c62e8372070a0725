"""Scoring an exported model through `Pipeline`, frame by frame, as a robot runs it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.stats import spearmanr

from ..arrays import Bools, Floats
from ..body.person import Person
from ..body.skeleton import JOINT, JOINTS, LIMB_JOINTS
from ..perception.pipeline import Pipeline
from ..sources.scenes import Scene

MATCH_RADIUS = 1.0
"""A reported pelvis further than this from a true one, along the floor, is not that person [m]."""
COVERAGE = 0.9
_WRISTS = [JOINT["left_wrist"], JOINT["right_wrist"]]


def _mean(values: Sequence[float] | Floats | Bools, scale: float = 1.0) -> float | None:
    known = np.asarray(values, float)
    known = known[np.isfinite(known)]
    return round(float(known.mean()) * scale, 4 if scale == 1 else 1) if known.size else None


@dataclass
class Tally:
    """What happened in some scenes. A person counts while their pelvis is over the model's grid."""

    errors: list[Floats] = field(default_factory=list)
    """(22,) for each detected person and frame [m]; NaN for joints without a comparable label."""
    radii: list[Floats] = field(default_factory=list)
    series: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    id_switches: int = 0
    seconds: float = 0.0

    def add(self, scene: Scene, reports: Iterable[list[Person]], margins: Floats) -> None:
        """Count a scene, given each frame's people and the (person, frame) distances inside the grid [m]."""
        truth, series = scene.labels.joints, self.series
        comparable = np.where(scene.labels.joint_weights == 1, 1, np.nan)
        velocities = np.gradient(truth[:, :, 0], scene.stamps, axis=1) if len(truth) else truth
        ids: dict[int, int] = {}
        entered: dict[int, float] = {}
        for frame, people in enumerate(reports):
            pairs = _match(
                scene.mount.to_floor(truth[:, frame, 0]),
                scene.mount.to_floor(np.array([p.joints[0] for p in people]).reshape(-1, 3)),
            )
            in_view = np.flatnonzero(margins[:, frame] >= 0).tolist()
            series["false"].append(len(people) > len(pairs))
            if in_view:
                series["all_found"].append(all(index in pairs for index in in_view))
                series["exact"].append(series["all_found"][-1] and not series["false"][-1])
            for index in in_view:
                series["detected"].append(index in pairs)
                entered.setdefault(index, scene.stamps[frame])
                if index in pairs:
                    person = people[pairs[index]]
                    if index not in ids:
                        series["start"].append(scene.stamps[frame] - entered[index])
                    self.id_switches += ids.setdefault(index, person.id) != person.id
                    ids[index] = person.id
                    self.errors.append(
                        np.linalg.norm(person.joints - truth[index, frame], axis=1) * comparable
                    )
                    self.radii.append(person.joint_radius)
                    series["speed"].append(float(np.linalg.norm(person.velocity - velocities[index, frame])))
        series["never"].append(len(entered.keys() - ids.keys()))
        self.seconds += float(scene.stamps[-1] - scene.stamps[0])

    def radius_ratios(self) -> Floats:
        """Each comparable joint's error over its `joint_radius`."""
        ratios = (np.array(self.errors) / np.array(self.radii)).ravel()
        return ratios[np.isfinite(ratios)]

    def figures(self) -> dict[str, Any]:
        """Errors in millimetres without any alignment, and shares from 0 to 1."""
        errors, radii, series = (
            np.reshape(self.errors, (-1, JOINTS)),
            np.reshape(self.radii, (-1, JOINTS)),
            self.series,
        )
        known = np.isfinite(errors)
        figures = {
            "frames": len(series["false"]),
            "joint_error_mm": _mean(errors, 1000) if known.all() else None,
            "limb_error_mm": _mean(errors[:, LIMB_JOINTS], 1000),
            "wrist_error_mm": _mean(errors[:, _WRISTS], 1000),
            "pelvis_error_mm": _mean(errors[:, 0], 1000),
            "velocity_error_m_s": _mean(series["speed"]),
            "detected": _mean(series["detected"]),
            "everyone_detected": _mean(series["all_found"]),
            "everyone_and_nobody_else": _mean(series["exact"]),
            "frames_with_a_false_person": _mean(series["false"]),
            "mean_start_s": _mean(series["start"]),
            "slowest_start_s": round(float(max(series["start"])), 2) if series["start"] else None,
            "people_never_detected": int(sum(series["never"])) if series["detected"] else None,
            "id_switches_per_minute": round(self.id_switches * 60 / self.seconds, 2) if self.errors else None,
            "radius_coverage": _mean(self.radius_ratios() <= 1),
            "radius_rank_correlation": round(float(spearmanr(errors[known], radii[known])[0]), 2)
            if known.any()
            else None,
        }
        return {name: value for name, value in figures.items() if value is not None}


def _match(truth: Floats, reported: Floats) -> dict[int, int]:
    """For true (person, 3) pelvises [m, floor frame], the index of the reported one that is theirs."""
    gaps = np.linalg.norm(truth[:, None, :2] - reported[:, :2], axis=2)
    pairs = zip(*linear_sum_assignment(np.minimum(gaps, MATCH_RADIUS)), strict=True)
    return {int(true): int(found) for true, found in pairs if gaps[true, found] < MATCH_RADIUS}


def evaluate(
    model: str | Path, scenes: Iterable[Scene], body_model: str = ""
) -> dict[tuple[str, str, str], Tally]:
    """A tally for each dataset, origin and kind of scene. Every scene starts with no memory."""
    tallies: dict[tuple[str, str, str], Tally] = defaultdict(Tally)
    for scene in scenes:
        pipeline = Pipeline(model, scene.mount.height, scene.mount.pitch, body_model=body_model)
        pelvises = scene.mount.to_floor(scene.labels.joints[:, :, 0])
        margins = np.reshape(
            [pipeline.model.manifest.design.grid.margin(xy) for xy in pelvises.reshape(-1, 3)],
            pelvises.shape[:2],
        )
        reports = (pipeline.step(frame.points, frame.stamp) for frame in scene.frames())
        tallies[scene.tags["dataset"], scene.tags["origin"], scene.tags["kind"]].add(scene, reports, margins)
    return tallies


def report(tallies: dict[tuple[str, str, str], Tally], split: str) -> list[dict[str, Any]]:
    """The figures of `evaluate`, each labelled with what it was measured on."""
    return [
        {"dataset": dataset, "origin": origin, "split": split, "scenes": kind, **tally.figures()}
        for (dataset, origin, kind), tally in tallies.items()
    ]

"""Counting how reported people compare with the true ones."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.stats import spearmanr

from ...core.arrays import Bools, Floats
from ...core.body.model import BodyModel
from ...core.body.person import Person
from ...core.body.skeleton import JOINT, JOINTS, LIMB_JOINTS
from ...core.errors import FrameError
from ...core.grid import Grid
from ...io.recordings.scenes import Scene
from ...io.source import numbered
from ...perception.monitors.radars import TENSOR, radar_of
from .conditions import conditions, headings, wrapped
from .metrics import METRICS, Bodies, benchmark_errors
from .truth import Truth

MATCH_RADIUS = 1.0
"""A reported pelvis further than this from a true one, along the floor, is not that person [m]."""
COVERAGE = 0.9
_WRISTS = [JOINT["left_wrist"], JOINT["right_wrist"]]
_OWN_POINTS, _OWN_RADIUS = 2, 0.5
"""Off the grid, someone counts while this many points lie within this distance of their pelvis [m]."""

Report = list[Person] | FrameError
"""The people of one frame, or why it was refused."""


def people_in(report: Report) -> list[Person]:
    """A report's people. A refused frame has none."""
    return [] if isinstance(report, FrameError) else report


def _in_view(scene: Scene, truth: Truth) -> Bools:
    """(person, frame) who counts: anyone over the grid, and anyone else who gives a sparse radar points."""
    grid, pelvises = Grid(), truth.joints[:, :, 0]
    margins = [[grid.margin(pelvis) for pelvis in path] for path in pelvises]
    in_view = np.array(margins).reshape(pelvises.shape[:2]) >= 0
    if not in_view.all() and radar_of(frame.points for frame in scene.frames()) is not TENSOR:
        for person, frame in np.argwhere(~in_view):
            gaps = (scene.mount.to_floor(scene.frame_points(frame)[:, :3]) - pelvises[person, frame])[:, :2]
            in_view[person, frame] = np.count_nonzero(np.hypot(*gaps.T) < _OWN_RADIUS) >= _OWN_POINTS
    return in_view


def _mean(values: Sequence[float] | Floats | Bools, digits: int = 4) -> float | None:
    known = np.asarray(values, float)
    known = known[np.isfinite(known)]
    return round(float(known.mean()), digits) if known.size else None


def _known(figures: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in figures.items() if value is not None}


def _match(truth: Floats, reported: Floats) -> dict[int, int]:
    """For true (person, 3) pelvises [m, floor frame], the index of the reported one that is theirs."""
    gaps = np.linalg.norm(truth[:, None, :2] - reported[:, :2], axis=2)
    pairs = zip(*linear_sum_assignment(np.minimum(gaps, MATCH_RADIUS)), strict=True)
    return {int(true): int(found) for true, found in pairs if gaps[true, found] < MATCH_RADIUS}


def _errors(columns: dict[str, Any]) -> dict[str, Any]:
    """The mean errors of some rows of a tally."""
    detected, errors = columns["detected"], 1000 * columns["errors"][columns["detected"]]
    figures = {
        "people_frames": len(detected),
        "missed_frames": int(np.count_nonzero(~detected)),
        "joint_error_mm": _mean(errors, 1) if np.isfinite(errors).all() else None,
        "limb_error_mm": _mean(errors[:, LIMB_JOINTS], 1),
        "wrist_error_mm": _mean(errors[:, _WRISTS], 1),
        "pelvis_error_mm": _mean(errors[:, 0], 1),
    }
    metrics = list(zip(METRICS, columns["metrics"].T, strict=True))
    figures |= {name: _mean(values[detected], 1) for name, values in metrics}
    return _known(figures | {name.replace("_", "_all_"): _mean(values, 1) for name, values in metrics})


@dataclass
class Tally:
    """What happened in some scenes. In a frame that was refused, everyone is missed."""

    body: BodyModel | None = None
    """With which the benchmark's errors are computed, for scenes that are labelled with it."""
    by: Sequence[str] = ()
    """The `conditions` that errors are also given by."""
    rows: dict[str, list[Any]] = field(default_factory=lambda: defaultdict(list))
    """Each scene's arrays, with a row for each true person in each frame."""
    series: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    id_switches: int = 0
    outside: int = 0
    seconds: float = 0.0
    refused: int = 0
    refusal: str = ""
    """Why the first refused frame was."""

    def merge(self, other: "Tally") -> None:
        """Count what another tally has counted."""
        for name, parts in other.rows.items():
            self.rows[name] += parts
        for name, values in other.series.items():
            self.series[name] += values
        self.id_switches += other.id_switches
        self.outside += other.outside
        self.seconds += other.seconds
        self.refused += other.refused
        self.refusal = self.refusal or other.refusal

    def add(self, scene: Scene, reports: Sequence[Report]) -> None:
        """Count a scene, given each frame's report."""
        truth, series = Truth.of(scene), self.series
        counted = _in_view(scene, truth)
        refusals = [str(report) for report in reports if isinstance(report, FrameError)]
        self.refused += len(refusals)
        self.refusal = self.refusal or next(iter(refusals), "")
        ids: dict[int, int] = {}
        entered: dict[int, float] = {}
        latest = next(filter(None, map(people_in, reports)), [])
        found: list[tuple[int, int, bool, Person | None]] = []
        for frame, people in enumerate(map(people_in, reports)):
            pelvises, latest = truth.joints[:, frame, 0], people or latest
            places = scene.mount.to_floor(np.array([person.joints[0] for person in latest]).reshape(-1, 3))
            pairs = _match(pelvises, places) if people else {}
            in_view = np.flatnonzero(counted[:, frame]).tolist()
            self.outside += len(pelvises) - len(in_view)
            series["false"].append(len(people) > len(pairs))
            if in_view:
                series["all_found"].append(all(index in pairs for index in in_view))
                series["exact"].append(series["all_found"][-1] and not series["false"][-1])
            for index in in_view:
                entered.setdefault(index, scene.stamps[frame])
                if index in pairs:
                    person = people[pairs[index]]
                    if index not in ids:
                        series["start"].append(scene.stamps[frame] - entered[index])
                    self.id_switches += ids.setdefault(index, person.id) != person.id
                    ids[index] = person.id
                    found.append((index, frame, True, person))
                else:
                    gaps = np.linalg.norm(places - pelvises[index], axis=1)
                    found.append((index, frame, False, latest[gaps.argmin()] if latest else None))
        series["never"].append(len(entered.keys() - ids.keys()))
        self.seconds += float(scene.stamps[-1] - scene.stamps[0])
        if found:
            self._add_rows(scene, truth, *zip(*found, strict=True))

    def _add_rows(self, scene: Scene, truth: Truth, *found: Any) -> None:
        """A missed person is scored against the nearest body last reported, or else the first to be."""
        (indices, frames, detected), people = map(np.array, found[:3]), found[3]
        errors, radii = np.full((2, len(people), JOINTS), np.nan, np.float32)
        speeds, turns = np.full((2, len(people)), np.nan)
        metrics = np.full((len(people), len(METRICS)), np.nan)
        if people[0]:
            joints, velocities, radii = (
                np.array([getattr(person, name) for person in people], np.float32)
                for name in ("joints", "velocity", "joint_radius")
            )
            gaps = np.linalg.norm(joints - scene.labels.joints[indices, frames], axis=2)
            errors = np.where(scene.labels.joint_weights == 1, gaps, errors)
            turns = wrapped(headings(scene.mount.to_floor(joints)) - headings(truth.joints[indices, frames]))
            speeds = np.linalg.norm(velocities - scene.pelvis_velocities()[indices, frames], axis=1)
        if self.body and scene.tags.get("body") == self.body.kind.name and (not people[0] or people[0].body):
            true = Bodies.true(truth, indices, frames)
            reported = Bodies.reported(people, scene.mount) if people[0] else Bodies.at_rest(len(people))
            metrics = benchmark_errors(true, reported, self.body)
        columns = {"detected": detected, "errors": errors, "radii": radii, "speeds": speeds, "turns": turns}
        groups = conditions(scene, truth.joints[indices, frames]) if self.by else {}
        columns |= {name: np.array(groups.get(name, [""] * len(people)), object) for name in self.by}
        for name, column in (columns | {"metrics": metrics}).items():
            self.rows[name].append(column)

    def _columns(self) -> dict[str, Any]:
        return {name: np.concatenate(parts) for name, parts in self.rows.items()}

    def radius_ratios(self) -> Floats:
        """Each detected, comparable joint's error over its `joint_radius`."""
        columns = self._columns()
        ratios = (columns["errors"] / columns["radii"])[columns["detected"]] if columns else np.zeros(0)
        return ratios[np.isfinite(ratios)]

    def figures(self) -> dict[str, Any]:
        """Errors in millimetres without any alignment, and shares from 0 to 1."""
        series, columns = self.series, self._columns()
        figures = {"frames": len(series["false"]), "frames_with_a_false_person": _mean(series["false"])}
        figures["refused_frames"] = self.refused or None
        if not columns:
            return _known(figures | {"outside_frames": self.outside or None})
        detected = columns["detected"]
        errors, radii = columns["errors"][detected], columns["radii"][detected]
        known = np.isfinite(errors + radii)
        varies = known.any() and min(np.ptp(errors[known]), np.ptp(radii[known])) > 0
        more = {
            "outside_frames": self.outside,
            "velocity_error_m_s": _mean(columns["speeds"][detected]),
            "heading_error_deg": _mean(np.degrees(np.abs(columns["turns"][detected])), 1),
            "detected": _mean(detected),
            "everyone_detected": _mean(series["all_found"]),
            "everyone_and_nobody_else": _mean(series["exact"]),
            "mean_start_s": _mean(series["start"]),
            "slowest_start_s": round(float(max(series["start"])), 2) if series["start"] else None,
            "people_never_detected": int(sum(series["never"])),
            "id_switches_per_minute": round(self.id_switches * 60 / max(self.seconds, 1), 2),
            "radius_coverage": _mean(self.radius_ratios() <= 1),
            "radius_rank_correlation": _mean(
                [spearmanr(errors[known], radii[known])[0]] if varies else [], 2
            ),
            "by": {name: groups for name in self.by if (groups := self._groups(columns, name))} or None,
        }
        return _known(figures | _errors(columns) | more)

    def _groups(self, columns: dict[str, Any], condition: str) -> dict[str, Any]:
        scored = {name: columns[name] for name in ("detected", "errors", "metrics")}
        groups = {}
        for group in sorted(set(columns[condition]) - {""}, key=numbered):
            chosen = columns[condition] == group
            groups[group] = _errors({name: column[chosen] for name, column in scored.items()})
        return groups

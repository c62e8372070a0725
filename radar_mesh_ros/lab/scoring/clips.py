"""Scoring recordings that have no meshes or whole skeletons, beside the classic tracker."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ...core.arrays import Floats
from ...core.body.skeleton import JOINT, JOINTS
from ...core.errors import FrameError
from ...core.pose import Mount
from ...io.recordings.clips import CLIP_LIMBS, Clip
from ...io.recordings.scenes import Labels, Scene
from ..datasets.hindsight import hindsight_paths
from ..parallel import parallel_map
from .classic import ClassicTracker, usual_room
from .evaluation import Reporter
from .tally import people_in

SETTLING_SECONDS = 1.5
"""The start of a clip, which is not scored."""
NEAR = 0.75
"""Someone reported within this of the path, along the floor, is its person [m]."""
_ROOM_MARGIN = 0.5
"""The classic tracker's room is widened to reach this far beyond the path [m]."""
_PATH_SMOOTHING_SECONDS = 0.3
_WALKING_SPEED = 0.5
"""[m/s]."""
_FACING = np.cos(np.pi / 4)
_LEFT = [JOINT["left_hip"], JOINT["left_shoulder"]]
_RIGHT = [JOINT["right_hip"], JOINT["right_shoulder"]]

Loader = Callable[[], tuple[str, Clip, Mount] | None]
"""Gives a clip's group, the clip and its mounting; or None, if it is to be left out."""


@dataclass
class ClipTally:
    """A value for each frame of some clips, by what it measures."""

    series: dict[str, list[Any]] = field(default_factory=lambda: defaultdict(list))
    refusal: str = ""
    """Why the first refused frame was."""

    def merge(self, other: "ClipTally") -> None:
        """Count what another tally has counted."""
        for name, values in other.series.items():
            self.series[name] += values
        self.refusal = self.refusal or other.refusal

    def figures(self) -> dict[str, Any]:
        """Shares of frames from 0 to 1, means, and errors in millimetres."""
        series = dict(self.series)
        swings, poses = series.pop("swing", None), series.pop("true_limbs", None)
        figures: dict[str, Any] = {"frames": len(series.get("people", ()))}
        for name, values in series.items():
            figures[name] = round(float(np.mean(values)), 1 if name.endswith("_mm") else 3)
        if swings:
            figures["ankle_swing_m"] = round(float(np.std(swings)), 3)
        if poses:
            misses = np.linalg.norm(poses - np.mean(poses, 0), axis=2)
            figures["mean_pose_error_mm"] = round(1000 * float(misses.mean()), 1)
        return figures


def _classic_places(clip: Clip, mount: Mount) -> list[Floats]:
    """Each frame's (person, 2) places by the classic tracker [m, floor frame]."""
    room = usual_room(mount)
    if clip.path is not None and clip.scored is not None and clip.scored.any():
        room[0, :2] = np.minimum(room[0, :2], clip.path[clip.scored].min(0) - _ROOM_MARGIN)
        room[1, :2] = np.maximum(room[1, :2], clip.path[clip.scored].max(0) + _ROOM_MARGIN)
    tracker = ClassicTracker(mount, room)
    return [tracker.step(points, stamp) for points, stamp in zip(clip.frames, clip.stamps, strict=True)]


def _count_path(tally: ClipTally, place: Floats, bodies: Floats, classic: Floats) -> Floats | None:
    """Count a frame whose one person is at a (2,) place, and return their (22, 3) joints if reported."""
    ours, theirs = (np.linalg.norm(each - place, axis=1) for each in (bodies[:, 0, :2], classic))
    for name, gaps in (("wrong", ours), ("classic_wrong", theirs)):
        tally.series[name].append(len(gaps) != 1 or gaps[0] > NEAR)
    found = bool((ours <= NEAR).any())
    tally.series["missed"].append(not found)
    return bodies[ours.argmin()] if found else None


def _count_gait(tally: ClipTally, joints: Floats, velocity: Floats) -> None:
    """Count (22, 3) joints against the (2,) velocity of the path [m/s], if that is a walker's."""
    if (speed := np.hypot(*velocity)) > _WALKING_SPEED:
        left = (joints[_LEFT] - joints[_RIGHT]).sum(0)
        forward, way = np.array([left[1], -left[0]]) / np.hypot(*left[:2]), velocity / speed
        tally.series["faces_the_way"].append(forward @ way > _FACING)
        tally.series["swing"].append((joints[JOINT["left_ankle"]] - joints[JOINT["right_ankle"]])[:2] @ way)


def _count_limbs(tally: ClipTally, limbs: Floats, joints: Floats, radii: Floats) -> None:
    """Count (22, 3) joints with (22,) radii [m] against (10, 3) true limbs, each less its own mean."""
    true, reported = (each - each.mean(0) for each in (limbs, joints[CLIP_LIMBS]))
    errors = np.linalg.norm(reported - true, axis=1)
    tally.series["centred_limb_error_mm"].append(1000 * errors.mean())
    tally.series["centred_radius_coverage"].append((errors < radii[CLIP_LIMBS]).mean())
    tally.series["true_limbs"].append(true)


def score_clip(reporter: Reporter, clip: Clip, mount: Mount, people: int | None = None) -> ClipTally:
    """Count one clip by its `path` and `limbs`. Without a path, `people` says how many are there."""
    nobody = Labels(np.zeros((0, len(clip.stamps), JOINTS, 3), np.float32))
    reports = reporter(Scene.of(clip.stamps, clip.frames, mount, nobody, {}))
    classic, stamps = _classic_places(clip, mount), clip.stamps
    counted = (stamps >= stamps[0] + SETTLING_SECONDS) & (True if clip.scored is None else clip.scored)
    velocities = None
    if clip.path is not None and clip.about.get("walking") and counted.any():
        period = (stamps[-1] - stamps[0]) / (len(stamps) - 1)
        steady = gaussian_filter1d(clip.path, _PATH_SMOOTHING_SECONDS / period, axis=0)
        velocities = np.gradient(steady, period, axis=0)
    tally = ClipTally(refusal=next((str(each) for each in reports if isinstance(each, FrameError)), ""))
    for index in np.flatnonzero(counted).tolist():
        refused = isinstance(reports[index], FrameError)
        reported = people_in(reports[index])
        bodies = mount.to_floor(np.reshape([person.joints for person in reported], (-1, JOINTS, 3)))
        if clip.path is not None:
            found = _count_path(tally, clip.path[index], bodies, classic[index])
            if found is not None and velocities is not None:
                _count_gait(tally, found, velocities[index])
        elif clip.limbs is not None:
            tally.series["missed"].append(not len(bodies))
        elif people is not None:
            tally.series["wrong"].append(refused or len(bodies) != people)
            tally.series["classic_wrong"].append(len(classic[index]) != people)
        if clip.limbs is not None and reported:
            _count_limbs(tally, clip.limbs[index], bodies[0], reported[0].joint_radius)
        for name, value in (
            ("refused", refused),
            ("people", len(bodies)),
            ("classic_people", len(classic[index])),
        ):
            tally.series[name].append(value)
    return tally


def with_hindsight(clip: Clip, mount: Mount) -> Clip:
    """A clip of one person walking about, with a path that is computed from all its moving points."""
    (path,) = hindsight_paths(clip.stamps, clip.frames, mount)
    scored = np.isfinite(path).all(1)
    if scored.any():  # The gaps are bridged only so that the path can be smoothed.
        path = np.column_stack([np.interp(clip.stamps, clip.stamps[scored], axis) for axis in path[scored].T])
    return replace(clip, path=path, scored=scored, about={"walking": True} | clip.about)


def evaluate_clips(
    reporter: Reporter,
    loaders: Sequence[Loader],
    people: int | None = None,
    processes: int | None = None,
) -> dict[str, ClipTally]:
    """Count clips by group, on every core.

    Args:
        reporter: What is scored.
        loaders: One for each clip.
        people: How many are in the clips that have no labels. With 1, they are given a computed path.
        processes: How many score at once; by default, one for each core.
    """

    def count(load: Loader) -> tuple[str, ClipTally] | None:
        if (loaded := load()) is None:
            return None
        group, clip, mount = loaded
        if len(clip.stamps) < 2:
            return group, ClipTally()
        if people == 1 and clip.path is None and clip.limbs is None:
            clip = with_hindsight(clip, mount)
        return group, score_clip(reporter, clip, mount, people)

    tallies: dict[str, ClipTally] = defaultdict(ClipTally)
    for group, tally in filter(None, parallel_map(count, loaders, "score", "clip", processes)):
        tallies[group].merge(tally)
    return dict(sorted(tallies.items()))

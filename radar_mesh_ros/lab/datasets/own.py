"""A user's recordings, with their joints from another sensor, as a dataset."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ...core.errors import RecordingError
from ...core.pose import Mount
from ...io.recordings.joint_files import read_skeletons
from ...io.recordings.opening import whole_frames
from ...io.recordings.scenes import Labels, Scene
from ...io.source import Source
from ...perception.cloud import thinned
from ...perception.design import Design, Radar
from ...perception.extractor import MAX_GAP
from ...perception.pipeline import Pipeline
from ...perception.suitability import radar_of
from .alignment import find_offset, turned
from .copies import moved_copies

_SPLITS = {"train": 0.7, "validate": 0.85, "test": 1.0}
"""Where each ends, as a share of a recording's labelled frames. Neighbouring frames are too alike to mix."""
_FEWEST_FRAMES = 40
_TRAINING_FRAMES, _SCORED_FRAMES = 128, 1024


@dataclass(frozen=True)
class Take:
    """One recording of one person. Its points are read again whenever they are needed."""

    source: Source
    mount: Mount
    skip_bad: bool
    radar: Radar
    joints: Floats
    """(frame, 22, 3) [m, the labels' own frame]."""
    weights: Floats
    """(22,) as `Labels.joint_weights`."""
    labelled: Bools
    """(frame,)."""
    stamps: Floats
    """(frame,) [s]."""

    @classmethod
    def of(cls, source: Source, mount: Mount, skip_bad: bool, joints: Path, time_offset: float) -> "Take":
        """Pair a recording with a file of joints, whose times are `time_offset` seconds behind."""
        skeletons, times, counts = read_skeletons(joints), [], []
        sideways: list[Floats] = []
        for _, frame in whole_frames(source, skip_bad):
            times.append(frame.stamp)
            counts.append(len(frame.points))
            if len(sideways) < 100 and counts[-1]:
                sideways.append(frame.points[:200, 1].copy())
        stamps = np.array(times)
        positions, labelled = skeletons.at(stamps - time_offset)
        labelled[1:] &= stamps[1:] > np.maximum.accumulate(stamps)[:-1]
        if labelled.sum() < _FEWEST_FRAMES:
            raise RecordingError(
                f"{joints} labels {labelled.sum()} frames of {source.name}, and {_FEWEST_FRAMES} are needed. "
                f"Its times run from {skeletons.stamps[0]:.2f} to {skeletons.stamps[-1]:.2f}, and the "
                f"recording's from {stamps[0]:.2f} to {stamps[-1]:.2f}. Give them in seconds, at least four "
                "a second, and the difference between the clocks as --time-offset."
            )
        radar = radar_of(counts, np.concatenate([np.zeros(0), *sideways]))
        return cls(source, mount, skip_bad, radar, positions, skeletons.weights, labelled, stamps)

    def frames(self) -> Iterator[tuple[int, Floats]]:
        """The index and the points of each labelled one."""
        design = Design("default", self.radar)
        for index, (_, frame) in enumerate(whole_frames(self.source, self.skip_bad)):
            if self.labelled[index]:
                yield index, thinned(frame.points, self.mount, design)

    def split_numbers(self) -> Ints:
        """(frame,) the place in `_SPLITS` of each one's split."""
        return np.searchsorted(list(_SPLITS.values()), self.labelled.cumsum() / self.labelled.sum())

    def scene_starts(self) -> dict[int, int]:
        """For each labelled frame, the first of its scene, which ends at a gap or with its split."""
        indices, splits, starts = np.flatnonzero(self.labelled), self.split_numbers(), {}
        breaks = (np.diff(self.stamps[indices]) > MAX_GAP) | (np.diff(splits[indices]) > 0)
        for run in np.split(indices, np.flatnonzero(breaks) + 1):
            longest = _SCORED_FRAMES if splits[run[0]] else _TRAINING_FRAMES
            for part in np.array_split(run, -(-len(run) // longest)):
                starts.update(dict.fromkeys(part.tolist(), int(part[0])))
        return starts


def estimate_offset(takes: Sequence[Take], model: str, body_model: str, axes: str) -> Floats:
    """(3,) the labels' origin [m, sensor frame], from the training split alone."""
    comparable = np.all([take.weights == 1 for take in takes], 0)
    pairs = []
    for take in takes:
        pipeline = Pipeline(model, take.mount.height, take.mount.pitch, body_model=body_model)
        splits = take.split_numbers()
        for index, points in take.frames():
            if splits[index]:
                break
            if len(people := pipeline.step(points, take.stamps[index])) == 1:
                pairs.append([take.joints[index, comparable], people[0].joints[comparable]])
    labelled, seen = np.reshape(pairs, (len(pairs), 2, comparable.sum(), 3)).swapaxes(0, 1)
    return find_offset(labelled, seen, axes)


def prepare_take(
    take: Take, number: int, axes: str, offset: Floats, copies: int
) -> Iterator[tuple[str, Scene]]:
    """Scenes by their path in the dataset. Tensors get no copies: moved voxels would leave their lattice."""
    starts, splits, rng = take.scene_starts(), take.split_numbers(), np.random.default_rng(number)
    tags = {
        "origin": "simulated" if take.source.simulated else "real",
        "dataset": "own recordings",
        "kind": "single",
        "radar": take.radar,
        "action": f"recording {number}",
    }
    for start, group in groupby(take.frames(), lambda pair: starts[pair[0]]):
        chosen, clouds = map(list, zip(*group, strict=True))
        columns = min((points.shape[1] for points in clouds if len(points)), default=4)
        clouds = [each[np.isfinite(each[:, :4]).all(1), :columns].reshape(-1, columns) for each in clouds]
        labels = Labels((turned(take.joints[chosen], axes) + offset)[None].astype(np.float32), take.weights)
        scene = Scene.of(take.stamps[chosen] - take.stamps[chosen[0]], clouds, take.mount, labels, tags)
        split = list(_SPLITS)[splits[start]]
        yield (name := f"{split}/recording{number}-{chosen[0]:06}"), scene
        if split == "train" and take.radar == "points":
            share = len(scene) / _TRAINING_FRAMES
            for index, copy in enumerate(moved_copies(scene, copies * share, rng)):
                yield f"{name}-moved{index}", copy

"""A user's recordings, with their joints from another sensor, as a dataset."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from itertools import compress, groupby, islice

import numpy as np
from scipy.spatial.distance import cdist

from ...core.arrays import Bools, Floats, Ints
from ...core.body.skeleton import JOINTS
from ...core.errors import FrameError, RecordingError
from ...core.frames import Frame
from ...core.pose import Mount
from ...io.recordings.joint_files import Skeletons
from ...io.recordings.opening import whole_frames
from ...io.recordings.scenes import Labels, Scene
from ...io.source import Source
from ...perception.cloud import thinned
from ...perception.design import Design
from ...perception.monitors.clock import MAX_GAP
from ...perception.monitors.radars import RadarKind, radar_of
from ...perception.pipeline import Pipeline
from .alignment import check_nearness, find_offset, turned
from .copies import moved_copies

_SPLITS = {"train": 0.7, "validate": 0.85, "test": 1.0}
"""Where each ends, as a share of a recording's labelled frames. Neighbouring frames are too alike to mix."""
_FEWEST_FRAMES = 40
_TRAINING_FRAMES = 128
_SCORED_FRAMES = 1024
"""Most in one scene."""
_WATCHED_FRAMES = 6000
"""As many frames with one person in them are enough to line labels up."""
_CHECKED_FRAMES = 300
_FEWEST_POINTS = 5
"""A frame with fewer may hold nothing but noise."""
_PERSONS_SHARE = 0.05
"""At least this many of a frame's points, or of its moving ones, are usually the person's."""
_SLOWEST = 0.1
"""Of a moving point [m/s]."""
_STILL = 0.02
"""Largest change in any element of a fixed radar's pose."""


@dataclass(frozen=True)
class Recording:
    """Of one fixed radar. Its points are read again whenever they are needed."""

    source: Source
    mount: Mount
    skip_bad: bool
    radar: RadarKind
    stamps: Floats
    """(frame,) [s]."""

    @classmethod
    def of(cls, source: Source, mount: Mount | None, skip_bad: bool) -> "Recording":
        """Without a `mount`, the source must have poses."""
        _, first = next(whole_frames(source, skip_bad))
        stamps = []
        for _, frame in whole_frames(source, skip_bad):
            stamps.append(frame.stamp)
            if first.pose and frame.pose and np.abs(frame.pose.matrix - first.pose.matrix).max() > _STILL:
                raise RecordingError(
                    f"The radar of {source.name} moves. Labels can only be lined up with one that is fixed."
                )
        radar = radar_of(frame.points for _, frame in whole_frames(source, skip_bad))
        if not (mount := mount or (first.pose.mount if first.pose else None)):
            raise RecordingError(f"{source.name} has no mounting. Give --mount-height.")
        return cls(source, mount, skip_bad, radar, np.array(stamps))

    def frames(self) -> Iterator[Frame]:
        """In order, without the voxels that are too faint to matter."""
        design = Design("default", self.radar.name)
        for _, frame in whole_frames(self.source, self.skip_bad):
            yield replace(frame, points=thinned(frame.points, self.mount, design))

    def advances(self) -> Bools:
        """(frame,) whether each is later than all before it."""
        return np.r_[True, self.stamps[1:] > np.maximum.accumulate(self.stamps)[:-1]]

    def watch(self, model: str, body_model: str) -> Skeletons:
        """What a model sees [m, sensor frame], in the first frames where it sees exactly one person."""
        pipeline = Pipeline(model, *astuple(self.mount), body_model=body_model)
        stamps, joints, refusal = [], [], None
        for frame in compress(self.frames(), self.advances()):
            try:
                people = pipeline.step(frame.points, frame.stamp)
            except FrameError as error:
                people, refusal = [], error
            if len(people) == 1:
                stamps.append(frame.stamp)
                joints.append(people[0].joints)
            if len(stamps) == _WATCHED_FRAMES:
                break
        if refusal and len(stamps) < _FEWEST_FRAMES:
            raise RecordingError(
                f"{model} refuses {self.source.name}: {refusal} To line labels up without a model, give "
                "--offset and --time-offset."
            )
        return Skeletons(np.array(stamps), np.reshape(joints, (-1, JOINTS, 3)), np.ones(JOINTS, np.float32))


@dataclass(frozen=True)
class Take:
    """One recording of one person, with the labels at each frame."""

    recording: Recording
    joints: Floats
    """(frame, 22, 3) [m, the labels' own frame]."""
    weights: Floats
    """(22,) as `Labels.joint_weights`."""
    labelled: Bools
    """(frame,)."""

    @classmethod
    def of(cls, recording: Recording, labels: Skeletons, time_offset: float) -> "Take":
        """Pair a recording with labels whose times are `time_offset` seconds behind."""
        stamps = recording.stamps
        positions, labelled = labels.at(stamps - time_offset)
        labelled &= recording.advances()
        if labelled.sum() < _FEWEST_FRAMES:
            raise RecordingError(
                f"The joints label {labelled.sum()} frames of {recording.source.name}, and {_FEWEST_FRAMES} "
                f"are needed. Their times run from {labels.stamps[0]:.2f} to {labels.stamps[-1]:.2f}, and "
                f"the recording's from {stamps[0]:.2f} to {stamps[-1]:.2f}. Give them in seconds, at least "
                "four a second, and the difference between the clocks as --time-offset."
            )
        return cls(recording, positions, labels.weights, labelled)

    def frames(self) -> Iterator[tuple[int, Floats]]:
        """The index and the points of each labelled one."""
        return compress(enumerate(frame.points for frame in self.recording.frames()), self.labelled)

    def check(self, axes: str, offset: Floats) -> None:
        """Refuse labels that, so turned and moved, are not where the points are."""
        gaps, every = [], -(-int(self.labelled.sum()) // _CHECKED_FRAMES)
        for index, points in islice(self.frames(), 0, None, every):
            points = points[np.isfinite(points[:, :3]).all(1)]
            moving = points[(np.abs(points[:, 4:]) > _SLOWEST).any(1)]
            if len(chosen := moving if len(moving) >= _FEWEST_POINTS else points) >= _FEWEST_POINTS:
                distances = cdist(chosen[:, :3], turned(self.joints[index], axes) + offset).min(1)
                gaps.append(np.quantile(distances, _PERSONS_SHARE))
        check_nearness(np.array(gaps), self.recording.source.name)

    def split_numbers(self) -> Ints:
        """(frame,) the place in `_SPLITS` of each one's split."""
        return np.searchsorted(list(_SPLITS.values()), self.labelled.cumsum() / self.labelled.sum())

    def scene_starts(self) -> dict[int, int]:
        """For each labelled frame, the first of its scene, which ends at a gap or with its split."""
        indices, splits, starts = np.flatnonzero(self.labelled), self.split_numbers(), {}
        breaks = (np.diff(self.recording.stamps[indices]) > MAX_GAP) | (np.diff(splits[indices]) > 0)
        for run in np.split(indices, np.flatnonzero(breaks) + 1):
            longest = _SCORED_FRAMES if splits[run[0]] else _TRAINING_FRAMES
            for part in np.array_split(run, -(-len(run) // longest)):
                starts.update(dict.fromkeys(part.tolist(), int(part[0])))
        return starts


def estimate_offset(takes: Sequence[Take], sightings: Sequence[Skeletons], axes: str) -> Floats:
    """(3,) the labels' origin [m, sensor frame], by what a model saw in each take's training split."""
    comparable = np.all([take.weights == 1 for take in takes], 0)
    labelled, seen = [], []
    for take, sighting in zip(takes, sightings, strict=True):
        training = np.flatnonzero(take.labelled & (take.split_numbers() == 0))
        _, ours, theirs = np.intersect1d(
            take.recording.stamps[training], sighting.stamps, return_indices=True
        )
        labelled.append(take.joints[training[ours]][:, comparable])
        seen.append(sighting.joints[theirs][:, comparable])
    return find_offset(np.concatenate(labelled), np.concatenate(seen), axes)


def prepare_take(
    take: Take, number: int, axes: str, offset: Floats, copies: int
) -> Iterator[tuple[str, Scene]]:
    """Scenes by their path in the dataset. Tensors get no copies: moved voxels would leave their lattice."""
    starts, splits, rng = take.scene_starts(), take.split_numbers(), np.random.default_rng(number)
    recording = take.recording
    tags = {
        "origin": "simulated" if recording.source.simulated else "real",
        "dataset": "own recordings",
        "kind": "single",
        "radar": recording.radar.name,
        "action": f"recording {number}",
    }
    for start, group in groupby(take.frames(), lambda pair: starts[pair[0]]):
        chosen, clouds = map(list, zip(*group, strict=True))
        columns = min((points.shape[1] for points in clouds if len(points)), default=4)
        clouds = [each[np.isfinite(each[:, :4]).all(1), :columns].reshape(-1, columns) for each in clouds]
        labels = Labels((turned(take.joints[chosen], axes) + offset)[None].astype(np.float32), take.weights)
        stamps = recording.stamps[chosen]
        scene = Scene.of(stamps - stamps[0], clouds, recording.mount, labels, tags)
        split = list(_SPLITS)[splits[start]]
        yield (name := f"{split}/recording{number}-{chosen[0]:06}"), scene
        if split == "train" and recording.radar.name == "points":
            share = len(scene) / _TRAINING_FRAMES
            for index, copy in enumerate(moved_copies(scene, copies * share, rng)):
                yield f"{name}-moved{index}", copy

"""Recordings without skeletons as scenes, labelled with the paths that people took."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...core.arrays import Floats
from ...core.body.skeleton import JOINTS
from ...core.errors import RecordingError
from ...core.pose import Mount
from ...io.recordings.scenes import Labels, Scene
from ...io.source import Source
from ...perception.monitors.radars import radar_of
from ..scoring.recordings import as_clip
from .hindsight import runs

_PELVIS_HEIGHT = 0.9
"""A path has no height, so a standing adult's stands in [m]."""
_SHORTEST_SECONDS = 1.5


def _path_labels(paths: Floats, mount: Mount) -> Labels:
    """Every joint at the pelvis, with no weight, from (person, frame, 2) places [m, floor frame]."""
    pelvises = np.pad(paths, [(0, 0), (0, 0), (0, 1)], constant_values=_PELVIS_HEIGHT).astype(np.float32)
    return Labels(mount.to_sensor(pelvises)[:, :, None].repeat(JOINTS, 2), np.zeros(JOINTS, np.float32))


def _unlabelled(stamps: Floats, frames: Sequence[Floats], mount: Mount, tags: dict[str, str]) -> Scene:
    return Scene.of(
        stamps - stamps[0], frames, mount, _path_labels(np.zeros((0, len(stamps), 2)), mount), tags
    )


def read_unlabelled(source: Source, mount: Mount, skip_bad: bool, tags: dict[str, str]) -> Scene:
    """A fixed sparse radar's whole recording as one scene, with nobody labelled."""
    clip = as_clip(source, skip_bad)
    if radar_of(clip.frames).name != "points":
        raise RecordingError(
            f"{source.name} holds tensors. Only a sparse radar's points can be labelled without joints."
        )
    if clip.stamps[-1] < _SHORTEST_SECONDS or not (np.diff(clip.stamps) > 0).all():
        raise RecordingError(
            f"{source.name} is under {_SHORTEST_SECONDS} s long, or its stamps do not always advance."
        )
    origin = "simulated" if source.simulated else "real"
    tags = {"origin": origin, "dataset": "unlabelled recordings", "radar": "points", "kind": "path"} | tags
    frames = [np.pad(points, [(0, 0), (0, 5 - points.shape[1])]) for points in clip.frames]
    return _unlabelled(clip.stamps, frames, mount, tags)


def path_scenes(scene: Scene, paths: Floats) -> Iterator[Scene]:
    """The stretches in which the same people are in view, given (person, frame, 2) paths with NaN gaps.

    Stretches without anybody are left out, as somebody may be standing still in them.
    """
    present = np.isfinite(paths[..., 0])
    for frames in runs(2 ** np.arange(len(paths)) @ present):
        stamps, cast = scene.stamps[frames], present[:, frames.start]
        if cast.any() and stamps[-1] - stamps[0] >= _SHORTEST_SECONDS:
            stretch = _unlabelled(
                stamps, [scene.frame_points(index) for index in frames], scene.mount, scene.tags
            )
            yield replace(stretch, labels=_path_labels(paths[cast][:, frames], scene.mount))

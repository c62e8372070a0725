"""MARS as a dataset."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...core.body.skeleton import JOINT
from ...core.errors import RecordingError
from ...io.recordings import mars
from ...io.recordings.scenes import Scene
from .copies import moved_copies


def sideways_offset(scenes: Sequence[Scene]) -> float:
    """How far to the left of the labelled spine the radar's points lie, as a median [m].

    Only this axis can be told from the points: they lie before the body, and mostly on its upper half.
    """
    offsets = []
    for scene in scenes:
        spine = scene.labels.joints[0, :, [JOINT["pelvis"], JOINT["neck"]], 1].mean(0)
        offsets.append(
            (scene.points[:, 1] - np.repeat(spine, np.diff(scene.offsets)))[scene.points[:, 0] > 0]
        )
    return float(np.median(np.concatenate(offsets)))


def prepare_mars(folder: Path, copies: int) -> Iterator[tuple[str, Scene]]:
    """Scenes by their path in the dataset.

    A subject without a training part is kept apart, in `validate-unseen` and `test-unseen`.
    """
    subjects = sorted({path.parent for path in folder.rglob("timesplit") if "wooutlier" not in path.parts})
    parts = [pair for subject in subjects for pair in mars.read_subject(subject)]
    training = [scene for part, scene in parts if part == "train"]
    if not training:
        raise RecordingError(
            f"Found no subject*/timesplit/kinect_data_train.csv under {folder}. Give the folder of "
            "MARS or of M4Human, or for a recording of your own, add --joints."
        )
    shift = np.array([0, sideways_offset(training), 0], np.float32)
    known = {scene.tags["subject"] for scene in training}
    rng = np.random.default_rng(0)
    for part, raw in parts:
        scene = replace(raw, labels=replace(raw.labels, joints=raw.labels.joints + shift))
        name = f"{scene.tags['subject']}-{scene.tags['action']}"
        yield f"{part if scene.tags['subject'] in known else f'{part}-unseen'}/{name}", scene
        if part == "train":
            for number, copy in enumerate(moved_copies(scene, copies, rng)):
                yield f"train/{name}-moved{number}", copy

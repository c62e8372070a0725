"""What baselines are fed. The M4Human benchmark's get four frames, with or without stage 1."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import torch

from ....core.arrays import Floats, Ints
from ....core.errors import SettingError
from ....core.grid import within
from ....io.recordings.scenes import Entry, Scene
from ....perception.cloud import clean, to_voxels
from ....perception.design import Design
from ....perception.extractor import Extractor
from ....perception.model import Model
from ....perception.reflection import CONFIDENCE, LEVEL, NO_POINTS
from ....perception.roi import farthest_first
from ...scoring.truth import mirrored
from ...training.extraction import reflections_in
from ...training.task import Corpus, Loaded, Sparse

MIDDLE = (3.0, 0.0, 0.9)
"""Where an untrained network puts the pelvis [m, floor frame]."""
SPATIAL_STRIDE = 32
Encoded = tuple[Ints, Floats] | Floats
"""One frame: its voxels, or its points."""
_POINTS = 1000
_HRE_POINTS = 512
_TRIES = 200
_PEAK = 100
"""Of RT-Mesh's input. It has no normalisation, and at a peak near 1 its biases drown the radar."""
_WARM_UP = 12
"""Frames that stage 1 is run over before those that are wanted."""


def standardised(values: Floats) -> Floats:
    """With a mean of 0 and a spread of 1; all 0 if they are equal."""
    spread = values.std(dtype=float) if len(values) else 0
    return (values - values.mean()) / spread if spread > 1e-6 else 0 * values


def one_person_scene(corpus: Corpus[Entry], rng: np.random.Generator) -> Scene:
    """A random scene of exactly one person. For training it is mirrored half of the time, as ours are."""
    for _ in range(_TRIES):
        scene = corpus.draw(rng).load()
        if len(scene.labels.joints) == 1:
            return mirrored(scene) if corpus.augmented and rng.random() < 0.5 else scene
    raise SettingError("A baseline learns from scenes of one person, and this data has too few.")


class Feed:
    """Turns frames into the input of RT-Mesh if `dense`, and otherwise of P4Transformer.

    As in their authors' code, intensities are linear and uncut. With `levelled`, they are scaled as ours are.
    """

    def __init__(self, design: Design, dense: bool, stage1: Model | None, levelled: bool = False) -> None:
        self.design, self.dense, self.stage1, self.levelled = design, dense, stage1, levelled

    def _cloud(self, scene: Scene, points: Floats) -> tuple[Floats, Ints]:
        """(4, point) x y z [m, sensor frame] and intensity, and their (3, point) indices in the grid."""
        if self.levelled:
            cloud = clean(points, scene.mount, self.design)
            return cloud.rows[:4], cloud.voxels
        rows = points[np.isfinite(points[:, :4]).all(1) & (points[:, 3] > 0), :4].T
        voxels = to_voxels(rows[:3], scene.mount, self.design)
        inside = within(voxels, self.design.grid.shape)
        return rows.compress(inside, 1), voxels.compress(inside, 1)

    @cached_property
    def extractor(self) -> Extractor | None:
        """Opened by the process that loads the batches."""
        return Extractor(self.stage1) if self.stage1 else None

    def frames(self, scene: Scene, wanted: range) -> Iterator[Encoded]:
        """Some successive frames, each encoded once."""
        encode = self._voxels if self.dense else self._points
        if not self.extractor:
            yield from (encode(scene, scene.frame_points(index), None) for index in wanted)
            return
        frames = range(max(wanted.start - _WARM_UP, 0), wanted.stop)
        for index, people in zip(frames, reflections_in(scene, self.extractor, frames), strict=True):
            if index in wanted:
                reflected = np.hstack([NO_POINTS, *(person.rows for person in people)])
                yield encode(scene, scene.frame_points(index), reflected)

    def _voxels(self, scene: Scene, points: Floats, reflected: Floats | None) -> tuple[Ints, Floats]:
        """Flat places in (value, y, x, z), and the levels and then the confidences there."""
        along, across, up = self.design.grid.shape
        rows, voxels = self._cloud(scene, points)
        values = rows[LEVEL] if self.levelled else rows[LEVEL] * (_PEAK / rows[LEVEL].max(initial=1e-30))
        if reflected is not None:
            more = to_voxels(reflected[:3], scene.mount, self.design)
            inside = within(more, self.design.grid.shape)
            more[1] += across  # the next value's volume
            voxels = np.hstack([voxels, more[:, inside]])
            values = np.hstack([values, reflected[CONFIDENCE, inside]])
        x, y, z = voxels
        return (y * along + x) * up + z, values

    def _points(self, scene: Scene, points: Floats, reflected: Floats | None) -> Floats:
        """(point, 4) the strongest, standing in for CFAR's, or those that stage 1 is surest of."""
        rows = self._cloud(scene, points)[0] if reflected is None else reflected
        rank, count = (LEVEL, _POINTS) if reflected is None else (CONFIDENCE, _HRE_POINTS)
        best = rows[:4, np.argsort(-rows[rank], kind="stable")[:count]].T
        best[:, :3] = scene.mount.to_floor(best[:, :3])
        padded = np.resize(best, (count, 4))
        return padded[farthest_first(padded[:, :3], count // SPATIAL_STRIDE)]

    def batch(self, windows: list[list[Encoded]]) -> Loaded:
        """The network's argument, `input`, from windows of what `frames` gives."""
        if not self.dense:
            return {"input": torch.from_numpy(np.array(windows))}
        along, across, up = self.design.grid.shape
        each = (1 + bool(self.stage1), across, along, up)
        volumes = [(frame[0], frame[1]) for window in windows for frame in window]
        return {"input": Sparse.of(volumes, (len(windows), len(windows[0])), each)}

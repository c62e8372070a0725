"""What the M4Human benchmark's networks are fed: four frames of one person, with or without stage 1."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import torch

from ....core.arrays import Floats, Ints
from ....io.recordings.scenes import Scene
from ....perception.cloud import clean, to_voxels
from ....perception.design import Design
from ....perception.extractor import Extractor
from ....perception.model import Model
from ....perception.roi import farthest_first
from ...training.extraction import reflections_in
from ...training.task import Loaded, Sparse

MIDDLE = (3.0, 0.0, 0.9)
"""Where an untrained network puts the pelvis [m, floor frame]."""
SPATIAL_STRIDE = 32
Encoded = tuple[Ints, Floats] | Floats
"""One frame: its voxels, or its points."""
_POINTS, _HRE_POINTS = 1000, 512
_WARM_UP = 12
"""Frames that stage 1 is run over before those that are wanted."""


class Feed:
    """Turns frames into the input of RT-Mesh if `dense`, and otherwise of P4Transformer."""

    def __init__(self, design: Design, dense: bool, stage1: Model | None) -> None:
        self.design, self.dense, self.stage1 = design, dense, stage1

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
                reflected = np.hstack([np.zeros((6, 0), np.float32), *(person.rows for person in people)])
                yield encode(scene, scene.frame_points(index), reflected)

    def _voxels(self, scene: Scene, points: Floats, reflected: Floats | None) -> tuple[Ints, Floats]:
        """Flat places in (value, y, x, z), and the levels and then the confidences there."""
        cloud, (along, across, up) = clean(points, scene.mount, self.design), self.design.grid.shape
        (x, y, z), values = cloud.voxels, cloud.levels
        if reflected is not None:
            more = to_voxels(reflected[:3], scene.mount, self.design)
            inside = (more.view(np.uint32) < self.design.grid.limits).all(0)
            more[1] += across  # the next value's volume
            (x, y, z), values = (
                np.hstack([cloud.voxels, more[:, inside]]),
                np.hstack([values, reflected[5, inside]]),
            )
        return (y * along + x) * up + z, values

    def _points(self, scene: Scene, points: Floats, reflected: Floats | None) -> Floats:
        """(point, 4) the strongest, standing in for CFAR's, or those that stage 1 is surest of."""
        rows = clean(points, scene.mount, self.design).rows if reflected is None else reflected
        rank, count = (3, _POINTS) if reflected is None else (5, _HRE_POINTS)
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

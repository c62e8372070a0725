"""Stage 1 for a sparse radar: each occupied cell votes for a pelvis, and each point is judged."""

import math

import numpy as np

from ...core.arrays import Floats
from ..detection import DETECTION_FLOOR, MAX_DETECTIONS, Detection, Sweep
from ..model import Model
from ..runtime import Runtime
from .cells import CellMemory
from .crops import crops
from .points import HAS_DOPPLER, LEVEL, VELOCITY, XY, PointMemory

_FLOOR_LOGIT = math.log(DETECTION_FLOOR / (1 - DETECTION_FLOOR))
_SAME_PERSON = 0.55
"""Votes closer than this are for one pelvis [m]."""
_APART, _STRAY_LOGIT = 1.2, 3.0
"""Nearer than this to a likelier pelvis [m], a vote may have strayed, and loses up to these log odds."""
_FRESH_RADIUS = 0.7
"""[m]."""


class SparseDetector:
    """A `Detector` that needs no grid, so it serves any range and mounting."""

    sees_furniture = False

    def __init__(self, model: Model, runtime: Runtime) -> None:
        design = model.manifest.design
        self._localiser = model.network("localiser", runtime)
        self._segmenter = model.network("segmenter", runtime) if design.hre else None
        self._cutoff = design.cutoff
        self.forget()

    def forget(self) -> None:
        """Start again, as if no frame had been seen."""
        self._points = PointMemory()
        self._cells = CellMemory()

    def detect(self, sweep: Sweep) -> list[Detection]:
        """Where people may be, likeliest first."""
        self._pose = sweep.pose
        self._table = self._points.read(sweep).table
        self._cells.add(self._table, sweep)
        inputs = self._cells.inputs(sweep)
        if not len(inputs["cells"]):
            return []
        (votes,) = self._localiser(inputs)
        votes = votes[votes[:, 0] > _FLOOR_LOGIT]
        logits, pelvises = votes[:, 0], votes[:, 1:] + np.array([sweep.pose.x, sweep.pose.y, 0])
        detections: list[Detection] = []
        while len(logits) and len(detections) < MAX_DETECTIONS:
            best = logits.argmax()
            agreeing = np.hypot(*(pelvises[:, :2] - pelvises[best, :2]).T) < _SAME_PERSON
            weights = np.exp(logits[agreeing] - logits[best])
            x, y, z = (weights @ pelvises[agreeing] / weights.sum()).tolist()
            fresh = bool((np.hypot(*(self._table[:, XY] - (x, y)).T) < _FRESH_RADIUS).any())
            detections.append(Detection((x, y, z), 1 / (1 + math.exp(-logits[best])), fresh))
            gaps = np.hypot(*(pelvises[:, :2] - (x, y)).T)
            logits = logits - np.interp(gaps, (_SAME_PERSON, _APART), (_STRAY_LOGIT, 0))
            others = ~agreeing & (gaps > _SAME_PERSON) & (logits > _FLOOR_LOGIT)
            logits, pelvises = logits[others], pelvises[others]
        return detections

    def segment(self, centres: Floats) -> list[tuple[Floats, Floats]]:
        """`Reflection.anchor` and `Reflection.rows` in the last sweep, of (k, 3) pelvises [m, world]."""
        results = []
        cropped = crops(self._table, centres[:, None, :2], self._pose.antenna[None, :2])
        for centre, (inside, features) in zip(centres, cropped, strict=True):
            confidences: Floats = np.ones(len(inside), np.float32)
            if self._segmenter and len(inside):
                (confidences,) = self._segmenter({"points": features})
            kept = confidences > self._cutoff
            own = self._table[inside[kept]]
            velocities = np.where(own[:, HAS_DOPPLER] > 0, own[:, VELOCITY], np.float32(np.nan))
            rows = np.vstack(
                [self._pose.to_sensor(own[:, :3]).T, own[:, LEVEL], velocities, confidences[kept]]
            )
            results.append((self._pose.to_sensor(centre), rows))
        return results

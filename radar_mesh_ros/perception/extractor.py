"""Stage 1, human reflection extraction: find people, and say which voxels are theirs."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Floats, Ints
from ..core.body.person import State
from ..core.errors import FrameError
from ..core.pose import Mount
from .cloud import Cloud, as_points, clean
from .model import Model
from .roi import Reflection, local_index, roi_volume
from .runtime import Runtime
from .suitability import Suitability
from .tracker import DETECTION_FLOOR, MAX_SEEN, Detection, Track, Tracker
from .views import Views

MAX_GAP = 1.0
"""After this many seconds without a frame, the history is forgotten. Held people stay."""
MAX_REORDER = 0.5
"""A frame at most this many seconds older than the newest is late. An older one starts a new run."""

_FLOOR_LOGIT = math.log(DETECTION_FLOOR / (1 - DETECTION_FLOOR))
_PEAK_SPACING = 0.45
_FRESH_RADIUS = 0.5
_NO_POINTS = np.zeros((6, 0), np.float32)


class Extractor:
    """Radar frames in, each person's reflections out."""

    def __init__(self, model: Model, mount: Mount, runtime: Runtime = Runtime()) -> None:
        self._design = model.manifest.design
        self._period = 1 / model.manifest.frame_rate
        self._localiser = model.network("localiser", runtime)
        self._segmenter = model.network("segmenter", runtime) if self._design.hre else None
        self.tracker = Tracker(self._design.grid, sees_furniture=self._design.radar == "tensor")
        self.suitability = Suitability(self._design.radar)
        self.reset(mount)

    def reset(self, mount: Mount) -> None:
        """Forget the frames and people so far, and go on with this mounting."""
        self.mount = mount
        self._views = Views(self._design, mount)
        self._newest: float | None = None
        self.tracker.reset()

    def step(self, points: ArrayLike, stamp: float) -> list[Reflection]:
        """Take (point, 4 or 5) points, as in `Frame.points`, and their time [s]."""
        checked = as_points(points)
        cloud = clean(checked, self.mount, self._design)
        elapsed = self._advance(stamp)
        self.suitability.check(checked, len(cloud.levels), elapsed)
        (heat,) = self._localiser(self._views(cloud, elapsed))
        tracks = self.tracker.update(self._detections(heat.reshape(4, -1), cloud), elapsed)
        grid = self._design.grid
        anchors = [
            grid.position(grid.nearest(np.array(track.centre, np.float32)[:, None]))[:, 0] for track in tracks
        ]
        seen = {
            track.id: grid.roi_corner(anchor)
            for track, anchor in zip(tracks, anchors, strict=True)
            if track.state == State.SEEN
        }
        rows = dict(zip(seen, self._segment(cloud, list(seen.values())), strict=True))
        return [
            self._reflection(track, anchor, rows.get(track.id, _NO_POINTS))
            for track, anchor in zip(tracks, anchors, strict=True)
        ]

    def _reflection(self, track: Track, anchor: Floats, rows: Floats) -> Reflection:
        age_ms = round((self.tracker.now - track.born) * 1000) % 2**32
        return Reflection(track.id, track.state, track.confidence, age_ms, self.mount.to_sensor(anchor), rows)

    def _advance(self, stamp: float) -> float:
        """Seconds since the last frame; the model's nominal period where the stamps cannot say."""
        if not math.isfinite(stamp):
            raise FrameError(f"The frame's stamp is {stamp}. Give its time in seconds.")
        # Rounded so that the epoch, which sets a float's precision, does not reach the results.
        elapsed = 0.0 if self._newest is None else round(stamp - self._newest, 5)
        if elapsed < -MAX_REORDER:
            self.reset(self.mount)
        elif elapsed > MAX_GAP:
            self._views.forget()
            self.suitability.forget()
            self.tracker.skip(min(elapsed, 2 * MAX_GAP))
        self._newest = stamp if self._newest is None else max(stamp, self._newest)
        return elapsed if 1e-3 <= elapsed <= MAX_GAP else self._period

    def _detections(self, heat: Floats, cloud: Cloud) -> list[Detection]:
        """The peaks of (4, cell) log odds and pelvis positions [m, floor frame], likeliest first."""
        warm = heat[:, heat[0] > _FLOOR_LOGIT]
        detections: list[Detection] = []
        for logit, x, y, z in sorted(warm.T.tolist(), reverse=True):
            if all(math.dist((x, y), other.centre[:2]) > _PEAK_SPACING for other in detections):
                fresh = self._design.grid.count_near(cloud.voxels, x, y, _FRESH_RADIUS) > 1
                detections.append(Detection((x, y, z), 1 / (1 + math.exp(-logit)), fresh))
                if len(detections) == 2 * MAX_SEEN:
                    break
        return detections

    def _segment(self, cloud: Cloud, corners: list[Ints]) -> list[Floats]:
        """`Reflection.rows` for each RoI."""
        if not corners:
            return []
        crops = [roi_volume(cloud, corner) for corner in corners]
        volumes = np.array([volume for volume, _, _ in crops])
        if self._segmenter:
            (confidences,) = self._segmenter({"roi": volumes})
        else:  # Either way, stage 2 then reads the bare levels.
            confidences = volumes if self._design.paper else np.ones_like(volumes)
        results = []
        for corner, (volume, inside, flat), dense in zip(corners, crops, confidences, strict=True):
            if self._design.paper:  # The paper keeps likely voxels even where nothing reflected.
                kept = np.flatnonzero(dense > self._design.cutoff)
                xyz = self.mount.to_sensor(self._design.grid.position(local_index(kept) + corner[:, None]).T)
                rows = np.vstack(
                    [xyz.T, volume.take(kept), np.full(len(kept), np.nan, np.float32), dense.take(kept)]
                )
            else:
                confidence = dense.take(flat)
                kept = (confidence > self._design.cutoff).nonzero()[0]
                rows = np.vstack([cloud.rows.take(inside.take(kept), 1), confidence.take(kept)])
            results.append(rows)
        return results

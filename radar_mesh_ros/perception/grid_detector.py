"""Stage 1 on a voxel grid: a localiser finds each pelvis, and a segmenter the voxels around it."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.pose import Mount, Pose
from .cloud import Cloud, clean
from .design import Design
from .detection import DETECTION_FLOOR, MAX_DETECTIONS, Detection, Sweep
from .glare import Glare
from .model import Model
from .monitors.radars import RADARS
from .odometry import as_if_at_rest
from .placement import from_floor, to_floor
from .roi import local_index, roi_volume
from .runtime import Runtime, batched
from .views import RoomViews

_FLOOR_LOGIT = math.log(DETECTION_FLOOR / (1 - DETECTION_FLOOR))
_PEAK_SPACING = 0.45
"""Peaks of the heat map that are closer than this are one person [m]."""
_FRESH_RADIUS = 0.5
"""A detection is fresh if this frame has points so near it [m]."""


@dataclass(frozen=True)
class Region:
    """One person's RoI in one frame."""

    corner: Ints
    """(3,) its first voxel in the grid."""
    volume: Floats
    """(z, x, y) levels."""
    inside: Ints
    """(point,) which of the cloud's points lie in it."""
    flat: Ints
    """(point,) their places in the flattened volume."""


class Segments(Protocol):
    """How a segmenter's answer becomes `Reflection.rows`."""

    @staticmethod
    def unsegmented(volumes: Floats) -> Floats:
        """The (person, z, x, y) confidences with which stage 2 reads the bare levels."""

    @staticmethod
    def rows(confidences: Floats, region: Region, cloud: Cloud, mount: Mount, design: Design) -> Floats:
        """`Reflection.rows`, given a region's (z, x, y) confidences."""


class PointSegments:
    """Keeps the likely ones of the radar's own points."""

    @staticmethod
    def unsegmented(volumes: Floats) -> Floats:
        """See `Segments`."""
        return np.ones_like(volumes)

    @staticmethod
    def rows(confidences: Floats, region: Region, cloud: Cloud, mount: Mount, design: Design) -> Floats:
        """See `Segments`."""
        confidence = confidences.take(region.flat)
        kept = (confidence > design.cutoff).nonzero()[0]
        return np.concatenate([cloud.rows.take(region.inside.take(kept), 1), confidence.take(kept)[None]])


class VoxelSegments:
    """Keeps the likely voxels, even where nothing reflected, as the paper does."""

    @staticmethod
    def unsegmented(volumes: Floats) -> Floats:
        """See `Segments`."""
        return volumes

    @staticmethod
    def rows(confidences: Floats, region: Region, cloud: Cloud, mount: Mount, design: Design) -> Floats:
        """See `Segments`."""
        kept = np.flatnonzero(confidences > design.cutoff)
        xyz = mount.to_sensor(design.grid.position(local_index(kept) + region.corner[:, None]).T)
        velocities = np.full(len(kept), np.nan, np.float32)
        return np.vstack([xyz.T, region.volume.take(kept), velocities, confidences.take(kept)])


class GridDetector:
    """A `Detector` whose networks see a box of voxels in the floor frame."""

    def __init__(
        self, model: Model, runtime: Runtime, views: type[RoomViews], segments: type[Segments]
    ) -> None:
        self._design = design = model.manifest.design
        self.sees_furniture = RADARS[design.radar].sees_furniture
        self._localiser = model.network("localiser", runtime)
        self._segmenter = model.network("segmenter", runtime) if design.hre else None
        self._segments = segments
        self._glare = Glare()
        self._has_glare = RADARS[design.radar].faintest is not None
        """Whether one bright echo can hide the rest, as it can where levels are shares of the peak."""
        self._pose = Pose(Mount(0.0))
        self._views = views(design, self._pose.mount)
        self._cloud = clean(np.zeros((0, 4), np.float32), self._pose.mount, design)

    def forget(self) -> None:
        """See `Detector`."""
        self._views.forget()
        self._glare.forget()

    def detect(self, sweep: Sweep) -> list[Detection]:
        """See `Detector`."""
        if sweep.pose is not self._pose:
            self._views.move(self._pose, sweep.pose)
            self._pose = sweep.pose
        points = self._glare.dimmed(as_if_at_rest(sweep), sweep.pose)
        self._cloud = clean(points, sweep.pose.mount, self._design)
        (heat,) = self._localiser(self._views(self._cloud, sweep.elapsed))
        detections = self._peaks(heat.reshape(4, -1))
        if self._has_glare:
            self._glare.watch(self._cloud, points, detections, sweep)
        return detections

    def _peaks(self, heat: Floats) -> list[Detection]:
        """Of (4, cell) log odds and pelvis positions [m, floor frame], likeliest first."""
        cells = heat.compress(heat[0] > _FLOOR_LOGIT, 1).T.tolist()
        detections: list[Detection] = []
        while cells and len(detections) < MAX_DETECTIONS:
            logit, x, y, z = max(cells)
            cells = [cell for cell in cells if math.hypot(cell[1] - x, cell[2] - y) > _PEAK_SPACING]
            fresh = self._design.grid.count_near(self._cloud.voxels, x, y, _FRESH_RADIUS) > 1
            centre = *from_floor(self._pose, x, y), z
            detections.append(Detection(centre, 1 / (1 + math.exp(-logit)), fresh))
        return detections

    def segment(self, centres: Floats) -> list[tuple[Floats, Floats]]:
        """See `Detector`. Anchors lie on the grid."""
        if not len(centres):
            return []
        design, cloud, pose = self._design, self._cloud, self._pose
        voxels = [design.grid.voxel_at((*to_floor(pose, (x, y)), z)) for x, y, z in centres.tolist()]
        anchors = np.array([design.grid.place_of(voxel) for voxel in voxels], np.float32)
        regions = [
            Region(corner, *roi_volume(cloud, corner)) for corner in map(design.grid.roi_corner, anchors)
        ]
        volumes = batched([region.volume for region in regions])
        confidences = (
            self._segmenter({"roi": volumes})[0] if self._segmenter else self._segments.unsegmented(volumes)
        )
        return [
            (anchor, self._segments.rows(dense, region, cloud, pose.mount, design))
            for anchor, region, dense in zip(pose.mount.to_sensor(anchors), regions, confidences, strict=True)
        ]

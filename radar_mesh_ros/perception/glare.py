"""Keeping a bright object from hiding the people in a tensor, whose levels are shares of its peak."""

import math
from collections.abc import Sequence

import numpy as np

from ..core.arrays import Bools, Floats
from ..core.pose import Pose
from .cloud import Cloud
from .detection import Detection, Sweep
from .reflection import XYZ

_BODY = 0.9
"""An echo this near a detected pelvis, along the floor, is that person's [m]."""
_BELIEVED = 0.7
"""A less probable detection explains nothing."""
_GLARING = 2.0
"""Glare is so many times brighter than all else."""
_DIMMED_TO = 0.7
"""Its share of the remaining peak, once dimmed: that of ordinary clutter."""
_SPREAD, _LEAST_SPREAD = 0.22, 0.3
"""An echo's main lobe and first sidelobe reach this far to the side [rad], and at least this far [m]."""
_DEPTH = 0.3
"""And this far in range [m]."""
_CALM_FRAMES = 4
"""While the peak is a person's, it is looked at in one of so many frames."""
_MOST = 4
"""Glaring places at once."""


def _around(points: Floats, place: Floats) -> Bools:
    """Which of (point, 4 or 5) points lie in the blur of an echo at a (3,) place [m, sensor frame]."""
    distance = float(np.linalg.norm(place)) + 1e-6
    with np.errstate(over="ignore", invalid="ignore"):
        offsets = points[:, :3] - place
        in_range = np.abs(np.sqrt(np.einsum("pi,pi->p", points[:, :3], points[:, :3])) - distance) < _DEPTH
        return in_range & (
            np.einsum("pi,pi->p", offsets, offsets) < (_LEAST_SPREAD + _SPREAD * distance) ** 2
        )


def _peak(intensities: Floats, where: Bools) -> float:
    return float(intensities.max(where=where & np.isfinite(intensities), initial=0))


def _is_somebodys(place: Floats, people: Sequence[Sequence[float]]) -> bool:
    """Whether an echo at a (3,) place is from one of the people at these x and y [m, world]."""
    x, y, _ = place.tolist()
    return any(math.dist((x, y), person) < _BODY for person in people)


class Glare:
    """Finds peaks that are nobody's and outshine everything, and dims them for as long as they do."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        """Start again, knowing of no glare."""
        self._places: list[Floats] = []
        """Each (3,) [m, world]."""
        self._wait, self._suspect = 0, False

    def dimmed(self, points: Floats, pose: Pose) -> Floats:
        """(point, 4 or 5) points, with the known glare as faint as clutter. It makes a copy."""
        if not self._places:
            return points
        regions = [_around(points, pose.to_sensor(place)) for place in self._places]
        rest = _peak(points[:, 3], ~np.logical_or.reduce(regions))
        points, places, self._places = points.copy(), self._places, []
        for place, region in zip(places, regions, strict=True):
            if (peak := _peak(points[:, 3], region)) > rest > 0:
                points[region, 3] *= np.float32(_DIMMED_TO * rest / peak)
                self._places.append(place)
        return points

    def watch(self, cloud: Cloud, points: Floats, detections: Sequence[Detection], sweep: Sweep) -> None:
        """Note what was detected in the `cloud` that `dimmed`'s `points` gave."""
        self._wait -= 1
        if self._wait > 0 or not len(cloud.levels):
            return
        people = [each.centre[:2] for each in detections if each.probability > _BELIEVED]
        self._places = [place for place in self._places if not _is_somebodys(place, people)]
        brightest = cloud.rows[XYZ, cloud.levels.argmax()]
        place = sweep.pose.to_world(brightest)
        if _is_somebodys(place, people):
            self._wait, self._suspect = _CALM_FRAMES, False
            return
        self._suspect = not self._suspect  # One frame that misses a person proves nothing.
        if not self._suspect and len(self._places) < _MOST:
            region = _around(points, brightest)
            if _peak(points[:, 3], region) > _GLARING * _peak(points[:, 3], ~region) > 0:
                self._places.append(place)

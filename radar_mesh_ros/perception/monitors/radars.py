"""The kinds of radar: how each one's intensity is levelled, and which model reads it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from ...core.arrays import Floats
from ..design import Radar

FRAMES_TO_CHOOSE = 100
"""Most frames that `model_for` reads."""
_SAMPLE = 200
_FEW = 8


def _share_of_peak(intensities: Floats) -> Floats:
    return intensities / intensities.max(initial=0)


def _rank(intensities: Floats) -> Floats:
    ordered = np.sort(intensities)
    return (ordered.searchsorted(intensities) + ordered.searchsorted(intensities, "right")) / (
        2 * len(ordered)
    )


@dataclass(frozen=True)
class RadarKind:
    """What sets one family of radars apart from another."""

    name: Radar
    description: str
    """Of its frames, as a message words it."""
    default_model: str
    """The shipped model that reads it."""
    shares: Callable[[Floats], Floats]
    """From a frame's (point,) intensities to values from 0 to 1 that no gain changes."""
    faintest: float | None = None
    """Points under this share of the peak are dropped, as most such radars do themselves."""
    sees_furniture: bool = False
    """Whether things that stand still can look like a person who does."""


TENSOR = RadarKind("tensor", "an imaging radar's tensor", "vayyar", _share_of_peak, 0.04, sees_furniture=True)
POINTS = RadarKind("points", "a sparse point cloud", "ti", _rank)
PSEUDO = RadarKind("pseudo", "points that are read as a tensor", "ti", _rank)
RADARS: dict[Radar, RadarKind] = {kind.name: kind for kind in (TENSOR, POINTS, PSEUDO)}


def kind_of(counts: Sequence[int], sideways: Floats) -> Radar | None:
    """Which kind of radar gave frames with these numbers of points, if that is plain."""
    typical = np.median(counts)
    gaps = np.diff(np.unique(sideways[np.isfinite(sideways)]))
    on_lattice = np.count_nonzero((gaps > 0.0015) & (gaps < 0.008)) < 5
    if typical >= 1500 or (typical >= 200 and on_lattice):
        return "tensor"
    return "points" if _FEW <= typical < 1000 and not on_lattice else None


def radar_of(frames: Iterable[Floats]) -> RadarKind:
    """The kind of radar that gave these (point, 4 or 5) frames: points, unless plainly tensors."""
    first = list(islice(frames, FRAMES_TO_CHOOSE)) or [np.zeros((0, 4))]
    sideways = np.concatenate([points[:_SAMPLE, 1] for points in first])
    return RADARS[kind_of([len(points) for points in first], sideways) or "points"]


def model_for(frames: Iterable[Floats]) -> str:
    """The shipped model for a recording's (point, 4 or 5) frames, of which it reads only the first."""
    return radar_of(frames).default_model

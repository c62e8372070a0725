"""The kinds of radar: how each one's intensity is levelled, and which model reads it."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice

import numpy as np

from ...core.arrays import Floats
from ...core.errors import WrongModelError
from ..design import Radar
from .inspection import DENSE, Inspection, Verdict, moving, spread_sample
from .lattice import is_off_any_lattice, share_in_rows

FRAMES_TO_CHOOSE = 600
"""Most frames that `model_for` reads, if the room is empty at first."""
_VOTES = 5
_MOST_POINTS = 2000
"""No radar without Doppler finds more separate points in a frame."""
_ECHO = 200
"""Fewer voxels than this may be a cloud's points that were rounded to a lattice."""
_FEWEST = 3
_ALIKE = 8
"""So many voxels never have the same intensity."""
_SCATTERED, _FILLED, _FILLED_DESPITE_DOPPLER = 0.15, 0.4, 0.7
"""Limits of `share_in_rows`. Moving points line up along their rays, and so must show more."""
_CHANGE = 4
"""Factor in the number of points at which the kind of radar is checked again."""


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
    rise: float = 0.0
    """How much higher than simulated ones its real echoes lie, for each metre of range [m]."""
    glint: float = 0.0
    """How far its echoes climb a body [m], times the sine of the angle at which it looks down on them."""
    feet: float = 0.5
    """The weight of the feet beside the head's, in placing the floor under a body that is wholly in view."""


TENSOR = RadarKind(
    "tensor", "an imaging radar's tensor", "vayyar", _share_of_peak, 0.04, sees_furniture=True, feet=0.7
)
POINTS = RadarKind("points", "a sparse point cloud", "ti", _rank, rise=0.035, glint=0.5)
PSEUDO = RadarKind("pseudo", "points that are read as a tensor", "ti", _rank)
RADARS: dict[Radar, RadarKind] = {kind.name: kind for kind in (TENSOR, POINTS, PSEUDO)}


def kind_of(points: Floats) -> RadarKind | None:
    """Which kind of radar gave a (point, 4 or 5) frame, if that is plain."""
    if len(points) > DENSE:
        return TENSOR
    points = spread_sample(points, DENSE + 1)
    count, has_doppler = len(points), len(moving(points)) > 0
    if count >= _MOST_POINTS and not has_doppler:
        return TENSOR
    if count < _FEWEST:
        return POINTS if has_doppler else None
    in_rows = share_in_rows(points[:, :3])
    if count >= _ECHO:
        if in_rows >= (_FILLED_DESPITE_DOPPLER if has_doppler else _FILLED):
            return TENSOR
    elif count >= _ALIKE and points[:, 3].min() == points[:, 3].max():
        return POINTS
    if has_doppler:
        return POINTS
    return POINTS if in_rows < _SCATTERED and is_off_any_lattice(points[:, :3]) else None


def radar_of(frames: Iterable[Floats]) -> RadarKind:
    """The kind of radar that gave these (point, 4 or 5) frames. It reads only as many as it needs."""
    votes: Counter[RadarKind] = Counter()
    unclear = []
    for points in islice(frames, FRAMES_TO_CHOOSE):
        if kind := kind_of(points):
            votes[kind] += 1
            if votes[kind] == _VOTES:
                return kind
        elif len(points) and points.shape[1] == 4:
            unclear.append(spread_sample(points, _ALIKE)[:, :3])
    if votes:
        return votes.most_common(1)[0][0]
    # Points that never leave a lattice, and yet show no echo, are an empty room's tensors.
    scattered = np.concatenate([np.zeros((0, 3), np.float32), *unclear])
    return TENSOR if len(scattered) >= _ALIKE and not is_off_any_lattice(scattered) else POINTS


def model_for(frames: Iterable[Floats]) -> str:
    """The shipped model for a recording's (point, 4 or 5) frames, of which it reads only the first."""
    return radar_of(frames).default_model


class KindCheck:
    """Refuses the frames of another kind of radar than the model's."""

    def __init__(self, expected: RadarKind) -> None:
        self.verdict = Verdict()
        self._expected = expected
        self._passed = (0, 0)
        """The shape of the last frame that plainly suited."""

    def inspect(self, frame: Inspection) -> None:
        """See `Check`. Frames like one that suited are taken on trust."""
        (count, columns), (passed_count, passed_columns) = frame.points.shape, self._passed
        alike = columns == passed_columns and passed_count / _CHANGE < count < passed_count * _CHANGE
        if alike and not self.verdict.error and not self.verdict.strikes:
            return
        kind = kind_of(frame.points)
        if kind is None:
            self.verdict.adjourn()
        elif kind is self._expected:
            self.verdict.acquit()
            self._passed = count, columns
        else:
            text = f"The input is {kind.description}, but the model reads {self._expected.description}."
            model = kind.default_model
            self.verdict.accuse(WrongModelError(f"{text} Use the model '{model}'.", model))

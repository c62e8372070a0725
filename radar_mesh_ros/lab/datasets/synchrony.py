"""The difference between a radar's clock and that of its labels, told from how the person moves in each."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import fftconvolve, find_peaks

from ...core.arrays import Floats, Ints
from ...core.errors import RecordingError
from ...io.recordings.joint_files import Skeletons

_STEP = 0.05
"""Between the times, and between the offsets, that are compared [s]."""
_STRIDE = 6
"""Movements are taken over this many steps."""
_LONGEST = 3 * 3600.0
"""Most of either record that is searched [s]."""
_SAME = 0.2
"""An estimate this near an offset that is given, or near none, confirms it [s]."""
_APART = 0.6
"""Offsets further apart than this are rivals [s]."""
_AS_GOOD = 0.9
"""An offset is as good as the best if it has this share of its agreement."""
_LEAST_AGREEMENT = 0.4
"""Real recordings correlate with their own labels at over 0.8."""
_FEWEST_SIGHTINGS = 20
_LEAST_MOVEMENT = 0.01
"""Joints that move less than this in a stride (root mean square) say nothing of the clock [m]."""


def _movements(skeletons: Skeletons, joints: Ints) -> tuple[Floats, Floats]:
    """(time, joint, 3) over each stride [m], or 0 where that is unknown; and (time,) 1 where it is known."""
    start, end = skeletons.stamps[[0, -1]]
    times = start + np.arange(0, min(end - start, _LONGEST) + _STRIDE * _STEP, _STEP)
    positions, labelled = skeletons.at(times, joints)
    known = labelled[_STRIDE:] & labelled[:-_STRIDE]
    return (positions[_STRIDE:] - positions[:-_STRIDE]) * known[:, None, None], known.astype(np.float32)


def _correlate(seen: Floats, labelled: Floats) -> Floats:
    """(offset, ...) the sum of products at every overlap, from the one at which `labelled` is earliest."""
    products: Floats = fftconvolve(seen, labelled[::-1], axes=0)
    return products


@dataclass(frozen=True)
class Agreement:
    """How well labels and a model's bodies move together, at each offset between their clocks."""

    offsets: Floats
    """(offset,) added to the labels' times [s]."""
    scores: Floats
    """(offset,) up to 1: the correlation of the joints' movements, under the axes that suit it best."""

    @classmethod
    def of(cls, seen: Skeletons, labels: Skeletons) -> "Agreement | None":
        """By the joints that count fully. None if the model saw too little, or the labels hardly move."""
        if len(seen.stamps) < _FEWEST_SIGHTINGS:
            return None
        joints = np.flatnonzero(labels.weights == 1)
        ours, ours_known = _movements(seen, joints)
        theirs, theirs_known = _movements(labels, joints)
        ours_squared, theirs_squared = (np.square(each, dtype=float).sum((1, 2)) for each in (ours, theirs))
        if theirs_squared.sum() <= _LEAST_MOVEMENT**2 * len(joints) * theirs_known.sum() or not ours.any():
            return None
        covariance = sum(
            _correlate(ours[:, joint, :, None], theirs[:, joint, None, :]) for joint in range(len(joints))
        )
        energy = _correlate(ours_squared, theirs_known) * _correlate(ours_known, theirs_squared)
        # A short overlap correlates by chance, so each counts as at least half of the fullest.
        scale = np.sqrt(np.maximum(energy, energy.max() / 4))
        scores = np.linalg.svd(covariance, compute_uv=False).sum(1) / scale
        lags = np.arange(len(scores)) - (len(theirs) - 1)
        return cls(seen.stamps[0] - labels.stamps[0] + lags * _STEP, scores)

    def best_near(self, offset: float, within: float) -> float:
        """The highest score `within` so many seconds of an offset."""
        return float(self.scores[np.abs(self.offsets - offset) <= within].max(initial=0))


def choose_time_offset(agreement: Agreement | None, given: float | None, name: str) -> float:
    """Seconds to add to the labels' times: those `given`, unless they are plainly wrong, or an estimate."""
    if agreement is None:
        return given or 0.0
    best, top = float(agreement.offsets[agreement.scores.argmax()]), agreement.scores.max()
    if top < _LEAST_AGREEMENT:
        if given is None:
            raise RecordingError(
                f"The joints of {name} do not move as the person that the radar sees, on any clock "
                f"(correlation {top:.2f}). Check that they are of this recording. If so, give --time-offset."
            )
        return given
    if agreement.best_near(given or 0.0, _SAME) >= _AS_GOOD * top:
        return given or 0.0
    peaks, _ = find_peaks(agreement.scores, _AS_GOOD * top, distance=_APART / _STEP)
    nearest = sorted(agreement.offsets[peaks], key=lambda offset: abs(offset - (given or 0.0)))[:3] or [best]
    fitting = " or ".join(f"{offset:.2f}" for offset in nearest)
    if given is not None:
        raise RecordingError(
            f"The joints of {name} follow the radar's person with --time-offset {fitting}, not {given:.2f}. "
            "Give that, or leave it out. With --offset too, yours is taken as it is."
        )
    if len(peaks) > 1:
        raise RecordingError(
            f"The movements in {name} repeat, so that --time-offset {fitting} fit alike. Give the right one."
        )
    return best

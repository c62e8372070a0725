"""Checking a tensor's intensities: decibels, and glare."""

from collections import deque

import numpy as np

from ...core.arrays import Floats
from ...core.errors import UnsuitableInputError
from .inspection import DENSE, Inspection, Verdict, spread_sample

_SAMPLE = 256
_NEGATIVE = 0.62
"""Share of negative values that only a logarithm gives. Signed noise gives a half."""
_DECIBEL_SPAN = (8.0, 300.0)
"""From the faintest voxel to the brightest. Other logarithms span less."""
_ENOUGH = 40
"""Voxels behind a verdict on their scale."""
_ECHO = 300
"""So many voxels hold an echo, not only noise."""
_FLAT = 0.6
"""No echo's faintest voxel is brighter than this share of its peak."""
_SPIKE = 4.0
"""A voxel so many times brighter than every other is glare: an echo is several voxels wide."""
_LONE_FRAMES = 12
"""A faint reflector's one voxel flickers sooner than this."""
_PLACE = 0.15
"""Glare wanders less than this [m]."""


class DecibelCheck:
    """Turns a tensor in decibels into amplitudes, and refuses another logarithm."""

    def __init__(self) -> None:
        self.verdict = Verdict()
        self.in_decibels = False
        self._zero_is_absent = False

    def inspect(self, frame: Inspection) -> None:
        """See `Check`. It must be shown the frame as it came."""
        values = frame.points[:: len(frame.points) // _SAMPLE | 1, 3]
        lowest = np.fmin.reduce(values, initial=np.inf)
        if lowest >= 0:
            self._inspect_positive(frame, float(lowest))
            return
        values = frame.points[:: 1 + 40 * (len(frame.points) > DENSE), 3]
        given = values[np.isfinite(values) & (values != 0)]
        if len(given) < _ENOUGH:
            self.verdict.adjourn()
            return
        self._zero_is_absent = bool(np.count_nonzero(values == 0) > len(given))
        span = float(given.max()) - float(given.min())
        # Noise that had its mean taken off is negative too, but its echoes stand far above it.
        logarithmic = np.mean(given < 0) > _NEGATIVE and given.max() < -2 * float(given.min())
        if logarithmic and not self.in_decibels and not _DECIBEL_SPAN[0] < span < _DECIBEL_SPAN[1]:
            self._refuse("are negative")
        else:
            self.in_decibels |= bool(logarithmic)
            self.verdict.acquit()

    def _inspect_positive(self, frame: Inspection, lowest: float) -> None:
        if len(frame.points) < _ECHO:
            self.verdict.adjourn()
            return
        self.in_decibels = False
        if lowest > 0 and lowest > _FLAT * np.fmax.reduce(frame.points[:, 3]):
            self._refuse(f"are all over {_FLAT:.0%} of their peak")
        else:
            self.verdict.acquit()

    def _refuse(self, finding: str) -> None:
        self.verdict.accuse(
            UnsuitableInputError(
                f"The intensities {finding}, as decibels or another logarithm would be. Give linear "
                "amplitudes: 10 ** (dB / 20)."
            )
        )

    def linear(self, points: Floats) -> Floats:
        """A copy of (point, 4 or 5) points in decibels, with amplitudes instead."""
        decibels = points[:, 3]
        present = np.isfinite(decibels) & (decibels != 0) if self._zero_is_absent else np.isfinite(decibels)
        points = points.compress(present, 0)
        points[:, 3] = np.exp(points[:, 3].clip(-500, 500) * np.float32(np.log(10) / 20))
        return points


class GlareCheck:
    """Notices that a fixed, bright echo has raised the sensor's own threshold above any person's."""

    def __init__(self) -> None:
        self.verdict = Verdict()
        self._peaks: deque[float] = deque(maxlen=2)
        """Of the last frames inspected with somebody seen. The very last may already have been glare."""
        self._place = np.zeros(3, np.float32)
        self._lone_frames = 0

    def inspect(self, frame: Inspection) -> None:
        """See `Check`."""
        if frame.anyone_seen and not self.verdict.error:
            self._peaks.append(float(np.fmax.reduce(frame.sample[:, 3], initial=0)))
            self.verdict.dismiss()
            return
        voxels = frame.points if len(frame.points) <= DENSE else self._of_whole_tensor(frame)
        lit = voxels[:, 3] > 0
        voxels = voxels if lit.all() else voxels.compress(lit, 0)
        if not len(voxels) or not self._is_dazzling(voxels):
            self._lone_frames = 0
            self.verdict.dismiss()
            return
        place = spread_sample(voxels[None, voxels[:, 3].argmax()], 2)[:, :3].sum(0)
        stayed = np.abs(place - self._place).max() < _PLACE
        self._place = place
        self._lone_frames = self._lone_frames + 1 if stayed else 0
        faint = len(voxels) == 1 and not 0 < self._person < voxels[0, 3]
        if self._lone_frames < (_LONE_FRAMES if faint else 2):
            self.verdict.strikes = int(stayed or not self.verdict.strikes)
            return
        x, y, z = place
        self.verdict.accuse(
            UnsuitableInputError(
                f"The radar is dazzled: an echo at ({x:.1f}, {y:.1f}, {z:.1f}) m is so bright that the "
                "sensor's threshold hides people. Move or cover that object, or lower the threshold."
            )
        )

    @property
    def _person(self) -> float:
        """How bright a person is; 0 until one has been seen."""
        return min(self._peaks, default=0.0)

    @staticmethod
    def _of_whole_tensor(frame: Inspection) -> Floats:
        """All of its voxels if next to none is lit, as only then can a single one matter."""
        return frame.echoes if len(frame.echoes) > 2 else frame.points

    def _is_dazzling(self, voxels: Floats) -> bool:
        intensities = voxels[:, 3]
        faintest, peak = float(intensities.min()), float(intensities.max())
        if len(voxels) == 1 or 0 < self._person < faintest:
            return True
        second = float(np.partition(intensities, -2)[-2]) if peak > _SPIKE * faintest else peak
        return peak > _SPIKE * second and second < _SPIKE * faintest

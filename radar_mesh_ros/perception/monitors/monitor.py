"""Every check on one radar's input, behind one object."""

import math
from collections.abc import Sequence

import numpy as np

from ...core.arrays import Floats
from ...core.errors import UnsuitableInputError
from ...core.grid import Grid
from ...core.pose import Pose
from ..design import Radar
from ..detection import Sweep
from .calibration import MountingEstimate
from .clock import MAX_GAP, MAX_REORDER, Clock
from .freezing import FreezeWatch
from .inspection import DENSE, Check, Inspection, is_at
from .intensity import DecibelCheck, GlareCheck
from .mounting import MountingWatch
from .placement import ElevationCheck, PlacementCheck
from .radars import POINTS, RADARS, TENSOR, KindCheck
from .scenery import CoverCheck, MotionCheck

_FIRST_FRAMES = 6
"""Frames with points that are all inspected, at the start and after a pause."""
_ALERT_PERIOD = 0.45
"""Seconds between inspections while nobody is seen, or the radar may be moving."""
_CALM_PERIOD = 1.9
"""Seconds between inspections while somebody is seen, who would be held if a fault hid them."""
_SURGE = 8
"""A frame with so many times more or fewer points than the last one inspected is inspected too."""
_REPLUGGED = 10.0
"""[s]."""
_SETTLING = 1.0
"""A radar is at rest once its pose has stayed the same for so long [s]."""
_REVERSE = np.array([1, 1, 1, 1, -1], np.float32)


class Monitor:
    """Watches the frames that one model is given. It notices pauses and new mountings by itself.

    Args:
        radar: The kind that the model reads.
        grid: The model's, which a tensor must fill. By default, the usual one.
    """

    def __init__(self, radar: Radar, grid: Grid | None = None) -> None:
        self._kind = RADARS[radar]
        self._grid = grid or Grid()
        self.forget()

    def forget(self) -> None:
        """Start without a verdict, as another radar may have been plugged in."""
        self._clock = Clock()
        self._freeze = FreezeWatch()
        self._mounting = MountingWatch(self._kind)
        self._decibels = DecibelCheck() if self._kind is TENSOR else None
        self._checks: list[Check] = [KindCheck(self._kind)] if self._kind in (TENSOR, POINTS) else []
        self._placement = PlacementCheck(self._grid if self._kind is TENSOR else None)
        self._checks += [self._placement, ElevationCheck()]
        self._checks += [GlareCheck()] if self._kind is TENSOR else [CoverCheck(), MotionCheck()]
        self._verdicts = [each.verdict for each in (*self._checks, self._decibels, self._freeze) if each]
        self._anyone_seen = False
        self._blind = False
        self._urgent = _FIRST_FRAMES
        self._inspected_at = -math.inf
        self._inspected_count = 0
        self._resting_pose: Pose | None = None
        self._at_rest = True
        self._moved_at = -math.inf

    @property
    def mounting_estimate(self) -> MountingEstimate | None:
        """What the last walkers imply; None until somebody has walked."""
        return self._mounting.estimate

    @property
    def suspicion(self) -> str:
        """What may be wrong, though not plainly enough to refuse the frames; usually empty."""
        for verdict in self._verdicts:
            if verdict.suspicion:
                return verdict.suspicion
        return self._mounting.verdict.suspicion

    def admit(self, points: Floats, stamp: float, pose: Pose) -> tuple[Floats, float]:
        """Check a frame before stage 1, and return it with whatever is certainly wrong put right.

        Args:
            points: float32 (point, 4 or 5), as in `Frame.points`. They are never written to.
            stamp: The frame's time [s].
            pose: Of the sensor at that time.

        Raises:
            FrameError: The radar is blind. The message gives the cause.
        """
        stamp = self._clock.tick(stamp)
        now, count = self._clock.now, len(points)
        if not -MAX_REORDER <= self._clock.interval <= MAX_GAP:
            self._reopen()
        self._mounting.declare(pose.mount)
        self._note_pose(pose)
        if self._mounting.reverses_doppler and points.shape[1] == 5:
            points = points * _REVERSE
        if count <= DENSE:
            self._freeze.note(points, now, self._anyone_seen)
        period = _CALM_PERIOD if self._anyone_seen and self._kind is TENSOR else _ALERT_PERIOD
        if self._urgent or now - self._inspected_at > period or self._is_unlike(count):
            points = self._inspect(points, pose, now)
        elif self._decibels and self._decibels.in_decibels:
            points = self._decibels.linear(points)
        if self._blind or self._freeze.verdict.error:
            self._refuse(points)
        return points, stamp

    def _is_unlike(self, count: int) -> bool:
        """Whether a frame of so many points may be another source's than the last one inspected."""
        return count > _SURGE * (self._inspected_count + 1) or 0 < _SURGE * count < self._inspected_count

    def _refuse(self, points: Floats) -> None:
        """Raise the first verdict's error. Points out of place may yet show the true mounting."""
        error = next(verdict.error for verdict in self._verdicts if verdict.error)
        if error is self._placement.verdict.error and self._at_rest:
            self._mounting.note(points, self._clock.now, anyone_seen=False)
            if self._mounting.verdict.suspicion:
                raise UnsuitableInputError(f"{error} {self._mounting.verdict.suspicion}")
        raise error.with_traceback(None)

    def observe(
        self, sweep: Sweep, centres: Sequence[Sequence[float]], velocities: Sequence[Sequence[float]]
    ) -> None:
        """Note the admitted frame, and the seen people's world centres [m] and velocities [m/s].

        Raises:
            UnsuitableInputError: Walkers have shown that the mounting is grossly wrong.
        """
        self._anyone_seen = len(centres) > 0
        if self._at_rest:
            self._mounting.note(sweep.points, self._clock.now, self._anyone_seen)
        if error := self._mounting.verdict.error:
            raise error.with_traceback(None)

    def _reopen(self) -> None:
        """After a jump in time the source may be another. After a long pause, it has a clean slate."""
        if self._clock.interval > _REPLUGGED:
            for verdict in self._verdicts:
                verdict.dismiss()
        self._urgent = _FIRST_FRAMES

    def _inspect(self, points: Floats, pose: Pose, now: float) -> Floats:
        """Run every check, and return the points with linear intensities."""
        frame = Inspection(points, pose, now, self._anyone_seen, self._at_rest)
        if self._decibels:
            self._decibels.inspect(frame)
            if self._decibels.in_decibels:
                frame = Inspection(self._decibels.linear(points), pose, now, self._anyone_seen, self._at_rest)
        if len(points) > DENSE:
            self._freeze.note(frame.echoes, now, lively=len(frame.echoes) > 1)
        for check in self._checks:
            check.inspect(frame)
        self._blind = any(verdict.error for verdict in self._verdicts)
        repeating = len(points) > DENSE and len(frame.echoes) > 1 and self._freeze.repeats > 0
        doubtful = self._blind or repeating or any(verdict.strikes for verdict in self._verdicts)
        self._urgent = max(self._urgent - (len(points) > 0), doubtful)
        self._inspected_at, self._inspected_count = now, len(points)
        return frame.points

    def _note_pose(self, pose: Pose) -> None:
        self._resting_pose = self._resting_pose or pose
        if not is_at(pose, self._resting_pose):
            self._resting_pose, self._moved_at = pose, self._clock.now
        self._at_rest = self._clock.now - self._moved_at > _SETTLING

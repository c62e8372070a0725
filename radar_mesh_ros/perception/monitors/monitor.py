"""Every check on one radar's input, behind one object."""

from collections.abc import Sequence
from typing import Any

from ...core.arrays import Floats
from ...core.pose import Pose
from ..design import Radar
from ..suitability import Suitability
from .mounting import MountingEstimate


class Monitor:
    """Watches the frames that one model is given. It notices pauses and new mountings by itself."""

    def __init__(self, radar: Radar) -> None:
        self._suitability = Suitability(radar)
        self.forget()

    def forget(self) -> None:
        """Start without a verdict, as another radar may have been plugged in."""
        self._suitability.forget()
        self._stamp: float | None = None
        self.mounting_estimate: MountingEstimate | None = None
        """None until somebody has walked about for long enough."""

    @property
    def suspicion(self) -> str:
        """What may be wrong, though not plainly enough to refuse the frames; usually empty."""
        return self._suitability.suspicion

    def admit(self, points: Floats, stamp: float, pose: Pose) -> tuple[Floats, float]:
        """Check a frame before stage 1, and return it with whatever is certainly wrong put right.

        Args:
            points: float32 (point, 4 or 5), as in `Frame.points`. They are never written to.
            stamp: The frame's time [s].
            pose: Of the sensor at that time.

        Raises:
            FrameError: The radar is blind. The message gives the cause.
        """
        elapsed = 0.0 if self._stamp is None else stamp - self._stamp
        self._stamp = stamp
        if elapsed > 1:
            self._suitability.forget()
        self._suitability.check(points, len(points), elapsed if 1e-3 <= elapsed <= 1 else 0.1)
        return points, stamp

    def observe(
        self, sweep: Any, centres: Sequence[Sequence[float]], velocities: Sequence[Sequence[float]]
    ) -> None:
        """Note the admitted frame's `Sweep`, and the seen people's world centres [m] and velocities [m/s]."""

"""Telling input that a model cannot read from a room that is merely empty."""

from collections.abc import Sequence

import numpy as np

from ..core.arrays import Floats
from ..core.body.person import Person, State
from ..core.errors import UnsuitableInputError, WrongModelError
from ..core.pose import Mount
from .design import Radar

WINDOW = 2.0
"""Seconds of frames behind each verdict."""
_MODELS = {"tensor": ("an imaging radar's tensor", "vayyar"), "points": ("a sparse point cloud", "ti")}
_SAMPLE = 200
_FEW = 8
"""Frames with fewer points than this say nothing about the radar."""


def kind_of(counts: Sequence[int], sideways: Floats) -> Radar | None:
    """Which kind of radar gave frames with these numbers of points, if that is plain.

    A nearly empty tensor has as few points as a TI frame, but they still lie on its lattice, so that
    no two of their (point,) `sideways` coordinates [m] differ by just a few millimetres.
    """
    typical = np.median(counts)
    gaps = np.diff(np.unique(sideways[np.isfinite(sideways)]))
    on_lattice = np.count_nonzero((gaps > 0.0015) & (gaps < 0.008)) < 5
    if typical >= 1500 or (typical >= 200 and on_lattice):
        return "tensor"
    return "points" if _FEW <= typical < 1000 and not on_lattice else None


def radar_of(counts: Sequence[int], sideways: Floats) -> Radar:
    """As `kind_of`, for a whole recording, which is points unless it is plainly tensors."""
    return kind_of(counts, sideways) or "points"


class Suitability:
    """Watches the frames that a model is given."""

    def __init__(self, radar: Radar) -> None:
        self._radar = radar
        self.forget()

    def forget(self) -> None:
        """Start without a verdict, as another radar may have been plugged in."""
        self._kind = self._radar
        self._level_points = 0
        self._has_elevation = False
        self.suspicion = ""
        """What may be wrong, in words; empty if nothing."""
        self._restart()

    def _restart(self) -> None:
        self._counts: list[int] = []
        self._sideways: list[Floats] = []
        self._usable = 0
        self._seconds = 0.0

    def _lacks_elevation(self, points: Floats) -> bool:
        """Whether many points have come, and none has ever left the plane z = 0."""
        if not self._has_elevation:
            heights = points[points[:, 0] > 0, 2]
            self._has_elevation = bool((np.abs(heights) > 0).any())
            self._level_points += int(np.count_nonzero(heights == 0))
        return not self._has_elevation and self._level_points >= 2 * _FEW

    def check(self, points: Floats, usable: int, elapsed: float) -> None:
        """Note a frame with `usable` points in the grid. Raise while the input plainly does not suit."""
        if self._kind != self._radar and kind_of([len(points)], points[:_SAMPLE, 1]) == self._radar:
            self.forget()
        self._counts.append(len(points))
        self._sideways.append(points[:_SAMPLE, 1].copy())
        self._usable += usable
        self._seconds += elapsed
        if self._seconds >= WINDOW:
            # A quiet spell settles nothing, so the last plain verdict stands.
            if self._radar != "pseudo":
                self._kind = kind_of(self._counts, np.concatenate(self._sideways)) or self._kind
            lost = np.median(self._counts) >= _FEW and self._usable == 0
            self.suspicion = (
                "No point is usable. Check that they are in metres, with x forward, and check mount_height."
                if lost
                else ""
            )
            self._restart()
        if self._radar != "tensor" and self._lacks_elevation(points):
            raise UnsuitableInputError(
                "Every point has z = 0: this radar gives no elevation, and a body cannot be recovered "
                "without it. Use a configuration that enables the elevation antennas."
            )
        if self._kind != self._radar:
            (given, model), (wanted, _) = _MODELS[self._kind], _MODELS[self._radar]
            raise WrongModelError(
                f"The input is {given}, but the model reads {wanted}. Use the model '{model}'.", model
            )


class FootWatch:
    """Suspects the mounting when, for most of many frames, nobody touches the floor."""

    FRAMES = 50
    TOLERANCE = 0.25
    """[m]."""

    def __init__(self) -> None:
        self._heights: list[float] = []
        self._suspicion = ""

    def __call__(self, people: Sequence[Person], mount: Mount) -> str:
        """Note a frame's people, and say what may be wrong; empty if nothing."""
        lowest = [
            float(mount.to_floor(person.joints)[:, 2].min())
            for person in people
            if person.state == State.SEEN
        ]
        self._heights += sorted(lowest, key=abs)[:1]
        if len(self._heights) == self.FRAMES:
            height, self._heights = float(np.median(self._heights)), []
            side = "above" if height > 0 else "below"
            text = f"Feet are {abs(height):.1f} m {side} the floor. Check mount_height and mount_pitch."
            self._suspicion = text if abs(height) > self.TOLERANCE else ""
        return self._suspicion

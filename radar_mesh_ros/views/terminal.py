"""The radar's points beside the recovered bodies, in braille dots."""

from collections.abc import Sequence

import numpy as np

from ..core.arrays import Floats
from ..core.body.person import Person
from ..core.frames import Frame
from ..core.pose import Pose
from .captions import label
from .palette import SPARSE, strongest
from .screen import Screen

_COLUMNS, _ROWS = 36, 17
_FINEST_DOT = 0.033
"""Metres per dot, unless people are too far apart for it. A character has 2 x 4."""
_BITS = np.array([[1, 8], [2, 16], [4, 32], [64, 128]])
_BRAILLE = 0x2800
_ARM_ROOM = 0.8
"""Kept in the picture on each side of a pelvis [m]."""
_STRONG = 0.2
"""Points under this share of the peak are left out of a tensor's picture."""
_LOG_PERIOD = 3.0


def _dots(xyz: Floats, middle: float, dot: float) -> list[str]:
    """(point, 3) positions [m, floor frame] seen level from the radar, with y = `middle` in the centre."""
    row = 4 * _ROWS - 2 - xyz[:, 2] / dot
    column = _COLUMNS + (middle - xyz[:, 1]) / dot
    image = np.histogram2d(row, column, (4 * _ROWS, 2 * _COLUMNS), ((0, 4 * _ROWS), (0, 2 * _COLUMNS)))[0] > 0
    codes = np.einsum("rick,ik->rc", image.reshape(_ROWS, 4, _COLUMNS, 2), _BITS)
    return ["".join(chr(_BRAILLE + code) for code in line) for line in codes]


class TerminalView:
    """Redraws in place on a terminal. Into a file or pipe, it prints a picture every few seconds."""

    def __init__(self) -> None:
        self._screen = Screen()
        self._drawn_at: float | None = None
        self._middle = 0.0

    def __call__(self, frame: Frame, people: Sequence[Person], pose: Pose) -> None:
        """Show one frame."""
        recently = self._drawn_at is not None and 0 <= frame.stamp - self._drawn_at < _LOG_PERIOD
        if not self._screen.live and (recently or not people):
            return
        self._drawn_at = frame.stamp
        mount = pose.mount
        dot = self._follow([float(mount.to_floor(person.joints[0])[1]) for person in people])
        points = strongest(frame.points)
        if len(points) > SPARSE:
            points = points[points[:, 3] > _STRONG * points[:, 3].max()]
        surface = np.concatenate([np.zeros((0, 3)), *(person.vertices for person in people)])
        left, right = (_dots(mount.to_floor(xyz), self._middle, dot) for xyz in (points[:, :3], surface))
        captions = [
            f"person {label(person)}: pelvis at ({person.x:.2f}, {person.y:.2f}, {person.z:.2f}) m, "
            f"confidence {person.confidence:.2f}"
            for person in people
        ]
        title = f"{'radar/tensor':^{_COLUMNS}} {'human_mesh':^{_COLUMNS}}"
        self._screen.draw([title, *map(" ".join, zip(left, right, strict=True)), *(captions or ["nobody"])])

    def _follow(self, sideways: Sequence[float]) -> float:
        """Move no more than keeps these places [m] in the picture, and return the metres per dot."""
        if not sideways:
            return _FINEST_DOT
        low, high = min(sideways) - _ARM_ROOM, max(sideways) + _ARM_ROOM
        half_width = max(_COLUMNS * _FINEST_DOT, (high - low) / 2)
        self._middle = min(max(self._middle, high - half_width), low + half_width)
        return half_width / _COLUMNS

"""The radar's points beside the recovered bodies, in braille dots."""

import sys
from collections.abc import Sequence

import numpy as np

from ..core.arrays import Floats
from ..core.body.person import Person
from ..core.frames import Frame
from ..core.pose import Mount

_COLUMNS, _ROWS = 36, 17
_DOT = 0.033
"""Metres per dot. A character has 2 x 4."""
_BITS = np.array([[1, 8], [2, 16], [4, 32], [64, 128]])
_LOG_PERIOD = 3.0


def _dots(xyz: Floats, middle: float) -> list[str]:
    """(point, 3) positions [m, floor frame] as the radar faces them, with y = `middle` in the centre."""
    row, column = 4 * _ROWS - 2 - xyz[:, 2] / _DOT, _COLUMNS + (middle - xyz[:, 1]) / _DOT
    image = np.histogram2d(row, column, (4 * _ROWS, 2 * _COLUMNS), ((0, 4 * _ROWS), (0, 2 * _COLUMNS)))[0] > 0
    codes = np.einsum("rick,ik->rc", image.reshape(_ROWS, 4, _COLUMNS, 2), _BITS)
    return ["".join(chr(0x2800 + code) for code in line) for line in codes]


class TerminalView:
    """Redraws in place on a terminal. Into a file or pipe, it prints a picture every few seconds."""

    def __init__(self) -> None:
        self._drawn_at: float | None = None

    def __call__(self, frame: Frame, people: Sequence[Person], mount: Mount) -> None:
        """Show one frame."""
        live = sys.stdout.isatty()
        if not live and (
            not people or (self._drawn_at is not None and frame.stamp - self._drawn_at < _LOG_PERIOD)
        ):
            return
        intensity = frame.points[:, 3]
        strong = frame.points[intensity > 0.2 * intensity.max(initial=0), :3]
        surface = np.concatenate([np.zeros((0, 3)), *(person.vertices for person in people)])
        left, right = (_dots(mount.to_floor(xyz), 0.2) for xyz in (strong, surface))
        captions = [
            f"person {p.id}: pelvis at ({p.x:.2f}, {p.y:.2f}, {p.z:.2f}) m, confidence {p.confidence:.2f}"
            for p in people
        ]
        lines = [
            f"{'radar/tensor':^{_COLUMNS}} {'human_mesh':^{_COLUMNS}}",
            *map(" ".join, zip(left, right, strict=True)),
            f"{next(iter(captions), 'nobody'):72}",
        ]
        text = (
            (f"\x1b[{len(lines)}F" if live and self._drawn_at is not None else "") + "\n".join(lines) + "\n"
        )
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()
        self._drawn_at = frame.stamp

"""Everyone as a table of text."""

import math
import time
from collections.abc import Callable, Sequence

import numpy as np

from .captions import condition, distance, headcount, height
from .screen import Screen
from .station import Glance, radars_near

_HEADING = "     id  distance  height       x       y   speed  confidence  posture"
_UNITS = "                m       m       m       m     m/s"
_LIVE_PERIOD = 0.2
_LOG_PERIOD = 1.0


def _printable(text: str) -> str:
    """Without the control characters by which another node's words could drive the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def table(glances: Sequence[Glance]) -> list[str]:
    """For each station its state, and then a row for each person, in the world frame."""
    lines = []
    for glance in glances:
        lines.append(
            _printable(
                f"{glance.name}  {glance.rate:.1f} Hz  {headcount(glance.people)}  "
                f"{glance.level.name}: {glance.message}"
            )
        )
        if glance.people:
            radars = radars_near(glance, glances)
            lines += [_HEADING, _UNITS]
            lines += [
                f"{person.id:7} {distance(person, radars):9.2f} {height(person):7.2f} {person.x:7.2f} "
                f"{person.y:7.2f} {np.linalg.norm(person.velocity):7.2f} {person.confidence:11.2f}  "
                f"{condition(person) or 'unknown'}"
                for person in glance.people
            ]
    return lines or ["Waiting for a human_mesh topic. Start the nodes, in the same ROS domain."]


class TableView:
    """Redraws in place on a terminal. Into a file or pipe, it prints once a second."""

    def __init__(self, look: Callable[[], Sequence[Glance]]) -> None:
        self._look = look
        self._screen = Screen()
        self._drawn_at = -math.inf

    def refresh(self) -> None:
        """Draw the table if it is due."""
        now = time.monotonic()
        if now - self._drawn_at >= (_LIVE_PERIOD if self._screen.live else _LOG_PERIOD):
            self._drawn_at = now
            self._screen.draw(table(self._look()))

"""Text that is redrawn in place on a terminal, and appended to a file or pipe."""

import shutil
import sys
import textwrap
from collections.abc import Sequence


class Screen:
    """Standard output."""

    def __init__(self) -> None:
        self.live = sys.stdout.isatty()
        self._drawn = 0

    def draw(self, lines: Sequence[str]) -> None:
        """On a terminal, in place of the last lines drawn."""
        erase = ""
        if self.live:
            # The cursor goes back up by a count of rows, so none may wrap or scroll off unnoticed.
            columns, rows = shutil.get_terminal_size()
            lines = [row for line in lines for row in textwrap.wrap(line, columns) or [""]][-(rows - 1) :]
            erase = f"\x1b[{self._drawn}F\x1b[J" if self._drawn else ""
            self._drawn = len(lines)
        sys.stdout.flush()
        sys.stdout.buffer.write((erase + "\n".join(lines) + "\n").encode())
        sys.stdout.buffer.flush()

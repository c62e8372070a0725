"""Tables of numbers in text files, as programs and spreadsheets save them, read a block at a time."""

import csv
import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.errors import RecordingError
from ..source import say_cut_off
from .times import parse_time

SUFFIXES = (".csv", ".tsv", ".txt")
MAX_LINE = 1 << 20
"""Characters."""
_SEPARATORS = ",;\t| "
_HEADER_LINES = 100
"""How far down the header may be."""
_BLOCK_CELLS = 100_000
_NOTHING = ("", "nan", "na", "n/a", "#n/a", "none", "null", "-")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
"""Such as 1,234: a thousand and more, or little over one."""
_HUNDREDS = re.compile(r"[-+]?[1-9]\d\d")

Row = list[str]
HeaderFinder = Callable[[Sequence[Row]], Row | None]
"""From the rows down to some line, the names of the columns if that line ends the header."""


class Block(NamedTuple):
    """Some rows."""

    lines: Ints
    """(row,) where each is in the file, from 1."""
    values: Floats
    """(row, column), with NaN for an empty cell."""


def plain_name(name: str) -> str:
    """A column's name in lower-case letters and digits alone."""
    return re.sub(r"[^a-z0-9]", "", name.lower().replace("\N{MICRO SIGN}", "u"))


class Table:
    """A file of separated values under a header. Titles above it, comments and empty rows are passed over."""

    def __init__(self, path: Path, find_header: HeaderFinder, example: str) -> None:
        """`example` is a header that `find_header` accepts, for a user whose file has none."""
        self.path = path
        self._last_line = ""
        for self._separator in _SEPARATORS:
            above: list[Row] = []
            with self._rows() as rows:
                for self._header_line, row in islice(rows, _HEADER_LINES):
                    above.append(row)
                    if names := find_header(above):
                        self.names, self._header = names, row
                        return
        raise RecordingError(f"{path} has no header like {example}. Add one, and save it as CSV UTF-8.")

    def _lines(self) -> Iterator[str]:
        with self.path.open(encoding="utf-8-sig", errors="replace") as file:
            while line := file.readline(MAX_LINE):
                if len(line) == MAX_LINE:
                    raise RecordingError(f"{self.path} has a line of over {MAX_LINE:,} characters. Check it.")
                self._last_line = line
                yield line.replace("\0", "\ufffd")

    @contextmanager
    def _rows(self) -> Iterator[Iterator[tuple[int, Row]]]:
        reader = csv.reader(self._lines(), delimiter=self._separator, skipinitialspace=True)
        try:
            yield ((reader.line_num, row) for row in reader)
        except csv.Error as error:
            raise RecordingError(f"{self.path}, line {reader.line_num}: {error}. Correct it.") from error

    def _cells(self, columns: Sequence[int]) -> Iterator[tuple[int, Sequence[str]]]:
        """The line and the wanted cells of each row of data."""
        width, wanted, needed = len(self._header), itemgetter(*columns), max(columns) + 1
        with self._rows() as rows:
            for line, row in rows:
                if line <= self._header_line or not any(row) or row[0][:1] == "#" or row == self._header:
                    continue
                if len(row) < width and not self._last_line.endswith("\n"):
                    say_cut_off(self.path)
                elif len(row) == width or (len(row) >= needed and not "".join(row[width:]).strip()):
                    yield line, wanted(row)
                elif "".join(row).strip():
                    raise RecordingError(
                        f"{self.path}, line {line} has {len(row)} cells for {width} columns. Correct it, and "
                        "write decimals with a point."
                    )

    def _decimal_mark(self, columns: Sequence[int], cells: Sequence[Sequence[str]]) -> str:
        for column, texts in zip(columns, zip(*cells, strict=True), strict=True):
            marked = [text.strip() for text in texts if "," in text or "." in text]
            if marked and all(map(_GROUPED.fullmatch, marked)) and any(map(_HUNDREDS.fullmatch, texts)):
                raise RecordingError(
                    f"In {self.path}, {self.names[column]} has '{marked[0]}', which may be over a thousand "
                    "or not. Save numbers without thousands separators."
                )
        numbers = [text for row in cells for text in row if ":" not in text]
        return "," if sum("," in text for text in numbers) > sum("." in text for text in numbers) else "."

    def _number(self, text: str, mark: str, line: int, column: int, is_time: bool) -> float:
        text = text.strip()
        try:
            if text.lower() in _NOTHING:
                return math.nan
            if is_time and ":" in text:
                return parse_time(text)
            return float(text if mark == "." else text.replace(".", "?").replace(",", "."))
        except (ValueError, OverflowError, OSError):
            form = "seconds, or a time like 2026-01-31 12:00:00.250" if is_time else "a plain number"
            raise RecordingError(
                f"{self.path}, line {line}: {self.names[column][:40]} is {text[:40]!r}. Give {form}, "
                f"with '{mark}' for decimals."
            ) from None

    def blocks(self, columns: Sequence[int], time_column: int | None = None) -> Iterator[Block]:
        """The values of two or more `columns`. Those of `time_column` may be dates, and are then seconds."""
        rows, mark = self._cells(columns), ""
        while block := list(islice(rows, _BLOCK_CELLS // len(columns) + 1)):
            lines, cells = zip(*block, strict=True)
            mark = mark or self._decimal_mark(columns, cells)
            values = np.empty((len(cells), len(columns)))
            for index, (column, texts) in enumerate(zip(columns, zip(*cells, strict=True), strict=True)):
                try:
                    if mark != ".":
                        raise ValueError(mark)
                    values[:, index] = list(map(float, texts))
                except ValueError:
                    values[:, index] = [
                        self._number(text, mark, line, column, column == time_column)
                        for line, text in zip(lines, texts, strict=True)
                    ]
            yield Block(np.array(lines), values)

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
_MARKED = re.compile(r"[^:.,]*[.,][^:]*")
"""A number, not a time of day, with a point or a comma."""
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


def _with_point(text: str) -> str:
    """A number with a decimal comma as `float` takes it. One with a point in it becomes no number."""
    return text.replace(".", "?").replace(",", ".")


def _is_units(row: Row) -> bool:
    return any(row) and all(re.fullmatch(r"\D{0,10}", cell) for cell in row)


def _with_unit(name: str, unit: str) -> str:
    adds_nothing = unit.lower() in _NOTHING or plain_name(name).endswith(plain_name(unit))
    return name if adds_nothing else f"{name} ({unit.strip('()[] ')})"


class Table:
    """A file of separated values under a header, which may end in a row of units.

    Titles above it, comments and empty rows are passed over.
    """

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
                        line, units = next(rows, (0, []))
                        if len(units) == len(names) and _is_units(units):
                            self.names, self._header_line = list(map(_with_unit, names, units)), line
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

    def _decimal_marks(self, columns: Sequence[int], cells: Sequence[Sequence[str]]) -> list[str]:
        """For each column's `cells`. One whose marks may all part thousands goes by the other columns."""
        marked = [[text.strip() for text in texts if _MARKED.fullmatch(text)] for texts in cells]
        marks = ["," if 2 * sum("," in text for text in texts) > len(texts) else "." for texts in marked]
        doubtful = [all(map(_GROUPED.fullmatch, texts)) for texts in marked]
        certain = {mark for mark, doubt in zip(marks, doubtful, strict=True) if not doubt}
        certain = certain or (set() if self._separator == ";" else {"."})
        for index, column in enumerate(columns):
            is_plain = certain == {marks[index]} and not any(map(_HUNDREDS.fullmatch, cells[index]))
            if marked[index] and doubtful[index] and not is_plain:
                raise RecordingError(
                    f"In {self.path}, {self.names[column][:40]} has '{marked[index][0]}', which may be over "
                    "a thousand or not. Save numbers without thousands separators."
                )
        usual = "," if certain == {","} else "."
        return [mark if texts else usual for mark, texts in zip(marks, marked, strict=True)]

    def _number(self, text: str, mark: str, line: int, column: int, is_time: bool) -> float:
        text = text.strip().replace("\N{MINUS SIGN}", "-")
        try:
            if text.lower() in _NOTHING:
                return math.nan
            if is_time and ":" in text:
                return parse_time(text)
            return float(text if mark == "." else _with_point(text))
        except (ValueError, OverflowError, OSError):
            form = "seconds, or a time like 2026-01-31 12:00:00.250" if is_time else "a plain number"
            raise RecordingError(
                f"{self.path}, line {line}: {self.names[column][:40]} is {text[:40]!r}. Give {form}, "
                f"with '{mark}' for decimals."
            ) from None

    def blocks(self, columns: Sequence[int], time_column: int | None = None) -> Iterator[Block]:
        """The values of two or more `columns`. Those of `time_column` may be dates, and are then seconds."""
        rows = self._cells(columns)
        marks: list[str] = []
        while block := list(islice(rows, _BLOCK_CELLS // len(columns) + 1)):
            lines, by_row = zip(*block, strict=True)
            cells = list(zip(*by_row, strict=True))
            marks = marks or self._decimal_marks(columns, cells)
            values = np.empty((len(lines), len(columns)))
            for index, (column, texts, mark) in enumerate(zip(columns, cells, marks, strict=True)):
                try:
                    values[:, index] = list(map(float, texts if mark == "." else map(_with_point, texts)))
                except ValueError:
                    values[:, index] = [
                        self._number(text, mark, line, column, column == time_column)
                        for line, text in zip(lines, texts, strict=True)
                    ]
            yield Block(np.array(lines), values)

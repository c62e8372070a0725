"""The checks of `radar-mesh doctor`."""

from collections.abc import Iterator
from typing import Literal

Findings = Iterator[tuple[Literal["ok", "note", "PROBLEM"], str]]

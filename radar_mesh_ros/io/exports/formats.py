"""Which kind of file a name asks for."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from ...core.errors import SettingError
from .amass import write_amass
from .bvh import write_bvh
from .motions import write_motions
from .results import Result
from .rows import write_arrays, write_table

Writer = Callable[[Iterable[Result], Path], list[Path]]
"""Writes all the results or nothing, and returns the files that it made."""
_WRITERS: dict[tuple[str, str], Writer] = {
    (".npz", ""): write_arrays,
    (".npz", "amass"): partial(write_motions, write_amass),
    (".csv", ""): write_table,
    (".bvh", ""): partial(write_motions, write_bvh),
    (".bvh", "rigid"): partial(write_motions, partial(write_bvh, rigid=True)),
}
"""By suffix and variant."""


def writer_for(path: Path, variant: str = "") -> Writer:
    """By the path's suffix, in either case. `variant` is `amass`, `rigid` or empty."""
    if writer := _WRITERS.get((path.suffix.lower(), variant)):
        return writer
    suffixes = ", ".join(suffix for suffix, each in _WRITERS if each == variant)
    how = f" with --{variant}" if variant else ""
    raise SettingError(f"{path} has no suffix that can be written{how}. End its name in {suffixes}.")

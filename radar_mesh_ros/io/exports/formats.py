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
_WRITERS: dict[str, Writer] = {
    ".npz": write_arrays,
    ".csv": write_table,
    ".bvh": partial(write_motions, write_bvh),
}


def writer_for(path: Path, amass: bool = False) -> Writer:
    """By the path's suffix, in either case."""
    suffix = path.suffix.lower()
    if suffix not in _WRITERS:
        raise SettingError(
            f"{path} has no suffix that can be written. End its name in one of {', '.join(_WRITERS)}."
        )
    if amass and suffix != ".npz":
        raise SettingError(f"--amass writes an .npz file, which {path} is not. Change one of them.")
    return partial(write_motions, write_amass) if amass else _WRITERS[suffix]

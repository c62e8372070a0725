"""milliFlow (Ding et al. 2024): a clip is a folder of JSON files, each a frame's CFAR points."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ...core.arrays import Floats
from ...core.errors import FrameError, SettingError
from ..messages.clouds import axes_matrix
from ..source import Source, at_rate

_RATE = 10.0
"""Assumed, as the files have no times."""


def samples(folder: Path) -> list[Path]:
    """A clip's files, in the order of the number that ends each name."""
    numbered = {path: re.search(r"\d+$", path.stem) for path in folder.glob("[!.]*.json")}
    return [path for _, path in sorted((int(found[0]), path) for path, found in numbered.items() if found)]


def open_clip(paths: Sequence[Path], axes: str, rate: float | None) -> Source:
    """Each sample's `pc1`."""
    if not axes:
        raise SettingError(
            "milliFlow does not say which way its x, y and z point. Say so with axes, such as "
            "--axes right,forward,up."
        )
    turn = axes_matrix(axes)

    def clouds() -> Iterator[Floats | FrameError]:
        for path in paths:
            try:
                rows = json.loads(path.read_bytes())["pc1"]
                points = np.array(rows, np.float32)[:, [0, 1, 2, 3]] if rows else np.zeros((0, 4), np.float32)
            except (ValueError, LookupError, TypeError, RecursionError) as error:
                yield FrameError(
                    f"{path} is not a milliFlow sample, with x y z intensity in `pc1` ({error!r}). "
                    "Check the download."
                )
            else:
                if turn is not None:
                    points[:, :3] = points[:, :3] @ turn
                yield points

    return Source(str(paths[0].parent), lambda: at_rate(clouds(), rate or _RATE), model="ti")

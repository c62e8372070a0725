"""A clip: one `.npz` with a sparse radar's points, their times, its mounting and, optionally, labels."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Bools, Floats
from ...core.body.skeleton import LIMB_JOINTS
from ...core.frames import Frame, check_point_count
from ...core.pose import Mount
from ..source import Source
from .archives import checked, checked_stamps, opened_archive
from .ti_captures import RATE
from .times import advancing

ARRAYS = {"points", "counts"}
"""An archive with these is a clip."""
CLIP_LIMBS = sorted(LIMB_JOINTS)
"""The joints of `limbs`: knees, ankles, shoulders, elbows and wrists, each left then right."""


@dataclass(frozen=True)
class Clip:
    """Some seconds or minutes of one fixed radar."""

    stamps: Floats
    """(frame,) [s]."""
    frames: list[Floats]
    """Each frame's float32 `Frame.points`."""
    mount: Mount | None
    about: dict[str, Any]
    """Whatever the file says of itself, such as `source`, `group`, `use` and `place`."""
    path: Floats | None = None
    """(frame, 2) where the one person is [m, floor frame]."""
    scored: Bools | None = None
    """(frame,) where `path` counts; None without a `path`."""
    limbs: Floats | None = None
    """(frame, 10, 3) `CLIP_LIMBS` [m, floor frame], less an unknown offset in each frame."""


def _mount(about: dict[str, Any]) -> Mount | None:
    if about.get("mount_height") is None:
        return None
    return Mount(*(float(about.get(f"mount_{name}", 0)) for name in ("height", "pitch", "roll")))


def load_clip(path: Path) -> Clip:
    """Read a clip whole."""
    fix = "Save `points` (point, 4 or 5), `counts` (frame,), `stamps` (frame,) and the JSON text `about`."
    with opened_archive(path, "clip", fix) as arrays:
        about = dict(json.loads(arrays["about"].item())) if "about" in arrays else {}
        stamps = checked_stamps(arrays)
        count = len(stamps)
        counts = checked(arrays, "counts", (count,))
        check_point_count(counts.max(initial=0), "largest frame")
        points = checked(arrays, "points", (None, 4), (None, 5)).astype(np.float32)
        if (counts < 0).any() or (counts % 1).any() or counts.sum(dtype=float) != len(points):
            raise ValueError(f"counts do not add up to the {len(points)} points")
        labels = {
            name: checked(arrays, name, (count, *shape)).astype(np.float32)
            for name, shape in (("path", (2,)), ("limbs", (len(CLIP_LIMBS), 3)))
            if name in arrays
        }
        if "path" in labels:
            given = checked(arrays, "scored", (count,)) if "scored" in arrays else np.ones(count)
            labels["scored"] = given > 0
        frames = np.split(points, counts.astype(np.int64).cumsum())[:-1]
        return Clip(stamps, frames, _mount(about), about, **labels)


def open_clip(path: Path, rate: float | None) -> Source:
    """A clip as a recording. `rate` [Hz] serves only if its stamps do not advance."""
    clip = load_clip(path)
    stamps = advancing(clip.stamps, str(path), rate or RATE)
    return Source(
        str(path),
        lambda: (
            Frame(round(stamp * 1e9), points) for stamp, points in zip(stamps, clip.frames, strict=True)
        ),
        clip.mount,
        "ti",
        simulated=clip.about.get("source") == "simulated",
    )

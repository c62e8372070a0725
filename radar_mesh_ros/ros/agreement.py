"""How stage 2 learns stage 1's model: the `model` field of `human_reflections`."""

import zlib
from typing import Any

from ..core.errors import FrameError
from ..io.messages.clouds import read_records
from ..perception.model import Model
from ..perception.monitors.radars import RADARS

FIRST_MODEL = "vayyar"
"""Loaded while no model is named and the data has not yet asked for another."""
_DESIGN = 0xFFFF
"""The bits of a tag that stand for the kind of model. The others stand for its weights."""


def model_tag(model: Model) -> int:
    """32 bits that tell models apart. It is never 0, which means unknown."""
    design, checksums = model.manifest.design, model.manifest.sha256
    kind = zlib.crc32(f"{design.radar} {design.architecture} {design.preset}".encode())
    weights = zlib.crc32(" ".join(sorted(checksums.values())).encode())
    return weights & ~_DESIGN | kind & _DESIGN | 1


def read_tag(message: Any) -> int:
    """Of a `human_reflections` cloud; 0 if it has no people or no such field."""
    records = read_records(message, ["model"])
    sound = len(records) and records.dtype.names and records["model"].dtype.kind == "u"
    return int(records["model"].flat[0]) if sound else 0


def same_kind(tag: int, other: int) -> bool:
    """Whether one model's stage 2 can read the other's reflections."""
    return not (tag ^ other) & _DESIGN


def shipped_model(tag: int) -> Model:
    """The shipped model of a tag's kind."""
    for name in sorted({kind.default_model for kind in RADARS.values()}):
        if same_kind(model_tag(model := Model(name)), tag):
            return model
    raise FrameError("Stage 1 runs a kind of model that is not shipped. Give both stages the same model.")

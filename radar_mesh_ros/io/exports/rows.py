"""One row for each person in each frame: as NumPy's `.npz`, or as CSV."""

import csv
from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Records
from ...core.body.person import RECORD, Person, to_records
from ...core.body.skeleton import JOINT_NAMES
from ...core.files import replacing
from ..messages.people import FIELDS
from .results import Result
from .spool import Spool, write_npz

_ROW = np.dtype(
    [
        ("stamp", "<f8"),
        ("frame", "<i8"),
        *((name, RECORD[name]) for name in FIELDS),
        ("pose", "<f4", (4, 4)),
        ("key", "<i4", (3,)),
    ]
)
_BLIND = np.dtype([("blind_stamp", "<f8"), ("blind_frame", "<i8")])
_CODES = ("id", "state", "posture", "fallen")
_HEADER = [
    "stamp",
    "frame",
    "blind",
    *_CODES,
    "confidence",
    *(f"{name}_{axis}" for name in (*JOINT_NAMES, "velocity") for axis in "xyz"),
    *(f"{name}_radius" for name in JOINT_NAMES),
]
_KEY_HEADER = ["subject", "action", "clip_frame"]


def _rows(result: Result) -> Records:
    rows = np.zeros(len(result.people), _ROW)
    rows[list(FIELDS)] = to_records(result.people)
    rows["stamp"] = result.stamp
    rows["frame"] = result.index
    rows["pose"] = result.pose.matrix if result.pose else np.nan
    rows["key"] = result.key or 0
    return rows


def write_arrays(results: Iterable[Result], path: Path) -> list[Path]:
    """An `.npz` with an array for each field. Blind frames, if there are any, are listed in two more."""
    with replacing(path) as partial:
        rows = Spool(partial.with_suffix(".rows"), _ROW)
        blind = Spool(partial.with_suffix(".blind"), _BLIND)
        keyed = False
        for result in results:
            keyed = keyed or bool(result.key)
            if result.blind:
                blind.append(np.array([(result.stamp, result.index)], _BLIND))
            elif result.people:
                rows.append(_rows(result))
        columns = {name: rows.column(name) for name in _ROW.names or () if keyed or name != "key"}
        if blind.count:
            columns |= {name: blind.column(name) for name in _BLIND.names or ()}
        write_npz(partial, columns, {})
    return [path]


def _cells(person: Person) -> list[Any]:
    measures = np.hstack([person.confidence, person.joints.ravel(), person.velocity, person.joint_radius])
    return [*(int(getattr(person, name)) for name in _CODES), *(f"{each:.5f}" for each in measures.tolist())]


def write_table(results: Iterable[Result], path: Path) -> list[Path]:
    """A CSV of numbers alone. A blind frame is a row with `blind` 1 and no person."""
    results = iter(results)
    opening = list(islice(results, 1))
    header = _HEADER + _KEY_HEADER if opening and opening[0].key else _HEADER
    with replacing(path) as partial, partial.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(header)
        for result in chain(opening, results):
            when = [f"{result.stamp:.6f}", result.index, int(bool(result.blind))]
            if result.blind:
                table.writerow(when + [""] * (len(header) - len(when)))
            table.writerows([*when, *_cells(person), *(result.key or ())] for person in result.people)
    return [path]

"""Each person's motion in the world at a steady rate, for formats that hold one body in a file."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...core.arrays import Ints, Records
from ...core.body.person import RECORD, to_records
from ...core.errors import RecordingError
from ...core.files import replacing
from .results import AssumedFloor, Result
from .spool import CHUNK, Spool

_USUAL_PERIOD = 0.1
"""Given to a motion too short to have a rate of its own [s]."""
_SHORTEST_PERIOD = 1e-3
_LONGEST_GAP = 10.0
"""A longer gap in the frames is cut to this [s]."""
_STAMPED = np.dtype([("stamp", "<f8"), ("person", RECORD)])


@dataclass(frozen=True)
class Motion:
    """One person's records in the world frame. Through a gap in the frames, the last pose stands still."""

    spool: Spool
    period: float
    """From one frame to the next [s]."""
    repeats: Ints
    """(record,) how many frames each record lasts."""
    start: float
    """The first frame's stamp [s]."""
    last: Records
    """The final record. Its shape is the best known, as it is the mean over the whole track."""

    @classmethod
    def of(cls, spool: Spool) -> "Motion":
        """From a spool of stamped records."""
        stamps = np.concatenate([chunk["stamp"].copy() for chunk in spool.chunks()])
        gaps = np.diff(stamps)
        steps = np.sort(gaps[gaps >= _SHORTEST_PERIOD])
        period = _USUAL_PERIOD
        if len(steps):
            # The mean of the ordinary steps, so that jitter neither drops frames nor changes the length.
            period = float(steps[steps < 1.5 * steps[len(steps) // 2]].mean())
        repeats = np.maximum(np.rint(np.minimum(gaps, _LONGEST_GAP) / period), 1).astype(int)
        for chunk in spool.chunks():
            last = chunk["person"][-1]
        return cls(spool, period, np.append(repeats, 1), float(stamps[0]), last)

    def __len__(self) -> int:
        return int(self.repeats.sum())

    def frames(self) -> Iterator[Records]:
        """(frame,) records of type `RECORD`, a chunk at a time."""
        for number, chunk in enumerate(self.spool.chunks()):
            ends = np.cumsum(self.repeats[number * CHUNK : (number + 1) * CHUNK])
            for start in range(0, ends[-1], CHUNK):
                frames = np.arange(start, min(start + CHUNK, ends[-1]))
                yield chunk["person"][ends.searchsorted(frames, "right")]


def companions(path: Path) -> list[Path]:
    """The files of further people that an earlier export left beside `path`."""
    pattern = re.compile(rf"{re.escape(path.stem)}\.person\d+{re.escape(path.suffix)}")
    return sorted(each for each in path.parent.glob("*.person*") if pattern.fullmatch(each.name))


def write_motions(write: Callable[[Motion, Path], None], results: Iterable[Result], path: Path) -> list[Path]:
    """Write whoever is there longest to `path`, and each other person to `<stem>.person<id><suffix>`."""
    floor = AssumedFloor()
    spools: dict[int, Spool] = {}
    with replacing(path) as partial:
        for result in results:
            for person in result.people:
                if person.id not in spools:
                    spools[person.id] = Spool(partial.with_suffix(f".{person.id}"), _STAMPED)
                row = np.zeros(1, _STAMPED)
                row["stamp"] = result.stamp
                row["person"] = to_records([person.transformed(result.pose or floor(result.people))])
                spools[person.id].append(row)
        if not spools:
            raise RecordingError(f"Nobody is in the recording, so there is no motion to write to {path}.")
        longest, *others = sorted(spools, key=lambda identity: -spools[identity].count)
        further = {identity: path.with_stem(f"{path.stem}.person{identity}") for identity in sorted(others)}
        write(Motion.of(spools[longest]), partial)
        for identity, place in further.items():
            write(Motion.of(spools[identity]), partial.with_name(place.name))
        for earlier in companions(path):
            earlier.unlink()
        for place in further.values():
            partial.with_name(place.name).replace(place)
    return [path, *further.values()]

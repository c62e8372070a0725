"""Every dataset's examples, made on all cores and held on the device that trains."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from ....core.arrays import Ints
from ....core.errors import RecordingError
from ....io.recordings.scenes import Entry, Scene
from ...datasets.dataset import Dataset
from ...parallel import parallel_map
from ...simulation.firmware.scenes import FRAMES
from ...simulation.recipes import preload
from .examples import Arrays, examples_of, joined
from .variation import varied, with_owners

_CELLS_SHARE = {"simulated": 1.0, "skeleton": 0.6, "path": 1.0}
"""By kind of labels, the share of scenes that the localiser's examples are made of too."""
_REAL_TO_SIMULATED = {"skeleton": 0.3, "path": 0.12}
"""Varied excerpts of each real dataset, for each simulated scene."""
_PASSES = 6
_MOST_EXCERPTS = 8000
"""Without that much simulation, real data is gone over so many times, up to so many excerpts."""
_MOST_VALIDATION_SCENES = 60
_SCENES_PER_JOB = 8


def kind_of(dataset: Dataset) -> str:
    """`path` if it has only paths, and otherwise `simulated` or, for real radar, `skeleton`."""
    if dataset.tags["kind"] == "path":
        return "path"
    return "simulated" if dataset.tags["origin"] == "simulated" else "skeleton"


@dataclass(frozen=True)
class Table:
    """Frames of several datasets, each with its labels and any number of cells or points."""

    columns: dict[str, Tensor]
    counts: Tensor
    """(frame,) its cells or points."""
    ends: Ints
    """(dataset,) where each one's frames end."""
    kinds: list[str]
    """Of each dataset, as `kind_of` gives it."""

    @classmethod
    def of(
        cls, parts: Sequence[Sequence[Arrays]], kinds: list[str], rows: str, device: torch.device
    ) -> "Table":
        """From each dataset's arrays, in which `<rows>_counts` says how many rows each frame has."""
        sizes = [sum(len(each[f"{rows}_counts"]) for each in part if each) for part in parts]
        if not sum(sizes):
            raise RecordingError(
                "No scene has a person with radar points near them. Check the labels' axes and units."
            )
        filled = [each for part in parts for each in part if each]
        # One column at a time, so that the host never holds the whole twice.
        columns = {
            name: torch.from_numpy(np.concatenate([each.pop(name) for each in filled])).to(device)
            for name in list(filled[0])
        }
        return cls(columns, columns.pop(f"{rows}_counts"), np.cumsum(sizes), kinds)

    def __post_init__(self) -> None:
        self.columns["first_row"] = self.counts.cumsum(0) - self.counts

    def draw(self, count: int, weights: dict[str, float], rng: np.random.Generator) -> Ints:
        """(count,) random frames, from each dataset as often as the weight of its kind says."""
        sizes = np.diff(self.ends, prepend=0)
        odds = np.array([weights[kind] for kind in self.kinds]) * (sizes > 0)
        datasets = rng.choice(len(sizes), count, p=odds / odds.sum())
        return self.ends[datasets] - 1 - rng.integers(sizes[datasets])

    def rows(self, frames: Tensor, most: int) -> tuple[Tensor, Tensor]:
        """(..., most) the first rows of (...) frames, and (..., most) 0 where those are only padding."""
        steps = torch.arange(most, device=frames.device)
        present = steps < self.counts[frames][..., None]
        return (self.columns["first_row"][frames][..., None] + steps) * present, present.float()


def _by_action(entries: Sequence[Entry]) -> list[list[Scene]]:
    """Real scenes grouped by what is done in them, so that a rare kind is drawn as often as a common one."""
    groups = defaultdict(list)
    for scene in (entry.load() for entry in entries):
        groups[scene.tags.get("action", "")].append(scene)
    return list(groups.values())


def _varied_excerpt(groups: list[list[Scene]], _: int, rng: np.random.Generator) -> Scene:
    def drawn(scenes: list[Scene]) -> Scene:
        odds = np.array([len(scene) for scene in scenes])
        return scenes[rng.choice(len(scenes), p=odds / odds.sum())]

    scene = drawn(groups[rng.integers(len(groups))])
    return varied(
        scene, drawn([each for group in groups for each in group if each.mount == scene.mount]), rng
    )


def _as_it_is(entries: Sequence[Entry], number: int, _: np.random.Generator) -> Scene:
    return with_owners(entries[number].load())


def _examples(
    dataset: Dataset, split: str, simulated: int, cells: bool, seed: int
) -> list[tuple[Arrays, Arrays]]:
    kind, entries = kind_of(dataset), dataset.splits.get(split, [])
    if split != "train":
        entries = entries[:: len(entries) // _MOST_VALIDATION_SCENES + 1]
    make, count = partial(_as_it_is, entries), len(entries)
    if split == "train" and kind != "simulated":
        passes = min(_PASSES * sum(entry.count() for entry in entries) // FRAMES + _PASSES, _MOST_EXCERPTS)
        make, count = (
            partial(_varied_excerpt, _by_action(entries)),
            max(round(_REAL_TO_SIMULATED[kind] * simulated), passes),
        )
    share = cells * (_CELLS_SHARE[kind] if split == "train" and simulated > _MOST_VALIDATION_SCENES else 1)

    def job(first: int) -> tuple[Arrays, Arrays]:
        rng = np.random.default_rng([seed, first])
        numbers = range(first, min(first + _SCENES_PER_JOB, count))
        made = [examples_of(make(number, rng), rng.random() < share, rng) for number in numbers]
        return joined([each for each, _ in made]), joined([each for _, each in made])

    return list(parallel_map(job, range(0, count, _SCENES_PER_JOB), f"{dataset.path.name}/{split}", "batch"))


def make_tables(
    datasets: Sequence[Dataset], split: str, cells: bool, seed: int, device: torch.device
) -> dict[str, Table]:
    """A split's `tracks` and, if asked for, the localiser's `cells`. Real scenes are varied for training."""
    kinds = [kind_of(dataset) for dataset in datasets]
    simulated = sum(len(each.scenes("train")) for each in datasets if kind_of(each) == "simulated")
    if split == "train":
        for dataset in datasets:
            preload(dataset.path)
    made = [_examples(dataset, split, simulated, cells, seed) for dataset in datasets]
    tables = {"tracks": Table.of([[each for _, each in part] for part in made], kinds, "points", device)}
    if cells:
        tables["cells"] = Table.of([[each for each, _ in part] for part in made], kinds, "cells", device)
    return tables

"""Arrays that are derived once from each scene, on every core, and kept in the run."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ....core.errors import RadarMeshError
from ....core.files import replacing
from ....io.recordings.scenes import Entry, Scene
from ...parallel import parallel_map
from ...training.task import Corpus
from ..method import Materials

Deriver = Callable[[Scene, np.random.Generator], dict[str, Any]]
"""Gives the arrays to store of a scene, or none."""


def derived(
    materials: Materials, split: str, folder: Path, derive: Deriver, barren: Callable[[Path], RadarMeshError]
) -> Corpus[Path]:
    """The files of one split, of which those that are missing are made first.

    Args:
        materials: The run's datasets and processes.
        split: `train` or `validate`.
        folder: Where the files are kept. Its name labels the progress bar.
        derive: Makes one file's arrays.
        barren: Makes the error for a dataset of which no scene gives any.
    """
    team = materials.team

    def store(job: tuple[int, Entry, Path]) -> None:
        index, entry, path = job
        arrays = derive(entry.load(), np.random.default_rng([materials.seed, index]))
        with replacing(path) as partial, partial.open("wb") as file:
            if arrays:
                np.savez(file, **arrays)

    groups = []
    for number, entries in materials.entries(split).items():
        files = [folder / str(number) / split / f"{entry.name}.npz" for entry in entries]
        share = range(team.rank, len(files), team.size)
        missing = [(index, entries[index], files[index]) for index in share if not files[index].exists()]
        list(parallel_map(store, missing, folder.name if team.leads else "", processes=team.cores))
        team.wait()
        groups.append([file for file in files if file.stat().st_size])
        if not groups[-1]:
            raise barren(materials.datasets[number].path)
    return Corpus(groups, augmented=split == "train")

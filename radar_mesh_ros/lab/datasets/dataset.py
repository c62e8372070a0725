"""Labelled data in splits: a prepared folder, or M4Human's, which is read where it lies."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ...core.body.model import load_body
from ...core.errors import RecordingError, SettingError
from ...io.recordings.m4human_layout import m4human_folder
from ...io.recordings.scenes import Entry, count_frames, load_scene

DEFAULT_PROTOCOL = "cross-subject"
RECIPES = "[!.]*/recipe.json"
"""The files of a dataset that stand for scenes that are simulated when they are read."""


@dataclass(frozen=True)
class Selection:
    """Which part of a dataset is meant."""

    protocol: str = ""
    """One of M4Human's official splits; empty for `DEFAULT_PROTOCOL`."""
    scale: int = 100
    """M4Human's official scale, or of a prepared folder, the share of its training scenes [%]."""
    cfar: bool = False
    """Pseudo tensors of M4Human's CFAR points, instead of its tensors."""


def _prepared(path: Path, selection: Selection) -> dict[str, list[Entry]]:
    splits: dict[str, list[Entry]] = {}
    for file in sorted(path.glob("*/*.npz")):
        if not (file.name.startswith(".") or file.parent.name.startswith(".")):
            entry = Entry(file.stem, partial(load_scene, file), partial(count_frames, file))
            splits.setdefault(file.parent.name, []).append(entry)
    for recipe in sorted(path.glob(RECIPES)):
        from ..simulation.recipes import entries

        splits.setdefault(recipe.parent.name, []).extend(entries(recipe))
    if train := splits.get("train"):
        # A smaller share is part of every larger one.
        drawn = np.random.default_rng(0).permutation(len(train))[: -(-len(train) * selection.scale // 100)]
        splits["train"] = [train[index] for index in sorted(drawn)]
    return splits


class Dataset:
    """An opened dataset. Its scenes are read when they are needed."""

    def __init__(self, path: Path, selection: Selection, body_model: str = "") -> None:
        self.path = path
        if folder := m4human_folder(path):
            from ...io.recordings.m4human import official_splits

            if not body_model:
                raise SettingError(
                    "M4Human's labels are SMPL-X parameters. Give --body-model, the folder of your "
                    "SMPLX_MALE.npz and SMPLX_FEMALE.npz (register at https://smpl-x.is.tue.mpg.de)."
                )
            protocol = selection.protocol or DEFAULT_PROTOCOL
            splits = official_splits(folder, protocol, selection.scale, selection.cfar, load_body(body_model))
        else:
            splits = _prepared(path, selection)
        self.splits = {name: entries for name, entries in splits.items() if entries}
        self.unstored = {recipe.parent.name for recipe in path.glob(RECIPES)}
        """The splits with scenes that are simulated when they are read."""
        self.tags = next(iter(self.splits.values()))[0].load().tags if self.splits else {}
        """The tags of its first scene."""
        if self.tags.get("protocol") and (
            selection.protocol not in ("", self.tags["protocol"])
            or selection.cfar > (self.tags["radar"] == "pseudo")
        ):
            raise SettingError(
                f"{path} was prepared as {self.tags['dataset']}, {self.tags['protocol']}. For another "
                "--protocol or for --cfar, give M4Human's own folder."
            )

    def scenes(self, split: str) -> list[Entry]:
        """The scenes of one split, in order."""
        if split not in self.splits:
            names = ", ".join(self.splits)
            fix = f"It has {names}." if names else "Make it with `radar-mesh simulate` or `prepare`."
            raise RecordingError(f"{self.path} has no scenes in a split named {split}. {fix}")
        return self.splits[split]


def open_datasets(paths: Iterable[str | Path], selection: Selection, body_model: str) -> list[Dataset]:
    """Open datasets of which at least one is M4Human, if the selection speaks of it."""
    datasets = [Dataset(Path(path), selection, body_model) for path in paths]
    if (selection.protocol or selection.cfar) and not any("protocol" in each.tags for each in datasets):
        raise SettingError(
            "--protocol and --cfar are for M4Human, which is not among the data. Leave them out."
        )
    return datasets

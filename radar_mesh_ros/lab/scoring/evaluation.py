"""Scoring an exported model through `Pipeline`, frame by frame, as a robot runs it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...core.body.model import BodyModel
from ...core.errors import FrameError
from ...io.recordings.scenes import Scene
from ...perception.pipeline import Pipeline
from ..datasets.dataset import Dataset
from ..parallel import parallel_map
from .tally import Report, Tally

Reporter = Callable[[Scene], Sequence[Report]]
"""Gives a report for each frame, starting with no memory."""
Witness = Callable[[int, Scene, Sequence[Report]], None]
"""Is shown each scene's number, the scene and its reports, in the process that scores it."""
Tallies = dict[tuple[str, str, str], Tally]
"""By dataset, origin and kind of scene."""


@dataclass(frozen=True)
class Scenes:
    """Scenes that are read, or simulated, by the process that scores them."""

    loaders: Sequence[Callable[[], Scene]]
    description: str = ""
    """Of the progress bar."""

    def __len__(self) -> int:
        return len(self.loaders)

    def __iter__(self) -> Iterator[Scene]:
        return (load() for load in self.loaders)

    def __getitem__(self, index: int) -> Scene:
        return self.loaders[index]()

    def changed(self, change: Callable[[Scene], Scene]) -> "Scenes":
        """The same scenes, each passed through a function once it is read."""

        def changing(load: Callable[[], Scene]) -> Callable[[], Scene]:
            return lambda: change(load())

        return replace(self, loaders=[changing(load) for load in self.loaders])


def through_pipeline(model: str | Path, body_model: str = "", smoothing: bool = True) -> Reporter:
    """The reporter of a model, run as a robot runs it, or with its smoothing switched off."""
    pipeline = Pipeline(model, body_model=body_model, smoothing=smoothing)

    def step(scene: Scene, index: int) -> Report:
        try:
            return pipeline.step(scene.frame_points(index), scene.stamps[index], scene.pose(index))
        except FrameError as refusal:
            return refusal

    def reports(scene: Scene) -> list[Report]:
        pipeline.reset()
        return [step(scene, index) for index in range(len(scene))]

    return reports


def scenes_of(dataset: Dataset, split: str) -> Scenes:
    """The scenes of one split, not yet read."""
    return Scenes([entry.load for entry in dataset.scenes(split)], f"score {split}")


def evaluate(
    reporter: Reporter,
    scenes: Scenes | Iterable[Scene],
    body: BodyModel | None = None,
    by: Sequence[str] = (),
    *,
    processes: int | None = None,
    witness: Witness | None = None,
    only_single: bool = False,
) -> Tallies:
    """Count every scene, on every core.

    Args:
        reporter: What is scored. If it uses a GPU, `processes` must be 1.
        scenes: What it is scored on.
        body: As in `Tally`.
        by: As in `Tally`.
        processes: How many score at once; by default, one for each core.
        witness: Is shown what was reported in each scene.
        only_single: Whether scenes that do not have exactly one person are left out.
    """
    listed = scenes if isinstance(scenes, Scenes) else list(scenes)

    def count(number: int) -> Tallies:
        scene, tally = listed[number], Tally(body, by)
        if only_single and len(scene.labels.joints) != 1:
            return {}
        reports = reporter(scene)
        tally.add(scene, reports)
        if witness:
            witness(number, scene, reports)
        # The body is large, and need not be sent back.
        return {(scene.tags["dataset"], scene.tags["origin"], scene.tags["kind"]): replace(tally, body=None)}

    tallies: Tallies = {}
    description = listed.description if isinstance(listed, Scenes) else ""
    for counted in parallel_map(count, range(len(listed)), description, processes=processes):
        for key, tally in counted.items():
            tallies.setdefault(key, Tally(body, by)).merge(tally)
    return tallies


def report(tallies: Tallies, split: str) -> list[dict[str, Any]]:
    """The figures of `evaluate`, each labelled with what it was measured on."""
    return [
        {"dataset": dataset, "origin": origin, "split": split, "scenes": kind, **tally.figures()}
        for (dataset, origin, kind), tally in tallies.items()
    ]

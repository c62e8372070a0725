"""Scoring an exported model through `Pipeline`, frame by frame, as a robot runs it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ...core.body.model import BodyModel
from ...core.body.person import Person
from ...io.recordings.scenes import Scene
from ...perception.pipeline import Pipeline
from ..datasets.dataset import Dataset
from .tally import Tally

Reporter = Callable[[Scene], list[list[Person]]]
"""Gives each frame's people, starting with no memory."""
Tallies = dict[tuple[str, str, str], Tally]
"""By dataset, origin and kind of scene."""


def through_pipeline(model: str | Path, body_model: str = "") -> Reporter:
    """A model's reporter."""
    pipeline = Pipeline(model, 0, body_model=body_model)

    def reports(scene: Scene) -> list[list[Person]]:
        pipeline.mount = scene.mount
        pipeline.reset()
        return [pipeline.step(frame.points, frame.stamp, frame.pose) for frame in scene.frames()]

    return reports


def scenes_of(dataset: Dataset, split: str) -> Iterator[Scene]:
    """Read in turn, behind a progress bar."""
    return (entry.load() for entry in tqdm(dataset.scenes(split), f"score {split}", unit="scene"))


def evaluate(
    reporter: Reporter, scenes: Iterable[Scene], body: BodyModel | None = None, by: Sequence[str] = ()
) -> Tallies:
    """Count every scene. `body` and `by` are as in `Tally`."""
    tallies: Tallies = {}
    for scene in scenes:
        key = scene.tags["dataset"], scene.tags["origin"], scene.tags["kind"]
        tallies.setdefault(key, Tally(body, by)).add(scene, reporter(scene))
    return tallies


def report(tallies: Tallies, split: str) -> list[dict[str, Any]]:
    """The figures of `evaluate`, each labelled with what it was measured on."""
    return [
        {"dataset": dataset, "origin": origin, "split": split, "scenes": kind, **tally.figures()}
        for (dataset, origin, kind), tally in tallies.items()
    ]

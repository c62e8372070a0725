"""From a training run to a calibrated, scored model folder."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import ModelError
from ...core.files import replacing, require_new
from ...perception.model import Manifest, Model
from ..parallel import parallel_map
from ..scoring.evaluation import evaluate, report, scenes_of, through_pipeline
from ..scoring.tally import COVERAGE, Tally
from .onnx_export import write_model
from .quantisation import CALIBRATION_FRAMES, quantise
from .run import Run
from .task import Corpus

UNSEEN = "validate-unseen"
_CALIBRATION_SCENES = 100
_SPARED = ((), ("localiser.onnx",))
"""What stays in float32, in each try. One borderline detection can become a person who is held for good."""


def _limits(manifest: Manifest) -> list[str]:
    real = dict.fromkeys(each["dataset"] for each in manifest.training_data if each["origin"] == "real")
    return [
        "Not safety-rated. Someone who never moves may be invisible.",
        f"Of real radar it has seen only {' and '.join(real)}. Expect worse on other people and radars."
        if real
        else "It has seen only simulated radar. Expect it to do much worse on a real one.",
    ]


def _validate(run: Run, model: Path) -> list[list[Tally]]:
    """The tallies of each dataset's validation split, or of those with people who were never trained on."""
    # Every user is a stranger to the model, and its errors on people it has learnt are far smaller.
    strangers = [(dataset, UNSEEN) for dataset in run.datasets if UNSEEN in dataset.splits]
    reporter = through_pipeline(model, run.plan.body_model)
    splits = strangers or [(dataset, "validate") for dataset in run.datasets if "validate" in dataset.splits]
    return [list(evaluate(reporter, scenes_of(*split)).values()) for split in splits]


def as_good(ours: dict[str, Any], theirs: dict[str, Any]) -> bool:
    """Whether some figures are within 1% of others' limb error, and half a point of their detections."""
    limb, false = "limb_error_mm", "frames_with_a_false_person"
    return bool(
        ours.get(limb, 0) <= 1.01 * theirs.get(limb, 0)
        and ours.get("detected", 0) >= theirs.get("detected", 0) - 0.005
        and ours[false] <= theirs[false] + 0.005
    )


def _fastest_that_holds(run: Run, exact: Path, int8: bool) -> tuple[Path, list[list[Tally]]]:
    """The model or a quantised copy, and its validation."""
    tallies = _validate(run, exact)
    if not (int8 and run.method.quantised and tallies):
        return exact, tallies
    training, rng = Corpus([dataset.scenes("train") for dataset in run.datasets]), np.random.default_rng(0)
    entries = [
        training.draw(rng) for _ in range(min(_CALIBRATION_SCENES, run.frames // CALIBRATION_FRAMES + 1))
    ]
    scenes = list(parallel_map(lambda entry: entry.load(), entries))
    for number, spared in enumerate(_SPARED):
        quantised = exact.with_name(f"int8-{number}")
        quantise(exact, quantised, scenes, run.plan.body_model, spared)
        others = _validate(run, quantised)
        pairs = zip(chain(*others), chain(*tallies), strict=True)
        if all(as_good(ours.figures(), theirs.figures()) for ours, theirs in pairs):
            return quantised, others
    return exact, tallies


def _radius_scale(validation: list[list[Tally]], present: float) -> float:
    """The scale that gives the right coverage, from tallies made with the present one."""
    if not validation:
        return present
    ratios = [np.concatenate([tally.radius_ratios() for tally in tallies]) for tallies in validation]
    if not all(each.size for each in ratios):
        raise ModelError("The model finds nobody in a validation split. Train it for longer.")
    return round(present * float(np.exp(np.log([np.quantile(each, COVERAGE) for each in ratios]).mean())), 3)


def export(run: Run, output: Path, scored_splits: Sequence[str] | None = None, int8: bool = True) -> None:
    """Write the model, fit `joint_radius` on the validation splits, and note its scores on some splits.

    By default those are `validate`, where there is any. With `int8`, it is quantised if it then
    validates as well.
    """
    if run.plan.baseline:
        raise ModelError(
            f"{run.folder} trains a baseline, which robots do not run. Score it with "
            f"`radar-mesh evaluate DATASET --model {run.folder}`."
        )
    require_new(output)
    datasets, body_model = run.datasets, run.plan.body_model
    for split in scored_splits or ():
        next((dataset for dataset in datasets if split in dataset.splits), datasets[0]).scenes(split)
    with replacing(output) as partial:
        described = replace(run.manifest, limits=_limits(run.manifest), retrain=[run.plan.command()])
        exact = partial.with_name(f"{partial.name}-candidates") / "float32"
        write_model(run.trained_networks(), described, exact)
        folder, validation = _fastest_that_holds(run, exact, int8)
        manifest = replace(
            Model(folder).manifest, radius_scale=_radius_scale(validation, described.radius_scale)
        )
        manifest.save(folder)
        reporter = through_pipeline(folder, body_model)
        accuracy = [
            row
            for dataset in datasets
            for split in (["validate"] if scored_splits is None else scored_splits)
            if split in dataset.splits
            for row in report(evaluate(reporter, scenes_of(dataset, split), run.body), split)
        ]
        replace(manifest, accuracy=accuracy).save(folder)
        folder.rename(partial)

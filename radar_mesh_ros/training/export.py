"""From a training run to a calibrated, scored model folder."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ..errors import ModelError
from ..files import replacing, require_new
from ..perception.model import Model
from ..sources.scenes import Scene, load_scene, scene_paths
from .evaluation import COVERAGE, evaluate, report
from .onnx_export import write_model
from .run import Run

UNSEEN = "validate-unseen"


def _scenes(dataset: str, split: str) -> Iterator[Scene]:
    return map(
        load_scene,
        tqdm(scene_paths(Path(dataset), split), f"score {Path(dataset).name}/{split}", unit="scene"),
    )


def export(run: Run, output: Path, scored_splits: list[str]) -> None:
    """Write the model, fit `joint_radius` on the validation splits, and note its scores on others."""
    require_new(output)
    datasets, body_model = run.plan.datasets, run.plan.body_model
    with replacing(output) as folder:
        write_model(run.trained_networks(), run.manifest, folder)
        # Every user is a stranger to the model, and its errors on people it has learnt are far smaller.
        strangers = [(dataset, UNSEEN) for dataset in datasets if Path(dataset, UNSEEN).is_dir()]
        scales = []
        for dataset, split in strangers or [(dataset, "validate") for dataset in datasets]:
            ratios = np.concatenate(
                [
                    tally.radius_ratios()
                    for tally in evaluate(folder, _scenes(dataset, split), body_model).values()
                ]
            )
            if not ratios.size:
                raise ModelError(f"The model finds nobody in {dataset}/{split}. Train it for longer.")
            scales.append(np.quantile(ratios, COVERAGE))
        manifest = replace(
            Model(folder).manifest, radius_scale=round(float(np.exp(np.log(scales).mean())), 3)
        )
        manifest.save(folder)
        accuracy = [
            row
            for dataset in datasets
            for split in scored_splits
            if Path(dataset, split).is_dir()
            for row in report(evaluate(folder, _scenes(dataset, split), body_model), split)
        ]
        replace(manifest, accuracy=accuracy).save(folder)

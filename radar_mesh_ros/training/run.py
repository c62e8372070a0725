"""A training run: a folder that holds its plan, a checkpoint for each network, and stage 2's data."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from tqdm import tqdm

from ..body.model import BodyModel, load_body
from ..errors import ModelError, RecordingError, SettingError
from ..files import replacing
from ..frames import Mount
from ..networks.assembly import build
from ..networks.recurrent import RecurrentRecovery
from ..networks.windowed import Teacher, WindowedRecovery
from ..perception.design import Design
from ..perception.extractor import Extractor
from ..perception.model import Manifest, Model
from ..perception.suitability import kind_of
from ..sources.scenes import load_scene, scene_paths
from .extraction import Localisation, Segmentation
from .onnx_export import write_model
from .paper import Teaching, Windowing
from .recipes import recipes
from .recovery import Recurrence
from .task import Corpus, Task
from .tracks import extract_tracks, save_tracks
from .trainer import Trainer, load_checkpoint

FORMAT = 1
_PLAN = "run.json"
_STAGE_1 = ("localiser", "segmenter")


@dataclass(frozen=True)
class Plan:
    """All that decides a run's result."""

    preset: str
    datasets: list[str]
    body_model: str
    steps: dict[str, int]
    """Replaces the recipe's, by network."""
    batch: int | None = None
    """Replaces every recipe's."""
    seed: int = 0


def _survey(dataset: Path, body: BodyModel) -> dict[str, Any]:
    """What a manifest says of a dataset's training split."""
    paths = scene_paths(dataset, "train")
    sample = [load_scene(path) for path in paths[:: max(len(paths) // 50, 1)]]
    tags = sample[0].tags
    if tags.get("body", body.kind.name) != body.kind.name:
        raise SettingError(
            f"{dataset} is labelled with the {tags['body']} body. Give the --body-model that made it."
        )
    busiest = max(sample, key=lambda scene: len(scene.points) / len(scene))
    frames = 0
    for path in paths:
        with np.load(path) as file:
            frames += len(file["stamps"])
    return {key: tags[key] for key in ("dataset", "origin", "credit") if key in tags} | {
        "frames": frames,
        "frame_rate": round(
            1 / float(np.median(np.concatenate([np.diff(scene.stamps) for scene in sample])))
        ),
        "radar": "tensor"
        if kind_of(np.diff(busiest.offsets).tolist(), busiest.points[:, 1]) == "tensor"
        else "points",
    }


class Run:
    """An opened run folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            saved = json.loads((folder / _PLAN).read_bytes())
            if saved["format"] != FORMAT:
                raise ModelError(f"{folder} is in run format {saved['format']}. Upgrade radar_mesh_ros.")
            self.plan, self.manifest = Plan(**saved["plan"]), Manifest.from_dict(saved["manifest"])
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise ModelError(
                f"{folder} is not a training run ({error!r}). Give the -o folder of `radar-mesh train`."
            ) from error
        self.body = load_body(self.plan.body_model)

    @classmethod
    def start(cls, folder: Path, plan: Plan) -> "Run":
        """Make a run, or open the one that the same plan made."""
        if not (folder / _PLAN).exists():
            if folder.exists() and any(folder.iterdir()):
                raise RecordingError(
                    f"{folder} is not empty, and is not a training run. Choose another folder."
                )
            body = load_body(plan.body_model)
            surveys = [_survey(Path(dataset), body) for dataset in plan.datasets]
            for dataset in plan.datasets:
                scene_paths(Path(dataset), "validate")
            radars = {survey["radar"] for survey in surveys}
            if len(radars) > 1:
                raise SettingError(
                    "Some of these datasets are tensors and some sparse points. Train a model for each kind."
                )
            design = Design("paper" if plan.preset == "paper" else "default", radars.pop())
            if unknown := plan.steps.keys() - recipes(design, 1).keys():
                raise SettingError(
                    f"--steps names {', '.join(unknown)}; the networks are {', '.join(recipes(design, 1))}."
                )
            manifest = Manifest(design, min(survey["frame_rate"] for survey in surveys), body.kind, surveys)
            with replacing(folder / _PLAN) as path:
                path.write_text(
                    json.dumps(
                        {"format": FORMAT, "plan": asdict(plan), "manifest": manifest.to_dict()}, indent=2
                    )
                )
        run = cls(folder)
        if run.plan != plan:
            raise SettingError(
                f"{folder} was started with other settings, {asdict(run.plan)}. "
                "Repeat those, or choose another folder."
            )
        return run

    def train(self, device: torch.device) -> None:
        """Train each network in turn, going on from its checkpoint."""
        design = self.manifest.design
        torch.manual_seed(self.plan.seed)
        networks = build(design)
        frames = sum(survey["frames"] for survey in self.manifest.training_data)
        scenes = [
            Corpus([scene_paths(Path(d), split) for d in self.plan.datasets])
            for split in ("train", "validate")
        ]
        for name, recipe in recipes(design, frames).items():
            corpora = scenes if name in _STAGE_1 else self._tracks(networks, scenes)
            recipe = replace(
                recipe, steps=self.plan.steps.get(name, recipe.steps), batch=self.plan.batch or recipe.batch
            )
            Trainer(
                networks[name],
                self._task(name, networks),
                recipe,
                self.folder / f"{name}.pt",
                device,
                self.plan.seed,
            ).fit(*corpora)

    def _task(self, name: str, networks: nn.ModuleDict) -> Task:
        design, network = self.manifest.design, networks[name]
        if name in _STAGE_1:
            return (Localisation if name == "localiser" else Segmentation)(network, design, self.body)
        if isinstance(network, RecurrentRecovery):
            return Recurrence(network, self.body)
        teacher = networks["teacher"]
        assert isinstance(teacher, Teacher)
        if isinstance(network, WindowedRecovery):
            return Windowing(network, teacher, design, self.body)
        return Teaching(teacher, design, self.body)

    def _tracks(self, networks: nn.ModuleDict, scenes: Sequence[Corpus]) -> list[Corpus]:
        """Run the exported stage 1 over every scene, once, as a robot would."""
        cache = self.folder / "tracks"
        trained_at = max((self.folder / f"{name}.pt").stat().st_mtime for name in _STAGE_1)
        if cache.exists() and (
            not (cache / "stage1").exists() or (cache / "stage1").stat().st_mtime < trained_at
        ):
            shutil.rmtree(cache)
        if not cache.exists():
            with replacing(cache / "stage1") as folder:
                write_model({name: networks[name] for name in _STAGE_1}, self.manifest, folder)
        extractor = Extractor(Model(cache / "stage1"), Mount(1.0))
        corpora = []
        for corpus in scenes:
            groups = []
            for number, paths in enumerate(corpus.groups):
                files = [cache / str(number) / path.parent.name / path.name for path in paths]
                for path, file in zip(tqdm(paths, "extract", unit="scene"), files, strict=True):
                    if not file.exists():
                        save_tracks(extract_tracks(load_scene(path), extractor, self.manifest.design), file)
                groups.append([file for file in files if file.stat().st_size])
                if not groups[-1]:
                    raise ModelError(
                        f"Stage 1 finds nobody in {paths[0].parent}. Train the localiser "
                        "for more steps, in a new run."
                    )
            corpora.append(Corpus(groups))
        return corpora

    def trained_networks(self) -> dict[str, nn.Module]:
        """What a model needs, with the weights of the latest checkpoints."""
        networks = {
            name: network for name, network in build(self.manifest.design).items() if name != "teacher"
        }
        for name, network in networks.items():
            network.load_state_dict(load_checkpoint(self.folder / f"{name}.pt")["network"])
        return networks

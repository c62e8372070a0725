"""A training run: a folder that holds its plan, a checkpoint for each network, and stage 2's data."""

import json
import shutil
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from torch import nn
from tqdm import tqdm

from ...core.body.model import load_body
from ...core.errors import ModelError, RecordingError, SettingError
from ...core.files import replacing
from ...perception.extractor import Extractor
from ...perception.model import Manifest, Model
from ..datasets.dataset import Dataset, open_datasets
from ..methods.assembly import STAGE_1, build, load_networks
from ..methods.default.augmentation import sparser
from ..methods.default.recurrent import RecurrentRecovery
from ..methods.default.tasks import Recurrence
from ..methods.paper.tasks import Teaching, Windowing
from ..methods.paper.windowed import Teacher
from .extraction import Localisation, Segmentation
from .onnx_export import write_model
from .plan import Plan, describe
from .recipes import Recipe, recipes
from .task import Corpus, Task
from .team import Team
from .tracks import extract_tracks, save_tracks
from .trainer import Trainer, load_checkpoint

FORMAT = 2
"""Format 1 is the same, with a plan that ends at `seed`."""
PLAN = "run.json"
_SPLITS = ("train", "validate")
Self = TypeVar("Self", bound="Run")


class Run:
    """A run folder."""

    LAST = "recovery"
    """The network that the others are trained for."""

    def __init__(self, folder: Path, plan: Plan, manifest: Manifest) -> None:
        self.folder, self.plan, self.manifest = folder, plan, manifest
        self.body = load_body(plan.body_model)

    @classmethod
    def open(cls: type[Self], folder: Path) -> Self:
        """One that has been started."""
        try:
            saved = json.loads((folder / PLAN).read_bytes())
            if saved["format"] > FORMAT:
                raise ModelError(f"{folder} is in run format {saved['format']}. Upgrade radar_mesh_ros.")
            plan, manifest = Plan.from_dict(saved["plan"]), Manifest.from_dict(saved["manifest"])
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise ModelError(
                f"{folder} is not a training run ({error!r}). Give the -o folder of `radar-mesh train`."
            ) from error
        return cls(folder, plan, manifest)

    @classmethod
    def start(cls: type[Self], folder: Path, plan: Plan, team: Team) -> Self:
        """Make a run, or open the one that the same plan made."""
        made = cls._make(folder, plan) if team.leads and not (folder / PLAN).exists() else None
        team.wait()
        run = made or cls.open(folder)
        if run.plan != plan:
            earlier = {name: value for name, value in asdict(run.plan).items() if asdict(plan)[name] != value}
            raise SettingError(
                f"{folder} was started with other settings, {earlier}. Repeat those, or choose a new folder."
            )
        return run

    @classmethod
    def _make(cls: type[Self], folder: Path, plan: Plan) -> Self:
        if folder.exists() and any(folder.glob("[!.]*")):
            raise RecordingError(f"{folder} is not empty, and is not a training run. Choose another folder.")
        datasets = open_datasets(plan.datasets, plan.selection, plan.body_model)
        run = cls(folder, plan, describe(plan, datasets))
        run.datasets = datasets
        trained = [name for name in run.build() if not (plan.stage1 and name in STAGE_1)]
        if unknown := plan.steps.keys() - trained:
            raise SettingError(f"--steps names {', '.join(unknown)}; this run trains {', '.join(trained)}.")
        if plan.samples and cls.LAST in plan.steps:
            raise SettingError(f"--samples and --steps {cls.LAST} do not go together. Leave one out.")
        if not (plan.init or all(plan.steps.values())):
            raise SettingError("With --steps of 0 a network stays as it starts, so give --init too.")
        with replacing(folder / PLAN) as path:
            saved = {"format": FORMAT, "plan": asdict(plan), "manifest": run.manifest.to_dict()}
            path.write_text(json.dumps(saved, indent=2))
        return run

    @cached_property
    def datasets(self) -> list[Dataset]:
        """The plan's."""
        return open_datasets(self.plan.datasets, self.plan.selection, self.plan.body_model)

    @property
    def frames(self) -> int:
        """In its training splits."""
        return sum(survey["frames"] for survey in self.manifest.training_data if not survey.get("inherited"))

    def checkpoint(self, name: str) -> Path:
        """Where a network is kept."""
        return self.folder / f"{name}.pt"

    def build(self) -> nn.ModuleDict:
        """Its networks, untrained."""
        return build(self.manifest.design, self.plan.distils)

    def usual_recipe(self, name: str) -> Recipe:
        """A network's, before the plan's steps and batch."""
        recipe = recipes(self.manifest.design, self.frames, bool(self.plan.init))[name]
        # Recordings seldom have empty rooms, so fine-tuning a stage 1 that works makes it see phantoms.
        proven = any(
            each.get("inherited") and each["origin"] == "real" for each in self.manifest.training_data
        )
        return replace(recipe, steps=0) if proven and name in STAGE_1 else recipe

    def recipe(self, name: str) -> Recipe:
        """A network's."""
        plan, usual = self.plan, self.usual_recipe(name)
        steps, batch = plan.steps.get(name, usual.steps), plan.batch or usual.batch
        if plan.stage1 and name in STAGE_1:
            steps = 0
        elif plan.samples and name == self.LAST:
            steps = -(-plan.samples // batch)
        return replace(usual, steps=steps, batch=batch)

    def train(self, team: Team) -> None:
        """Train each network in turn, going on from its checkpoint."""
        plan = self.plan
        torch.manual_seed(plan.seed)
        networks = self.build()
        if parent := plan.init or plan.stage1:
            for name, network in load_networks(Model(parent)).items():
                if name in networks and (plan.init or name in STAGE_1):
                    networks[name] = network
        for name, network in networks.items():
            task, (training, validation) = self.job(name, networks, team)
            Trainer(
                network, task, self.recipe(name), self.checkpoint(name), team, plan.seed, plan.mixed_precision
            ).fit(replace(training, augmented=True), validation)

    def scenes(self) -> list[Corpus[Any]]:
        """For training and for validation."""
        return [Corpus([dataset.scenes(split) for dataset in self.datasets]) for split in _SPLITS]

    def job(self, name: str, networks: Any, team: Team) -> tuple[Task[Any], list[Corpus[Any]]]:
        """A network's task, and its corpora for training and validation. Those before it are trained."""
        design, network = self.manifest.design, networks[name]
        if name in STAGE_1:
            return (Localisation if name == "localiser" else Segmentation)(
                network, design, self.body
            ), self.scenes()
        teacher = networks["teacher"] if name == "recovery" and self.plan.distils else None
        task: Task[Path] = (
            Recurrence(network, design, self.body, teacher)
            if isinstance(network, RecurrentRecovery)
            else Teaching(network, design, self.body)
            if isinstance(network, Teacher)
            else Windowing(network, design, self.body, teacher)
        )
        return task, self._tracks(self.stage1(networks, team), team)

    def stage1(self, networks: nn.ModuleDict, team: Team) -> Model:
        """The trained stage 1, exported. What an earlier one extracted is thrown away."""
        folder, names = self.folder / "tracks" / "stage1", [name for name in STAGE_1 if name in networks]
        trained_at = max(self.checkpoint(name).stat().st_mtime for name in names)
        if team.leads and not (folder.exists() and folder.stat().st_mtime >= trained_at):
            shutil.rmtree(folder.parent, ignore_errors=True)
            with replacing(folder) as partial:
                write_model({name: networks[name] for name in names}, self.manifest, partial)
        team.wait()
        return Model(folder)

    def _tracks(self, stage1: Model, team: Team) -> list[Corpus[Path]]:
        """Run stage 1 over every scene, once, as a robot would."""
        design, extractor, corpora = self.manifest.design, Extractor(stage1), []
        for split in _SPLITS:
            groups = []
            for number, dataset in enumerate(self.datasets):
                entries = dataset.scenes(split)
                files = [
                    self.folder / "tracks" / str(number) / split / f"{entry.name}.npz" for entry in entries
                ]
                share = range(team.rank, len(files), team.size)
                if missing := [index for index in share if not files[index].exists()]:
                    for index in tqdm(missing, "extract", unit="scene", disable=not team.leads):
                        scene = entries[index].load()
                        if split == "train" and design.radar == "pseudo":
                            scene = sparser(scene, np.random.default_rng([self.plan.seed, index]))
                        save_tracks(extract_tracks(scene, extractor, design), files[index])
                team.wait()
                groups.append([file for file in files if file.stat().st_size])
                if not groups[-1]:
                    raise ModelError(
                        f"Stage 1 finds nobody in the {split} split of {dataset.path}. Train the localiser "
                        "for more steps, in a new run."
                    )
            corpora.append(Corpus(groups))
        return corpora

    def trained_networks(self) -> dict[str, nn.Module]:
        """What a model needs, with the weights of the latest checkpoints."""
        networks = {name: network.eval() for name, network in self.build().items() if name != "teacher"}
        for name, network in networks.items():
            network.load_state_dict(load_checkpoint(self.checkpoint(name))["network"])
        return networks

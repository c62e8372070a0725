"""A training run: a folder that holds its plan, a checkpoint for each network, and stage 2's data."""

import json
import shutil
from dataclasses import asdict, replace
from functools import cached_property, partial
from pathlib import Path

import torch
from torch import nn

from ...core.body.model import load_body
from ...core.errors import ModelError, RecordingError, SettingError
from ...core.files import replacing
from ...perception.model import Manifest, Model
from ..datasets.dataset import Dataset, open_datasets
from ..methods.assembly import load_networks, method_of
from ..methods.default.endless.method import endless_method
from ..methods.method import STAGE_1, Materials
from .onnx_export import write_model
from .plan import Plan, describe
from .recipes import Recipe
from .task import Job
from .team import Team
from .trainer import Trainer, load_checkpoint

FORMAT = 3
"""In format 2, `batch` leaves the steps alone, and baselines take our intensity scale and the paper's
schedule. Format 1 also has a plan that ends at `seed`."""
PLAN = "run.json"


class Run:
    """A run folder."""

    def __init__(self, folder: Path, plan: Plan, manifest: Manifest, version: int = FORMAT) -> None:
        self.folder, self.plan, self.manifest, self.version = folder, plan, manifest, version
        usual = method_of(manifest.design, plan.baseline, in_format_2=version < 3)
        self.method = endless_method(manifest.design, plan) or usual
        self.body = load_body(plan.body_model)

    @classmethod
    def open(cls, folder: Path) -> "Run":
        """Open a run that has been started."""
        try:
            saved = json.loads((folder / PLAN).read_bytes())
            if saved["format"] > FORMAT:
                raise ModelError(f"{folder} is in run format {saved['format']}. Upgrade radar_mesh_ros.")
            plan, manifest = Plan.from_dict(saved["plan"]), Manifest.from_dict(saved["manifest"])
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise ModelError(
                f"{folder} is not a training run ({error!r}). Give the -o folder of `radar-mesh train`."
            ) from error
        return cls(folder, plan, manifest, saved["format"])

    @classmethod
    def start(cls, folder: Path, plan: Plan, team: Team) -> "Run":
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
    def _make(cls, folder: Path, plan: Plan) -> "Run":
        if folder.exists() and any(folder.glob("[!.]*")):
            raise RecordingError(f"{folder} is not empty, and is not a training run. Choose another folder.")
        datasets = open_datasets(plan.datasets, plan.selection, plan.body_model)
        run = cls(folder, plan, describe(plan, datasets))
        run.datasets = datasets
        trained = [name for name in run.build() if not (plan.stage1 and name in STAGE_1)]
        if unknown := plan.steps.keys() - trained:
            raise SettingError(f"--steps names {', '.join(unknown)}; this run trains {', '.join(trained)}.")
        if plan.samples and run.method.last in plan.steps:
            raise SettingError(f"--samples and --steps {run.method.last} do not go together. Leave one out.")
        if not (plan.init or all(plan.steps.values())):
            raise SettingError("With --steps of 0 a network stays as it starts, so give --init too.")
        with replacing(folder / PLAN) as path:
            saved = {"format": FORMAT, "plan": asdict(plan), "manifest": run.manifest.to_dict()}
            path.write_text(json.dumps(saved, indent=2))
        return run

    @cached_property
    def datasets(self) -> list[Dataset]:
        """The datasets that the plan names, opened."""
        return open_datasets(self.plan.datasets, self.plan.selection, self.plan.body_model)

    @property
    def frames(self) -> int:
        """How many frames its training splits have."""
        return sum(survey["frames"] for survey in self.manifest.training_data if not survey.get("inherited"))

    def checkpoint(self, name: str) -> Path:
        """Where a network is kept."""
        return self.folder / f"{name}.pt"

    def build(self) -> nn.ModuleDict:
        """Its networks, untrained."""
        return self.method.networks(self.plan.distils)

    def recipe(self, name: str) -> Recipe:
        """A network's schedule: its method's, changed as the plan asks."""
        plan = self.plan
        usual = self.method.recipes(self.frames, bool(plan.init))[name]
        batch = plan.batch or usual.batch
        if plan.stage1 and name in STAGE_1:
            steps = 0
        elif name in plan.steps:
            steps = plan.steps[name]
        elif plan.samples and name == self.method.last:
            steps = -(-plan.samples // batch)
        elif name in self.method.frozen(self.manifest):
            steps = 0
        else:
            steps = usual.steps if self.version < 3 else -(-usual.steps * usual.batch // batch)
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
            job = partial(self.job, name, networks, team)
            checkpoint = self.checkpoint(name)
            Trainer(network, job, self.recipe(name), checkpoint, team, plan.seed, plan.mixed_precision).fit()

    def job(self, name: str, networks: nn.ModuleDict, team: Team) -> Job:
        """A network's task and data. Those before it are trained."""
        stage1 = partial(self.stage1, networks, team)
        materials = Materials(self.datasets, self.body, team, self.plan.seed, self.folder, stage1)
        return self.method.job(name, networks, materials)

    def stage1(self, networks: nn.ModuleDict, team: Team) -> Model:
        """The trained stage 1, exported. What an earlier one extracted is thrown away."""
        folder, names = self.folder / "tracks" / "stage1", [name for name in STAGE_1 if name in networks]
        trained_at = max(self.checkpoint(name).stat().st_mtime for name in names)
        if team.leads and not (folder.exists() and folder.stat().st_mtime >= trained_at):
            shutil.rmtree(folder.parent, ignore_errors=True)
            with replacing(folder) as scratch:
                write_model({name: networks[name] for name in names}, self.manifest, scratch)
        team.wait()
        return Model(folder)

    def trained_networks(self) -> dict[str, nn.Module]:
        """What a model needs, with the weights of the latest checkpoints."""
        networks = {name: network.eval() for name, network in self.build().items() if name != "teacher"}
        for name, network in networks.items():
            network.load_state_dict(load_checkpoint(self.checkpoint(name))["network"])
        return networks

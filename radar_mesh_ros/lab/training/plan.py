"""What a run is asked to do, and what follows from that for its model."""

import shlex
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.body.model import BodyKind, BodyModel, load_body
from ...core.errors import SettingError
from ...io.recordings.scenes import Entry
from ...perception.design import Design, Radar
from ...perception.model import Manifest, Model
from ...perception.monitors.radars import radar_of
from ..datasets.dataset import Dataset, Selection
from ..methods.assembly import architecture_for
from ..parallel import parallel_map

_SURVEYED_SCENES = 16


@dataclass(frozen=True)
class Plan:
    """All that decides a run's result."""

    preset: str
    datasets: list[str]
    body_model: str
    steps: dict[str, int]
    """By network, replaces the steps of its recipe."""
    batch: int | None = None
    """Replaces every recipe's batch. The steps change with it, so that the epochs stay."""
    seed: int = 0
    selection: Selection = field(default_factory=Selection)
    init: str = ""
    """A model to fine-tune."""
    stage1: str = ""
    """A model whose stage 1 is kept as it is."""
    motion: bool = True
    hre: bool = True
    distillation: bool | None = None
    """None leaves it to the preset."""
    baseline: str = ""
    """Another method's network to train, instead of stage 2."""
    mixed_precision: bool = True
    samples: int | None = None
    """How many samples the last network learns from, instead of its recipe's."""

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Plan":
        """The inverse of `asdict`."""
        return replace(cls(**fields), selection=Selection(**fields.get("selection", {})))

    @property
    def distils(self) -> bool:
        """Whether a teacher is trained, and the shape tokens are drawn to its own."""
        return self.preset == "paper" if self.distillation is None else self.distillation

    def command(self) -> str:
        """The command that starts such a run, without the folders that its files lie in."""
        selection = self.selection
        options: dict[str, list[Any]] = {
            "preset": [self.preset],
            "body-model": [Path(self.body_model).name],
            "protocol": [selection.protocol],
            "scale": [selection.scale != 100 and selection.scale],
            "init": [Path(self.init).name],
            "stage1": [Path(self.stage1).name],
            "steps": [f"{name}={count}" for name, count in self.steps.items()],
            "batch": [self.batch],
            "samples": [self.samples],
            "seed": [self.seed],
        }
        switches = {
            "cfar": selection.cfar,
            "no-motion": not self.motion,
            "no-hre": not self.hre,
            "distillation" if self.distils else "no-distillation": self.distillation is not None,
            "float32": not self.mixed_precision,
        }
        words = [
            word
            for name, values in options.items()
            if any(values)
            for word in (f"--{name}", *map(str, values))
        ]
        words += [f"--{name}" for name, on in switches.items() if on]
        names = [Path(dataset).name for dataset in self.datasets]
        return shlex.join(["radar-mesh", "train", *names, "-o", "RUN", "--export", "MODEL", *words])


def _glance(entry: Entry) -> tuple[Floats, float, Radar]:
    """A scene's frame periods [s], its mean number of points, and the kind of radar that it looks like."""
    scene = entry.load()
    radar = radar_of(frame.points for frame in scene.frames())
    return np.diff(scene.stamps), len(scene.points) / len(scene), radar.name


def _survey(dataset: Dataset, body: BodyModel) -> dict[str, Any]:
    """What a manifest says of a dataset's training split."""
    entries, tags = dataset.scenes("train"), dataset.tags
    if tags.get("body", body.kind.name) != body.kind.name:
        raise SettingError(
            f"{dataset.path} is labelled with the {tags['body']} body. Give the --body-model that made it."
        )
    some = entries[:: -(-len(entries) // _SURVEYED_SCENES)]
    periods, sizes, radars = zip(*parallel_map(_glance, some), strict=True)
    return {key: tags[key] for key in ("dataset", "origin", "credit", "protocol", "scale") if key in tags} | {
        "frames": sum(entry.count() for entry in entries),
        "frame_rate": max(round(1 / float(np.median(np.concatenate(periods)))), 1),
        "radar": tags.get("radar") or radars[np.argmax(sizes)],
    }


def describe(plan: Plan, datasets: list[Dataset]) -> Manifest:
    """The manifest of the model that a plan makes, before it has weights or scores."""
    body = load_body(plan.body_model)
    if not (plan.init or any("validate" in dataset.splits for dataset in datasets)):
        datasets[0].scenes("validate")  # It names what is missing.
    surveys = [_survey(dataset, body) for dataset in datasets]
    radars = {survey["radar"] for survey in surveys}
    if "tensor" in radars and len(radars) > 1:
        raise SettingError(
            "Some of these datasets are tensors and some sparse points. Train a model for each kind."
        )
    radar: Radar = "pseudo" if "pseudo" in radars else radars.pop()
    design = Design("paper" if plan.preset == "paper" else "default", radar, motion=plan.motion, hre=plan.hre)
    rate = min(survey["frame_rate"] for survey in surveys)
    if not (name := plan.init or plan.stage1):
        # Only the networks on a grid have a teacher, and a stage 1 that baselines can read.
        if not (plan.distils or plan.baseline):
            design = replace(design, architecture=architecture_for(design.preset, radar))
        return Manifest(design, rate, body.kind, surveys)
    parent = Model(name).manifest
    if design.preset == parent.design.preset:
        design = replace(design, architecture=parent.design.architecture, cutoff=parent.design.cutoff)
    if radar == "points" and parent.design.radar == "pseudo":
        design = replace(design, radar="pseudo")
    # Stage 1 does not depend on the motion branch, and can do without its segmenter.
    needed = (
        design
        if plan.init
        else replace(design, motion=parent.design.motion, hre=design.hre or parent.design.hre)
    )
    if differing := [key for key, value in vars(needed).items() if value != vars(parent.design)[key]]:
        key = differing[0]
        raise SettingError(
            f"The {key} of {name} is {vars(parent.design)[key]}, and this run's is {vars(design)[key]}. "
            "Start from another model, or change the options or the data."
        )
    if plan.init and parent.body_model == BodyKind.SMPLX != body.kind:
        raise SettingError(f"{name} was trained with SMPL-X. Give --body-model.")
    inherited = [survey | {"inherited": True} for survey in parent.training_data]
    return Manifest(design, rate, body.kind, surveys + inherited, parent.radius_scale if plan.init else 1.0)

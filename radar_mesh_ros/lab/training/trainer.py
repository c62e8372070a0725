"""The one training loop."""

import json
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from ...core.errors import ModelError
from ...core.files import replacing
from .curves import VALIDATIONS, DivergedError, curve_path, has_diverged, total_losses
from .loading import blocks
from .recipes import Recipe
from .stepping import Losses, Objective, Stepper
from .task import Job, Loaded, on_device
from .team import Team

_CHECKPOINT_SECONDS = 60
_STEPS_BETWEEN_REPORTS = 50
"""At least. A report waits for the device, which then stands idle until it is given more."""


def load_checkpoint(path: Path) -> dict[str, Any]:
    """Read a checkpoint without running any code in it."""
    try:
        checkpoint: dict[str, Any] = torch.load(path, "cpu", weights_only=True)
    except Exception as error:  # torch raises many kinds for a damaged file
        raise ModelError(
            f"{path} is missing or damaged. Delete it if it is there, and rerun `radar-mesh train`."
        ) from error
    return checkpoint


def _means(terms: Iterable[Losses]) -> dict[str, float]:
    series: dict[str, list[Tensor]] = defaultdict(list)
    for losses in terms:
        for name, loss in losses.items():
            series[name].append(loss)
    return {name: torch.stack(values).mean().item() for name, values in series.items()}


@dataclass
class Trainer:
    """Trains one network, resumably.

    Batches come in blocks that depend only on the seed and the block's number, and checkpoints fall
    between blocks, so a run that is stopped and resumed ends as one that never stopped. A team shares
    each batch.
    """

    network: nn.Module
    make_job: Callable[[], Job]
    """Called only if there are steps left to take, as its data may be slow to make."""
    recipe: Recipe
    checkpoint: Path
    team: Team
    seed: int = 0
    mixed_precision: bool = True

    @property
    def _share(self) -> int:
        return -(-self.recipe.batch // self.team.size)

    @cached_property
    def _job(self) -> Job:
        return self.make_job()

    @cached_property
    def _objective(self) -> Objective:
        return Objective(self.network, self._job, self.team.device, self.mixed_precision)

    @cached_property
    def _validation_batches(self) -> list[Loaded]:
        return list(self._job.task.batches(self._job.validation, self._share, np.random.default_rng(0)))

    @torch.no_grad()
    def validate(self) -> dict[str, float]:
        """The mean of each loss over the same block of batches every time."""
        self.network.eval()
        return _means(self._objective(on_device(each, self.team.device)) for each in self._validation_batches)

    def fit(self) -> None:
        """Go on from the checkpoint to the recipe's last step. The curves are written beside it.

        Raises:
            DivergedError: A gradient is not finite, or the validation loss has risen for good.
        """
        for module in self.network.to(self.team.device).modules():
            if isinstance(module, nn.Conv2d):
                module.weight.data = module.weight.data.to(memory_format=torch.channels_last)
        progress: dict[str, Any] = {"step": 0, "block": 0, "curve": []}
        moments = []
        if self.team.least(self.checkpoint.exists()):
            saved = load_checkpoint(self.checkpoint)
            progress, moments = saved["progress"], saved["optimisers"]
            self.network.load_state_dict(saved["network"])
        elif self.team.leads and not self.recipe.steps:
            self._save([], progress)
        if progress["step"] < self.recipe.steps and "diverged" not in progress:
            stepper = Stepper(self._objective, self._job, self.recipe, self.team)
            if moments:
                stepper.restore(moments)
            self._train(stepper, progress)
        # Each process has batch-norm statistics of its own. All go on with the leader's.
        self.team.wait()
        saved = load_checkpoint(self.checkpoint)
        if "diverged" in saved["progress"]:
            losses = total_losses(saved["progress"]["curve"])
            raise DivergedError(
                f"The {self.checkpoint.stem} diverged: by step {saved['progress']['step']}, its validation "
                f"loss had risen from {min(losses):.3g} to {losses[-1]:.3g}. Start a new run with more "
                "data, a larger --batch, --float32 or another --seed."
            )
        self.network.eval().load_state_dict(saved["network"])

    def _train(self, stepper: Stepper, progress: dict[str, Any]) -> None:
        team, steps, name = self.team, self.recipe.steps, self.checkpoint.stem
        board = team.leads and SummaryWriter(
            self.checkpoint.parent / "tensorboard" / name, purge_step=progress["step"] + 1
        )
        saved_at = time.monotonic()
        recent: list[Losses] = []
        numbers = range(progress["block"], progress["block"] + steps)
        with tqdm(desc=name, total=steps, initial=progress["step"], unit="step", disable=not board) as bar:
            for seed, batches in blocks(self._job, self._share, self.seed, team, numbers):
                torch.manual_seed(seed)
                self.network.train()
                before = progress["step"]
                step = before + team.least(min(len(batches), steps - before))
                recent += map(stepper, batches, range(before, step))
                progress.update(step=step, block=progress["block"] + 1)
                bar.update(step - before)
                milestone = step * VALIDATIONS // steps > before * VALIDATIONS // steps
                if not (milestone or len(recent) >= _STEPS_BETWEEN_REPORTS):
                    continue
                if not stepper.stayed_finite():
                    raise DivergedError(
                        f"The {name} diverged before step {step}: a gradient was not finite. Check the data "
                        "for NaN labels, or try --float32 in a new run. The checkpoint is intact."
                    )
                if board:
                    loss = self._report(board, progress, recent, milestone)
                    bar.set_postfix(loss=f"{loss:.3f}", refresh=False)
                    if milestone or time.monotonic() - saved_at > _CHECKPOINT_SECONDS:
                        board.flush()
                        self._save(stepper.optimisers, progress)
                        saved_at = time.monotonic()
                recent = []
                if not team.least(step < steps and "diverged" not in progress):
                    break
        if board:
            board.close()

    def _report(
        self, board: SummaryWriter, progress: dict[str, Any], recent: list[Losses], milestone: bool
    ) -> float:
        """Log the recent losses and return their total. At a milestone, validate and extend the curve."""
        curves = {"train": _means(recent)}
        if milestone:
            curves["validate"] = self.validate()
            progress["curve"].append({"step": progress["step"], **curves})
            if has_diverged(progress["curve"]):
                progress["diverged"] = True
        for split, terms in curves.items():
            for term, value in (terms | {"total": sum(terms.values())}).items():
                board.add_scalar(f"{split}/{term}", value, progress["step"])
        return sum(curves["train"].values())

    def _save(self, optimisers: list[torch.optim.Optimizer], progress: dict[str, Any]) -> None:
        states = [optimiser.state_dict() for optimiser in optimisers]
        with replacing(curve_path(self.checkpoint)) as path:
            path.write_text(json.dumps(progress["curve"], indent=1))
        # Given an open file, torch reports a full disk as an OSError.
        with replacing(self.checkpoint) as path, path.open("wb") as file:
            torch.save(
                {"network": self.network.state_dict(), "optimisers": states, "progress": progress}, file
            )

"""The one training loop."""

import json
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Generic

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from ...core.errors import ModelError
from ...core.files import replacing
from .muon import has_bfloat16
from .recipes import Recipe
from .task import Corpus, Item, Loaded, Task, on_device
from .team import Team

_CHECKPOINT_SECONDS = 60
_VALIDATIONS = 10


def load_checkpoint(path: Path) -> dict[str, Any]:
    """Read a checkpoint without running any code in it."""
    try:
        checkpoint: dict[str, Any] = torch.load(path, "cpu", weights_only=True)
    except Exception as error:  # torch raises many kinds for a damaged file
        raise ModelError(
            f"{path} is missing or damaged. Delete it if it is there, and rerun `radar-mesh train`."
        ) from error
    return checkpoint


@dataclass
class _Blocks(Dataset[Any], Generic[Item]):
    """By its number, a seed for torch and one process's share of a block of batches."""

    task: Task[Item]
    corpus: Corpus[Item]
    size: int
    seed: int
    rank: int

    def __getitem__(self, block: int) -> tuple[int, list[Loaded]]:
        rng = np.random.default_rng([self.seed, block, self.rank])
        return int(rng.integers(2**31)), list(self.task.batches(self.corpus, self.size, rng))


def _means(terms: Iterable[dict[str, Tensor]]) -> dict[str, float]:
    series = defaultdict(list)
    for losses in terms:
        for name, loss in losses.items():
            series[name].append(loss.detach())
    return {name: torch.stack(values).mean().item() for name, values in series.items()}


@dataclass
class Trainer(Generic[Item]):
    """Trains one network, resumably.

    Batches come in blocks that depend only on the seed and the block's number, and checkpoints fall
    between blocks, so a run that is stopped and resumed ends as one that never stopped. A team shares
    each batch, and averages its gradients.
    """

    network: nn.Module
    task: Task[Item]
    recipe: Recipe
    checkpoint: Path
    team: Team
    seed: int = 0
    mixed_precision: bool = True

    @property
    def _share(self) -> int:
        return -(-self.recipe.batch // self.team.size)

    @cached_property
    def _in_bfloat16(self) -> bool:
        device = self.team.device
        # On a CPU, torch 2.13's bfloat16 gradients of 3D convolutions on tiny volumes are sometimes garbage.
        unsafe = device.type == "cpu" and any(isinstance(each, nn.Conv3d) for each in self.network.modules())
        return self.mixed_precision and has_bfloat16(device) and not unsafe

    def _losses(self, loaded: Loaded) -> dict[str, Tensor]:
        with torch.autocast(self.team.device.type, torch.bfloat16, enabled=self._in_bfloat16):
            return self.task.losses(on_device(loaded, self.team.device))

    @torch.no_grad()
    def validate(self, corpus: Corpus[Item]) -> dict[str, float]:
        """The mean of each loss over the same block of batches every time."""
        self.network.eval()
        return _means(map(self._losses, self.task.batches(corpus, self._share, np.random.default_rng(0))))

    def fit(self, training: Corpus[Item], validation: Corpus[Item]) -> None:
        """Go on from the checkpoint to the recipe's last step. The curves are written beside it."""
        for module in self.network.to(self.team.device).modules():
            if isinstance(module, nn.Conv2d):
                module.weight.data = module.weight.data.to(memory_format=torch.channels_last)
        optimisers = self.recipe.optimisers(self.network)
        progress: dict[str, Any] = {"step": 0, "block": 0, "curve": []}
        if self.team.least(self.checkpoint.exists()):
            saved = load_checkpoint(self.checkpoint)
            progress = saved["progress"]
            self.network.load_state_dict(saved["network"])
            for optimiser, state in zip(optimisers, saved["optimisers"], strict=True):
                optimiser.load_state_dict(state)
        elif self.team.leads and not self.recipe.steps:
            self._save(optimisers, progress)
        if progress["step"] < self.recipe.steps:
            self._train(training, validation, optimisers, progress)
        # Each process has batch-norm statistics of its own. All go on with the leader's.
        self.team.wait()
        self.network.eval().load_state_dict(load_checkpoint(self.checkpoint)["network"])

    def _train(
        self,
        training: Corpus[Item],
        validation: Corpus[Item],
        optimisers: list[torch.optim.Optimizer],
        progress: dict[str, Any],
    ) -> None:
        team, steps, name = self.team, self.recipe.steps, self.checkpoint.stem
        blocks = DataLoader(
            _Blocks(self.task, training, self._share, self.seed, team.rank),
            batch_size=None,
            sampler=range(progress["block"], progress["block"] + steps),
            num_workers=team.workers,
            prefetch_factor=1 if team.workers else None,
        )
        board = team.leads and SummaryWriter(
            self.checkpoint.parent / "tensorboard" / name, purge_step=progress["step"] + 1
        )
        saved_at = time.monotonic()
        with tqdm(desc=name, total=steps, initial=progress["step"], unit="step", disable=not board) as bar:
            for seed, batches in blocks:
                torch.manual_seed(seed)
                self.network.train()
                before, count = progress["step"], team.least(min(len(batches), steps - progress["step"]))
                means = _means(
                    self._step(batches[index], optimisers, before + index) for index in range(count)
                )
                step = before + count
                progress.update(step=step, block=progress["block"] + 1)
                if board:
                    bar.set_postfix(loss=f"{sum(means.values()):.3f}", refresh=False)
                    bar.update(count)
                    curves = {"train": means}
                    if milestone := step * _VALIDATIONS // steps > before * _VALIDATIONS // steps:
                        curves["validate"] = self.validate(validation)
                        progress["curve"].append({"step": step, **curves})
                    for split, terms in curves.items():
                        for term, value in (terms | {"total": sum(terms.values())}).items():
                            board.add_scalar(f"{split}/{term}", value, step)
                    if milestone or time.monotonic() - saved_at > _CHECKPOINT_SECONDS:
                        board.flush()
                        self._save(optimisers, progress)
                        saved_at = time.monotonic()
                if step == steps:
                    break
        if board:
            board.close()

    def _step(self, batch: Loaded, optimisers: list[torch.optim.Optimizer], step: int) -> dict[str, Tensor]:
        losses = self._losses(batch)
        self.network.zero_grad()
        torch.stack(list(losses.values())).sum().backward()
        self.team.average([weight.grad for weight in self.network.parameters() if weight.grad is not None])
        if not nn.utils.clip_grad_norm_(self.network.parameters(), self.recipe.largest_gradient).isfinite():
            raise ModelError(
                f"Training diverged at step {step}. Check the data for NaN labels; the checkpoint is intact."
            )
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = self.recipe.rate_at(step)
            optimiser.step()
        return losses

    def _save(self, optimisers: list[torch.optim.Optimizer], progress: dict[str, Any]) -> None:
        states = [optimiser.state_dict() for optimiser in optimisers]
        with replacing(curve_path(self.checkpoint)) as path:
            path.write_text(json.dumps(progress["curve"], indent=1))
        with replacing(self.checkpoint) as path:
            torch.save(
                {"network": self.network.state_dict(), "optimisers": states, "progress": progress}, path
            )


def curve_path(checkpoint: Path) -> Path:
    """Where a network's losses at each tenth of its steps are kept."""
    return checkpoint.with_suffix(".curve.json")

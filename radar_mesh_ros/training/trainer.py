"""The one training loop."""

import json
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from ..errors import ModelError
from ..files import replacing
from .muon import has_bfloat16
from .recipes import Recipe
from .task import Batch, Corpus, Task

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
class Trainer:
    """Trains one network, resumably.

    Batches come in blocks that depend only on the seed and the block's number, and checkpoints fall
    between blocks, so a run that is stopped and resumed ends as one that never stopped.
    """

    network: nn.Module
    task: Task
    recipe: Recipe
    checkpoint: Path
    device: torch.device
    seed: int = 0

    def _losses(self, batch: Batch) -> dict[str, Tensor]:
        batch = {name: value.to(self.device) for name, value in batch.items()}
        with torch.autocast(
            self.device.type, torch.bfloat16, enabled=has_bfloat16(self.device) and not self.recipe.paper
        ):
            return self.task.losses(batch)

    @torch.no_grad()
    def validate(self, corpus: Corpus) -> dict[str, float]:
        """The mean of each loss over the same block of batches every time."""
        self.network.eval()
        terms = defaultdict(list)
        for batch in self.task.batches(corpus, self.recipe.batch, np.random.default_rng(0)):
            for name, loss in self._losses(batch).items():
                terms[name].append(loss.item())
        return {name: float(np.mean(values)) for name, values in terms.items()}

    def fit(self, training: Corpus, validation: Corpus) -> None:
        """Go on from the checkpoint to the recipe's last step. The curves are written beside it."""
        for module in self.network.to(self.device).modules():
            if isinstance(module, nn.Conv2d):
                module.weight.data = module.weight.data.to(memory_format=torch.channels_last)
        optimisers = self.recipe.optimisers(self.network)
        progress: dict[str, Any] = {"step": 0, "block": 0, "curve": []}
        if self.checkpoint.exists():
            saved = load_checkpoint(self.checkpoint)
            progress = saved["progress"]
            self.network.load_state_dict(saved["network"])
            for optimiser, state in zip(optimisers, saved["optimisers"], strict=True):
                optimiser.load_state_dict(state)
        steps, saved_at = self.recipe.steps, time.monotonic()
        with tqdm(desc=self.checkpoint.stem, total=steps, initial=progress["step"], unit="step") as bar:
            while (before := progress["step"]) < steps:
                means = self._block(training, optimisers, progress)
                bar.set_postfix(loss=f"{sum(means.values()):.3f}", refresh=False)
                bar.update(progress["step"] - before)
                milestone = progress["step"] * _VALIDATIONS // steps > before * _VALIDATIONS // steps
                if milestone:
                    progress["curve"].append(
                        {"step": progress["step"], "train": means, "validate": self.validate(validation)}
                    )
                if milestone or time.monotonic() - saved_at > _CHECKPOINT_SECONDS:
                    self._save(optimisers, progress)
                    saved_at = time.monotonic()
        self.network.eval()

    def _block(
        self, corpus: Corpus, optimisers: list[torch.optim.Optimizer], progress: dict[str, Any]
    ) -> dict[str, float]:
        """Train on the next block, and return the mean of each loss."""
        rng = np.random.default_rng([self.seed, progress["block"]])
        torch.manual_seed(int(rng.integers(2**31)))
        progress["block"] += 1
        self.network.train()
        terms = defaultdict(list)
        for batch in self.task.batches(corpus, self.recipe.batch, rng):
            losses = self._losses(batch)
            self.network.zero_grad()
            torch.stack(list(losses.values())).sum().backward()
            norm = nn.utils.clip_grad_norm_(
                self.network.parameters(), torch.inf if self.recipe.paper else 5.0
            )
            if not norm.isfinite():
                raise ModelError(
                    f"Training diverged at step {progress['step']}. Check the data for NaN "
                    "labels; the checkpoint is intact."
                )
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = self.recipe.rate_at(progress["step"])
                optimiser.step()
            for name, loss in losses.items():
                terms[name].append(loss.item())
            progress["step"] += 1
            if progress["step"] == self.recipe.steps:
                break
        return {name: float(np.mean(values)) for name, values in terms.items()}

    def _save(self, optimisers: list[torch.optim.Optimizer], progress: dict[str, Any]) -> None:
        states = [optimiser.state_dict() for optimiser in optimisers]

        with replacing(self.checkpoint) as path:
            torch.save(
                {"network": self.network.state_dict(), "optimisers": states, "progress": progress}, path
            )
        with replacing(self.checkpoint.with_suffix(".curve.json")) as path:
            path.write_text(json.dumps(progress["curve"], indent=1))

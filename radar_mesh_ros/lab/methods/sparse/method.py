"""The `default` preset for a sparse radar."""

from typing import Any

import torch
from torch import Tensor, nn

from ....core.errors import SettingError
from ....perception.design import Design
from ....perception.sparse.cells import MEMORY_SECONDS, SITUATION, STATISTICS
from ....perception.sparse.crops import CROP_COLUMNS
from ....perception.sparse.describer import POINT_FEATURES, TOP_POINTS, TRACK_CONTEXT
from ...training.recipes import Recipe
from ...training.task import Job
from ..method import Graph, Materials, Method
from .corpus import Table, make_tables
from .localiser import CellLocaliser, PointSegmenter
from .recovery import SparseRecovery
from .stage1 import PointOwnership, TableTask, Voting
from .stage2 import Posing, segmented

_LOCALISER_PASSES, _RECOVERY_PASSES = 1.1, 40
"""Samples for each frame of the datasets."""
_FEWEST_STEPS = 1_500
_MANY_FRAMES, _LARGER_BATCHES = 2_000_000, 4
"""More frames than this are for a GPU, which batches so many times larger keep busy."""
_FINE_TUNING_PASSES = 5
_FINE_TUNING_STEPS = (200, 3_000)
"""The fewest and the most."""


class _OneFrame(nn.Module):
    """The localiser without its batch axis."""

    def __init__(self, localiser: nn.Module) -> None:
        super().__init__()
        self.localiser = localiser

    def forward(self, cells: Tensor, places: Tensor, situation: Tensor) -> Tensor:
        votes: Tensor = self.localiser(cells[None], places[None], situation[None])
        return votes[0]


class _Step(nn.Module):
    """Stage 2, a frame at a time."""

    def __init__(self, recovery: Any) -> None:
        super().__init__()
        self.recovery = recovery

    def forward(self, context: Tensor, points: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        return self.recovery.step(context, points, state)


class SparseMethod(Method):
    """Attention among occupied cells, an MLP on each point, and a recurrent stage 2."""

    def __init__(self, design: Design) -> None:
        super().__init__(design)
        self._tables: list[dict[str, Table]] = []

    def networks(self, teacher: bool = False) -> nn.ModuleDict:
        """See the base class."""
        if teacher:
            raise SettingError(
                "A sparse model has no teacher. Leave out --distillation, or --init and --stage1."
            )
        networks = nn.ModuleDict({"localiser": CellLocaliser()})
        if self.design.hre:
            networks["segmenter"] = PointSegmenter()
        networks["recovery"] = SparseRecovery(self.design.motion)
        return networks

    def recipes(self, frames: int, fine_tuning: bool) -> dict[str, Recipe]:
        """See the base class. The segmenter's samples are points."""
        if not fine_tuning:
            scale = _LARGER_BATCHES if frames > _MANY_FRAMES else 1
            localiser, recovery = 128 * scale, 4096 * scale
            return {
                "localiser": Recipe(
                    max(round(_LOCALISER_PASSES * frames / localiser), _FEWEST_STEPS), localiser, 3e-3
                ),
                "segmenter": Recipe(2_000, 8192 * scale, 4e-3),
                "recovery": Recipe(
                    max(round(_RECOVERY_PASSES * frames / recovery), _FEWEST_STEPS), recovery, 2e-3
                ),
            }
        fewest, most = _FINE_TUNING_STEPS
        steps = min(max(_FINE_TUNING_PASSES * frames // 1024, fewest), most)
        return {
            "localiser": Recipe(steps, 32, 3e-4),
            "segmenter": Recipe(steps, 4096, 4e-4),
            "recovery": Recipe(steps, 1024, 4e-4),
        }

    def job(self, name: str, networks: Any, materials: Materials) -> Job:
        """See the base class. The scenes are gone through once, for all the networks."""
        if not self._tables:
            datasets, seed, device = materials.datasets, materials.seed, materials.team.device
            splits = ["train", *["validate"] * any("validate" in dataset.splits for dataset in datasets)]
            self._tables = [
                make_tables(datasets, split, name == "localiser", seed, device) for split in splits
            ]
        tables = [each.pop("cells") if name == "localiser" else each["tracks"] for each in self._tables]
        if name == "recovery":
            tables = [
                segmented(table, dict(networks).get("segmenter"), self.design.cutoff) for table in tables
            ]
            self._tables = []
        # Without a validation split, the curves show only what is learnt from.
        training, validation = tables[0], tables[-1]
        task: TableTask
        if name == "localiser":
            task = Voting(networks[name], training, validation)
        elif name == "segmenter":
            task = PointOwnership(networks[name], training, validation)
        else:
            task = Posing(networks[name], materials.body, training, validation)
        return Job(task, training, validation, needs_loaders=False, replayable=True)

    def graph(self, name: str, network: nn.Module) -> Graph:
        """See the base class."""
        if name == "localiser":
            cells = torch.zeros(5, len(MEMORY_SECONDS), len(STATISTICS))
            inputs = {"cells": cells, "places": torch.ones(5, 2), "situation": torch.ones(len(SITUATION))}
            return Graph(_OneFrame(network), inputs, {"cells": (0,), "places": (0,)})
        if name == "segmenter":
            return Graph.batched(
                nn.Sequential(network, nn.Sigmoid()), {"points": torch.zeros(5, len(CROP_COLUMNS))}
            )
        inputs = {
            "context": torch.ones(5, len(TRACK_CONTEXT)),
            "points": torch.zeros(5, TOP_POINTS, len(POINT_FEATURES)),
            "state": torch.zeros(5, SparseRecovery.state_size),
        }
        return Graph.batched(_Step(network), inputs)

"""Training stage 1 for a sparse radar. A batch is only indices: its data is already on the device."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from ....perception.sparse.cells import MOST_CELLS, STATISTICS
from ....perception.sparse.crops import CROP_COLUMNS
from ...training.losses import constant, length, mean
from ...training.task import Batch, Loaded
from .corpus import Table
from .localiser import CellLocaliser, PointSegmenter

BLOCK_BATCHES = 32
_WEIGHTS = {"simulated": 0.6, "skeleton": 0.14, "path": 0.26}
"""How often the localiser draws from a dataset of each kind."""
_GROUPS = 5
"""On a CPU, a batch is run as so many groups of frames with about as many cells."""
_RIGHT, _WRONG = 0.3, 0.55
"""A vote is right within the first distance of a pelvis, and wrong beyond the second [m]."""
_VOTING_RADIUS = 1.0
"""Cells this near a pelvis learn to vote for it [m]."""
_NOISE, _MOST_LOST = 0.1, 0.2
"""Shares of a statistic, and of a frame's cells."""
_HEIGHT_ERROR = 0.08
"""[m]."""
_ODD_STATISTICS = tuple(float(name in ("y", "moving_y", "xy")) for name in STATISTICS)
_ODD_COLUMNS = tuple(float(name == "side") for name in CROP_COLUMNS)


def flipped(values: Tensor, odd: tuple[float, ...], mirror: Tensor) -> Tensor:
    """(batch, ..., column) values with the `odd` columns negated where (batch,) `mirror` is 1."""
    mirror = mirror.reshape(-1, *[1] * (values.ndim - 1))
    return values.float() * (1 - 2 * mirror * constant(odd, values.device))


def _shaken(cells: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
    """(batch, cell, ...) statistics with noise and an error in the mounting's height, and some cells lost."""
    strength, loss = torch.rand(2, len(cells), 1, device=cells.device)
    heights = constant(tuple(_HEIGHT_ERROR * (name == "z") for name in STATISTICS), cells.device)
    cells = cells * (1 + _NOISE * strength[..., None, None] * torch.randn_like(cells)).clamp_min(0.5)
    lost = torch.rand_like(present) < _MOST_LOST * (2 * loss - 1)
    lost[:, 0] = False
    return cells + heights * torch.randn_like(cells[:, :1, :1, :1]), present * ~lost


class TableTask:
    """A task with a table to learn from and one to validate on, which its network's mode chooses between."""

    def __init__(self, training: Table, validation: Table) -> None:
        self.tables = {True: training, False: validation}

    def indices(self, table: Table, size: int, rng: np.random.Generator) -> np.ndarray:
        """What one batch is gathered by."""
        raise NotImplementedError

    def batches(self, corpus: Table, size: int, rng: np.random.Generator) -> Iterator[Loaded]:
        """See `Task`."""
        for _ in range(BLOCK_BATCHES):
            indices = self.indices(corpus, size, rng)
            mirror = rng.integers(2, size=len(indices)).astype(np.float32)
            yield {"indices": torch.from_numpy(indices), "mirror": torch.from_numpy(mirror)}


class Voting(TableTask):
    """Each cell finds the nearest pelvis, and says whether it has."""

    def __init__(self, network: CellLocaliser, training: Table, validation: Table) -> None:
        super().__init__(training, validation)
        self.network = network

    def indices(self, table: Table, size: int, rng: np.random.Generator) -> np.ndarray:
        """Frames."""
        return table.draw(size, _WEIGHTS, rng)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """See `Task`."""
        table, frames, mirror = self.tables[self.network.training], batch["indices"], batch["mirror"]
        groups = [(frames, mirror, MOST_CELLS)]
        if frames.device.type == "cpu":  # A GPU needs fixed shapes, and a CPU is slowed by padding.
            counts = table.counts[frames]
            orders = counts.argsort(stable=True).chunk(_GROUPS)
            groups = [(frames[order], mirror[order], int(counts[order].max())) for order in orders]
        per_cell = zip(*(self._per_cell(table, *group) for group in groups), strict=True)
        entropies, distances, weights, voters = (
            torch.cat([each.flatten() for each in parts]) for parts in per_cell
        )
        return {
            "presence": 3 * mean(entropies, weights),
            "localisation": 2 * mean(distances, voters * weights),
        }

    def _per_cell(self, table: Table, frames: Tensor, mirror: Tensor, most: int) -> tuple[Tensor, ...]:
        """(frame, most) each cell's cross-entropy, its vote's error [m], its weight, and 1 if it votes."""
        rows, present = table.rows(frames, most)
        cells = flipped(table.columns["cells"][rows], _ODD_STATISTICS, mirror)
        places = flipped(table.columns["places"][rows], (0.0, 1.0), mirror)
        pelvises = flipped(table.columns["pelvises"][frames], (0.0, 1.0, 0.0), mirror)
        if self.network.training:
            cells, present = _shaken(cells, present)
        logits, votes = self.network(cells, places, table.columns["situation"][frames], present).split(
            [1, 3], -1
        )

        reach, nearest = length(places[:, :, None] - pelvises[:, None, :, :2]).min(2)
        errors = votes - pelvises.gather(1, nearest[..., None].expand(-1, -1, 3))
        miss = length(votes.detach()[:, :, None, :2] - pelvises[:, None, :, :2]).amin(2)
        right = ((_WRONG - miss) / (_WRONG - _RIGHT)).clamp(0, 1) * (reach < 1.5 * _VOTING_RADIUS)
        voters = present * (reach < _VOTING_RADIUS)
        # A crowded frame counts for more than a sparse one, but not in proportion.
        weights = present / present.sum(1, keepdim=True).sqrt()
        entropies = binary_cross_entropy_with_logits(logits[..., 0], right, reduction="none")
        return entropies, length(errors[..., :2]) + 0.3 * errors[..., 2].abs(), weights, voters


class PointOwnership(TableTask):
    """Say which points of a crop are the person's in its middle."""

    def __init__(self, network: PointSegmenter, training: Table, validation: Table) -> None:
        super().__init__(training, validation)
        self.network = network

    def indices(self, table: Table, size: int, rng: np.random.Generator) -> np.ndarray:
        """Points."""
        return rng.integers(len(table.columns["own"]), size=size)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """See `Task`."""
        columns, rows = self.tables[self.network.training].columns, batch["indices"]
        logits = self.network(flipped(columns["points"][rows], _ODD_COLUMNS, batch["mirror"]))
        own = columns["own"][rows].float()
        entropy = binary_cross_entropy_with_logits(logits, own.clamp_min(0), reduction="none")
        return {"bce": mean(entropy, (own >= 0).float())}

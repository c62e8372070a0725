"""Stage 1's networks for a sparse radar. Both work along the line of sight, so no direction is special."""

import torch
from torch import Tensor, nn

from ....perception.sparse.cells import MEMORY_SECONDS, SITUATION, STATISTICS
from ....perception.sparse.crops import CROP_COLUMNS
from ..blocks import fixed, mlp

_WIDTH = 96
_REACHES = (0.35, 0.7, 1.5, 8.0)
"""How far each attention head looks before training [m]: from one limb to the whole room."""
_BLOCKS = 3
_PAIR_FEATURES = 6
_CELL_FEATURES = 21
_PRIOR_LOGIT = -2.0
_PELVIS_HEIGHT = 0.9
_ABSENT = -1e4
"""Added to the attention logits of padding."""


def _turned(x: Tensor, y: Tensor, cos: Tensor, sin: Tensor) -> tuple[Tensor, Tensor]:
    """A level vector as depth and side along a line of sight."""
    return cos * x + sin * y, cos * y - sin * x


class _Block(nn.Module):
    """Attention among cells that knows where they lie from each other, then an MLP."""

    def __init__(self) -> None:
        super().__init__()
        heads = len(_REACHES)
        self.before_attention, self.before_mlp = nn.LayerNorm(_WIDTH), nn.LayerNorm(_WIDTH)
        self.queries_keys_values = nn.Linear(_WIDTH, 3 * _WIDTH)
        self.bias = nn.Linear(_PAIR_FEATURES, heads, bias=False)
        nn.init.zeros_(self.bias.weight)
        self.bias.weight.data[:, 0] = -2 / torch.tensor(_REACHES)
        self.merge = nn.Linear(_WIDTH + heads * _PAIR_FEATURES, _WIDTH)
        self.mlp = nn.Sequential(mlp(_WIDTH, 2 * _WIDTH), nn.Linear(2 * _WIDTH, _WIDTH))

    def forward(self, tokens: Tensor, pairs: Tensor, padding: Tensor | None) -> Tensor:
        """(batch, cell, width) tokens, given (batch, cell, other cell, feature) pairs."""
        split = self.queries_keys_values(self.before_attention(tokens)).unflatten(-1, (3 * len(_REACHES), -1))
        queries, keys, values = split.transpose(1, 2).chunk(3, 1)
        logits = (queries * queries.shape[-1] ** -0.5) @ keys.mT + self.bias(pairs).permute(0, 3, 1, 2)
        attention = (logits if padding is None else logits + padding).softmax(-1)
        what, where = (attention @ values).transpose(1, 2), attention.transpose(1, 2) @ pairs
        tokens = tokens + self.merge(torch.cat([what.flatten(2), where.flatten(2)], -1))
        mixed: Tensor = tokens + self.mlp(self.before_mlp(tokens))
        return mixed


class CellLocaliser(nn.Module):
    """Each occupied cell votes for a pelvis. A ghost is known by the original among the other cells."""

    def __init__(self) -> None:
        super().__init__()
        self.memory_seconds = fixed(MEMORY_SECONDS)
        self.situation_scales = fixed([0.6, 10, 0.25, 2, 1])
        inputs = len(MEMORY_SECONDS) * _CELL_FEATURES + len(SITUATION) + 2
        self.embedding = nn.Sequential(mlp(inputs, 2 * _WIDTH), nn.Linear(2 * _WIDTH, _WIDTH))
        self.blocks = nn.ModuleList(_Block() for _ in range(_BLOCKS))
        self.norm = nn.LayerNorm(_WIDTH)
        self.head = nn.Linear(_WIDTH, 4)

    def _describe(self, cells: Tensor, cos: Tensor, sin: Tensor, elapsed: Tensor) -> Tensor:
        """(batch, cell, time constant x feature) statistics along the line of sight, of about unit size."""
        of = dict(zip(STATISTICS, cells.unbind(-1), strict=True))
        along = cos * cos * of["xx"] + 2 * cos * sin * of["xy"] + sin * sin * of["yy"]
        variances = torch.stack([along, of["xx"] + of["yy"] - along, of["zz"] / 4, of["range_range"]], -1)
        places = torch.stack(
            [*_turned(of["x"], of["y"], cos, sin), *_turned(of["moving_x"], of["moving_y"], cos, sin)], -1
        )
        counts = torch.stack([of["frames"], of["points"], 3 * of["speed"]], -1)
        others = [
            3 * of["frames"] * (1 - (-elapsed / self.memory_seconds).exp()),
            1.5 * of["velocity"],
            of["z"] - _PELVIS_HEIGHT,
            of["range"],
        ]
        shares = torch.stack([of[name] for name in ("moving", "level", *STATISTICS[6:10])], -1)
        spreads = 10 * (variances.clamp_min(0) + 1e-5).sqrt()
        return torch.cat(
            [counts.log1p(), 2 * shares, 10 * places, spreads, torch.stack(others, -1)], -1
        ).flatten(2)

    def forward(
        self, cells: Tensor, places: Tensor, situation: Tensor, present: Tensor | None = None
    ) -> Tensor:
        """(batch, cell, 4) the log odds that a cell's vote is right, and the pelvis that it votes for.

        The inputs are `CellMemory.inputs` with a batch axis, and (batch, cell) 0 for padding. A pelvis is
        x and y from the antenna, along the world's axes, and z above the floor [m].
        """
        exact = torch.autocast(cells.device.type, enabled=False)
        with exact:
            distance = (places.square().sum(-1, keepdim=True) + 1e-4).sqrt()
            cos, sin = (places / distance).split(1, -1)
            elapsed = situation[:, SITUATION.index("elapsed"), None, None]
            whole = (situation * self.situation_scales)[:, None].expand(-1, cells.shape[1], -1)
            features = [
                self._describe(cells, cos, sin, elapsed),
                whole,
                distance / 3 - 1,
                (distance + 0.3).log(),
            ]
            x, y = places.split(1, -1)
            depth, side = _turned(x.mT - x, y.mT - y, cos, sin)
            gap, further = (depth.square() + side.square()).sqrt(), distance.mT - distance
            shrink = 2 / (1 + gap / 2)
            pairs = torch.stack(
                [gap, depth * shrink, side * shrink, side.abs() * shrink, further.tanh(), further.abs()], -1
            )
        tokens = self.embedding(torch.cat(features, -1)).float()
        padding = None if present is None else (_ABSENT * (1 - present))[:, None, None]
        for block in self.blocks:
            tokens = block(tokens, pairs, padding)
        with exact:
            logit, depth, side, height = self.head(self.norm(tokens.float())).split(1, -1)
            dx, dy = _turned(depth / 4, side / 4, cos, -sin)
            return torch.cat([2 * logit + _PRIOR_LOGIT, x + dx, y + dy, height / 4 + _PELVIS_HEIGHT], -1)


class PointSegmenter(nn.Module):
    """Gives the log odds that each (..., `CROP_COLUMNS`) point is the person's in the middle of its crop."""

    def __init__(self) -> None:
        super().__init__()
        scales = {"depth": 3, "side": 3, "z": 1, "distance": 0.3}
        self.scales = fixed([scales.get(name, 2) for name in CROP_COLUMNS])
        self.layers = mlp(len(CROP_COLUMNS), 64, 48)
        self.head = nn.Linear(48, 1)

    def forward(self, points: Tensor) -> Tensor:
        """See the class."""
        logits: Tensor = self.head(self.layers(points * self.scales))[..., 0]
        return logits.float()

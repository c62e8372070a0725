"""P4Transformer (Fan, Yang and Kankanhalli 2021), as the M4Human benchmark sizes it: 129 M parameters."""

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from ..blocks import fixed
from ..paper.pointnet2 import ball_groups
from ..paper.windowed import WINDOW, Heads
from .inputs import MIDDLE, SPATIAL_STRIDE

_WIDTH = 1024
_DEPTH = 10
_HEADS = 8
_HEAD_WIDTH = 256
_RADIUS = 0.3
_NEIGHBOURS = 32


class _Layer(nn.Module):
    """torch's own cannot have heads that are together wider than the tokens."""

    def __init__(self) -> None:
        super().__init__()
        inner = _HEADS * _HEAD_WIDTH
        self.project = nn.Sequential(nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, 3 * inner, bias=False))
        self.merge = nn.Sequential(nn.Linear(inner, _WIDTH), nn.GELU())
        self.feed = nn.Sequential(
            nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, 2048), nn.GELU(), nn.Linear(2048, _WIDTH)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        query, key, value = self.project(tokens).unflatten(2, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4)
        tokens = tokens + self.merge(
            scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        )
        fed: Tensor = self.feed(tokens)
        return tokens + fed


class P4Transformer(nn.Module):
    """A point 4D convolution, whose outputs are a transformer's tokens."""

    def __init__(self) -> None:
        super().__init__()
        self.tube = nn.Linear(5, _WIDTH, bias=False)
        self.place = nn.Linear(4, _WIDTH)
        self.layers = nn.Sequential(*(_Layer() for _ in range(_DEPTH)))
        self.heads = Heads(_WIDTH)
        self.middle = fixed(MIDDLE)

    def forward(self, points: Tensor) -> tuple[Tensor, Tensor, None]:
        """(batch, frame, point, 4) [m, floor frame] and level, anchors first, to what `Heads` gives."""
        tokens = []
        # The benchmark pads only the start of time, so the newest frame has neighbours but no anchors.
        for frame in range(WINDOW - 1):
            anchors = points[:, frame, : points.shape[2] // SPATIAL_STRIDE, :3]
            tube = [
                nn.functional.pad(
                    ball_groups(anchors, points[:, max(frame + step, 0)], _RADIUS, _NEIGHBOURS),
                    (0, 1),
                    value=step,
                )
                for step in (-1, 0, 1)
            ]
            when = nn.functional.pad(anchors, (0, 1), value=frame + 1)
            tokens.append(self.tube(torch.cat(tube, 2)).max(2).values + self.place(when))
        body, pose = self.heads(self.layers(torch.cat(tokens, 1)).amax(1), self.middle)
        return body, pose, None

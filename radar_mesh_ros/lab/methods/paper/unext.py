"""The paper's segmenter, which maps a (batch, z, x, y) RoI to log odds of that shape."""

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, max_pool3d, pad

from ..blocks import conv3d, enlarge


def _shifted(features: Tensor, axis: int) -> Tensor:
    """Slide three groups of channels by -1, 0 and 1 cells along a spatial axis."""
    size = features.shape[axis]
    groups = pad(features, (0, 0) * (4 - axis) + (1, 1)).chunk(3, 1)
    return torch.cat([group.narrow(axis, start, size) for start, group in enumerate(groups)], 1)


class ShiftedMlp(nn.Module):
    """UNeXt's tokenised MLP block, in three dimensions."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.first, self.second = nn.Conv3d(width, width, 1), nn.Conv3d(width, width, 1)
        self.depthwise = nn.Conv3d(width, width, 3, padding=1, groups=width)

    def forward(self, features: Tensor) -> Tensor:
        """(batch, channel, z, x, y) to the same."""
        tokens = self.norm(features.movedim(1, -1)).movedim(-1, 1)
        tokens = gelu(self.depthwise(self.first(_shifted(tokens, 3))))
        mixed: Tensor = self.second(_shifted(_shifted(tokens, 4), 2))
        return features + mixed


class UNeXt(nn.Module):
    """Valanarasu and Patel (2022): three convolutional levels, then two of tokenised MLPs."""

    def __init__(self) -> None:
        super().__init__()
        self.convolutional = nn.ModuleList([conv3d(1, 16), conv3d(16, 32), conv3d(32, 64)])
        self.tokenised = nn.ModuleList(
            nn.Sequential(nn.Conv3d(a, b, 3, 2, 1), ShiftedMlp(b)) for a, b in ((64, 96), (96, 160))
        )
        self.ups = nn.ModuleList([conv3d(160, 96), conv3d(96, 64), conv3d(64, 32), conv3d(32, 16)])
        self.mixers = nn.ModuleList([ShiftedMlp(96), ShiftedMlp(64), nn.Identity(), nn.Identity()])
        self.head = nn.Conv3d(16, 1, 1)

    def forward(self, roi: Tensor) -> Tensor:
        """See the module."""
        skips = [self.convolutional[0](roi[:, None])]
        for level in self.convolutional[1:]:
            skips.append(level(max_pool3d(skips[-1], 2)))
        for level in self.tokenised:
            skips.append(level(skips[-1]))
        features = skips.pop()
        for up, mixer, skip in zip(self.ups, self.mixers, reversed(skips), strict=True):
            features = mixer(enlarge(up(features), skip) + skip)
        logits: Tensor = self.head(features)[:, 0]
        return logits

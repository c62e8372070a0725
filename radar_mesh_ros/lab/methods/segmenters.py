"""Voxel-wise segmentation. Both segmenters map a (batch, z, x, y) RoI to log odds of that shape."""

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, max_pool3d, pad

from ...perception.roi import VOLUME_SHAPE
from .blocks import conv2d, conv3d, enlarge


class FlatSegmenter(nn.Module):
    """A two-level U-Net from above, with heights as channels, that decides in 10 cm cubes."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = conv2d(VOLUME_SHAPE[0], 32, 2, kernel=2)
        self.down = nn.Sequential(conv2d(32, 48, 2), conv2d(48, 48))
        # The person is whoever is in the middle, which convolutions alone cannot tell.
        self.place = nn.Parameter(torch.zeros(1, 32, VOLUME_SHAPE[1] // 2, VOLUME_SHAPE[2] // 2))
        self.up = nn.Conv2d(48, 32, 1)
        self.head = nn.Sequential(conv2d(32, 32), nn.Conv2d(32, VOLUME_SHAPE[0], 1))

    def coarse(self, roi: Tensor) -> Tensor:
        """Log odds at half the horizontal resolution."""
        fine = self.stem(roi) + self.place
        logits: Tensor = self.head(fine + enlarge(self.up(self.down(fine)), fine))
        return logits

    def forward(self, roi: Tensor) -> Tensor:
        """See the module."""
        return enlarge(self.coarse(roi), roi)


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

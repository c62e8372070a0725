"""The default preset's segmenter, which maps a (batch, z, x, y) RoI to log odds of that shape."""

import torch
from torch import Tensor, nn

from ....perception.roi import VOLUME_SHAPE
from ..blocks import conv2d, enlarge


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

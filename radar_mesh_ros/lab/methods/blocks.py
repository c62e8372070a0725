"""Layers that several networks use."""

from itertools import pairwise

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn


def fixed(values: ArrayLike) -> Tensor:
    """A float32 constant that, as a module's attribute, moves to its device and is not saved."""
    return nn.Buffer(torch.tensor(values, dtype=torch.float32), persistent=False)


def conv2d(
    inputs: int, outputs: int, stride: int | tuple[int, int] = 1, dilation: int = 1, kernel: int = 3
) -> nn.Sequential:
    """Convolution, batch norm, ReLU."""
    convolution = nn.Conv2d(
        inputs, outputs, kernel, stride, dilation * ((kernel - 1) // 2), dilation, bias=False
    )
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def conv3d(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    """3 x 3 x 3 convolution, batch norm, ReLU."""
    convolution = nn.Conv3d(inputs, outputs, 3, stride, 1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm3d(outputs), nn.ReLU(inplace=True))


def mlp(*widths: int) -> nn.Sequential:
    """Linear layers, each followed by a ReLU."""
    return nn.Sequential(*(layer for a, b in pairwise(widths) for layer in (nn.Linear(a, b), nn.ReLU())))


def enlarge(features: Tensor, like: Tensor) -> Tensor:
    """Repeat the cells of a (batch, channel, ...) map until it is as large as another."""
    return nn.functional.interpolate(features, size=like.shape[2:])

"""PointNet++ (Qi et al. 2017) in plain torch.

The points arrive in farthest-point order, so each level's centroids are simply its first points.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn

from ....perception.roi import CENTROIDS
from ..blocks import conv2d


def _shared_mlp(*widths: int) -> nn.Sequential:
    return nn.Sequential(*(conv2d(a, b, kernel=1) for a, b in pairwise(widths)))


def ball_groups(centres: Tensor, points: Tensor, radius: float, neighbours: int) -> Tensor:
    """(batch, centre, neighbour, value) of the (batch, point, value) points around (batch, centre, 3) [m].

    As in the original's ball query, they are the first points inside. The nearest point fills any room
    that is left. Their first three values, the position, become relative to the centre.
    """
    squared = (centres[:, :, None] - points[:, None, :, :3]).square().sum(-1)
    count = points.shape[1]
    order = torch.arange(count, device=points.device)
    first = torch.where(squared < radius**2, order, count).topk(neighbours, largest=False).values
    index = torch.where(first < count, first, squared.argmin(-1, keepdim=True)).flatten(1)
    groups = points.gather(1, index[..., None].expand(-1, -1, points.shape[2])).unflatten(1, (-1, neighbours))
    return torch.cat([groups[..., :3] - centres[:, :, None], groups[..., 3:]], -1)


class SetAbstraction(nn.Module):
    """Pools the points within a ball around each centroid."""

    def __init__(self, centroids: int, radius: float, neighbours: int, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.centroids, self.radius, self.neighbours = centroids, radius, neighbours
        self.layers = _shared_mlp(3 + widths[0], *widths[1:])

    def forward(self, xyz: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, point, 3) [m] and (batch, point, feature), to the same for the centroids."""
        centres = xyz[:, : self.centroids]
        groups = ball_groups(centres, torch.cat([xyz, features], -1), self.radius, self.neighbours)
        groups = torch.cat([groups[..., :3] / self.radius, groups[..., 3:]], -1)
        return centres, self.layers(groups.permute(0, 3, 1, 2)).amax(3).mT


class PointNet2(nn.Module):
    """Points with five features (x, y, z, intensity, likelihood) to one shape token."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.fine = SetAbstraction(CENTROIDS, 0.2, 32, (5, 64, 64, 128))
        self.coarse = SetAbstraction(32, 0.4, 48, (128, 128, 128, 256))
        self.whole = _shared_mlp(3 + 256, 256, 512, 1024)
        self.token = nn.Linear(1024, width)

    def forward(self, points: Tensor) -> Tensor:
        """(batch, point, at least 5) to (batch, width)."""
        xyz, features = self.coarse(*self.fine(points[..., :3], points[..., :5]))
        token: Tensor = self.token(self.whole(torch.cat([xyz, features], -1).mT[..., None]).amax((2, 3)))
        return token

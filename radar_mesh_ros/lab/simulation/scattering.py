"""How surfaces reflect to an imaging radar.

Vectors have x, y and z along their first axis, and are from the antenna along the floor frame's axes. The
last two axes are frame and scatterer. Any between them are scenes that are simulated together; each field
of the `Settings` is then a tensor with one value for each.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .settings import Settings

_KEPT_DIRECT, _KEPT_BOUNCED = 288, 64
_SHADOW_BINS = 96
"""Along each direction sine."""
_SHADOW_DEPTH = 0.15
"""A point this far behind another in the same direction is in its shadow [m]."""
_LIGHT_IN_SHADOW = 0.15
_NOMINAL_RANGE = 3
"""Where a moving person's peak is about 1 [m]."""


@dataclass(frozen=True)
class Echoes:
    """The scatterers of one compact object."""

    positions: Tensor
    """(..., frame, scatterer, 3) where each seems to be, from the antenna [m, floor frame's axes]."""
    amplitudes: Tensor
    """(..., frame, scatterer)."""
    velocities: Tensor
    """(..., frame, scatterer) radial [m/s]."""

    def strongest(self, count: int) -> "Echoes":
        """Each frame's `count` strongest scatterers."""
        amplitudes, index = self.amplitudes.topk(count, sorted=False)
        positions = self.positions.gather(-2, index[..., None].expand(*index.shape, 3))
        return Echoes(positions, amplitudes, self.velocities.gather(-1, index))


@dataclass(frozen=True)
class Looks:
    """What is random about how one body reflects."""

    gains: Tensor
    """(..., frame, vertex) its clothes, and their flicker."""
    bounce_height: Any
    """The floor bounce falls off with height on this scale [m]."""
    bounce_drop: Any
    """It seems to come from lower down, by this share of the height."""
    bounce_scatter: Tensor
    """(..., vertex) and from this far to the left [m]."""
    brightness: Any


def length(vectors: Tensor) -> Tensor:
    """Lengths of (3, ...) vectors."""
    return (vectors * vectors).sum(0).sqrt().clamp_min(1e-9)


def area_normals(vertices: Tensor, faces: Tensor) -> Tensor:
    """Normals as long as their area [m^2], of (vertex, 3, frame) points [m] and (3, face) triangles."""
    a, b, c = (vertices.index_select(0, corner) for corner in faces)
    shares = torch.linalg.cross(b - a, c - a, dim=1) / 6
    normals = torch.zeros_like(vertices)
    for corner in faces:
        normals.index_add_(0, corner, shares)
    return normals


def unshadowed(points: Tensor, layers: Tensor | int = 0, layer_count: int = 1) -> Tensor:
    """Whether nothing in the same one of some `layers` is in front of each of (3, ..., point) points."""
    ranges = length(points)
    cells = ((points[1:] / ranges + 1) * (_SHADOW_BINS / 2)).long().clamp(0, _SHADOW_BINS - 1)
    cell = (layers * _SHADOW_BINS + cells[0]) * _SHADOW_BINS + cells[1]
    nearest = ranges.new_full((*ranges.shape[:-1], layer_count * _SHADOW_BINS**2), torch.inf)
    return ranges < nearest.scatter_reduce_(-1, cell, ranges, "amin").gather(-1, cell) + _SHADOW_DEPTH


def received(
    outward: Tensor,
    ranges: Tensor,
    velocities: Tensor,
    settings: Settings,
    rotation: Tensor,
    divisor: Tensor | float = 1,
) -> Tensor:
    """What fading, range and the antenna's pattern leave of an amplitude of 1 / `divisor`.

    `outward` are unit vectors, and `rotation` turns sensor-frame vectors into the floor frame. It is
    (3, 3), and then as many axes as `ranges` has.
    """
    ahead, up = ((outward * rotation[:, own]).sum(0) for own in (0, 2))
    moving = 1 - torch.exp(-length(velocities) / settings.fade_speed)
    left: Tensor = (settings.fade_floor + (1 - settings.fade_floor) * moving) / divisor
    left = left * (ranges / _NOMINAL_RANGE) ** -settings.falloff * ahead.clamp_min(1e-6).sqrt()
    return left * torch.exp(-(up / settings.elevation_width).square())


def body_echoes(
    points: Tensor,
    normals: Tensor,
    velocities: Tensor,
    lit: Tensor,
    looks: Looks,
    settings: Settings,
    rotation: Tensor,
) -> Echoes:
    """A body's strongest echoes, direct and by way of the floor. `lit` is what `unshadowed` gives."""
    ranges, areas = length(points), length(normals)
    outward, normals = points / ranges, normals / areas
    facing = -(normals * outward).sum(0)
    strength = areas.sqrt() * looks.gains
    specular = facing.clamp_min(0.05) ** settings.shininess
    direct = strength * (specular + settings.diffuse * facing.clamp_min(0))
    typical = direct.square().sum(-1).sqrt().mean(-1)[..., None, None] / 2

    # The floor and an upright leg make a corner reflector, which seems to lie near the floor.
    heights = (points[2] + settings.height).clamp_min(0)
    below = torch.stack([points[0], points[1], points[2] + 2 * settings.height])
    detour = length(below)
    halfway = outward + below / detour
    glint = (-(normals * halfway).sum(0) / length(halfway)).clamp_min(0.05) ** settings.shininess
    bounced = strength * settings.floor_bounce * glint * torch.exp(-heights / looks.bounce_height)
    seeming = torch.stack(
        [points[0], points[1] + looks.bounce_scatter, points[2] - heights * looks.bounce_drop]
    )
    seeming = seeming * ((ranges + detour) / 2 / length(seeming))

    gain = received(outward, ranges, velocities, settings, rotation, typical / looks.brightness)
    radial = (velocities * outward).sum(0)
    light = _LIGHT_IN_SHADOW + (1 - _LIGHT_IN_SHADOW) * lit
    first = Echoes(points.movedim(0, -1), direct * gain * light, radial).strongest(_KEPT_DIRECT)
    second = Echoes(seeming.movedim(0, -1), bounced * gain, radial).strongest(_KEPT_BOUNCED)
    return Echoes(
        torch.cat([first.positions, second.positions], -2),
        torch.cat([first.amplitudes, second.amplitudes], -1),
        torch.cat([first.velocities, second.velocities], -1),
    )

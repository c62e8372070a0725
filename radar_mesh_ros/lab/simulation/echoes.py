"""What reflects in a room: bodies, their floor bounce and ghosts, and fixed clutter.

Random numbers come from NumPy, so a seed gives the same scene on every device.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ...core.arrays import Floats
from ...core.body.skeleton import JOINTS
from .actors import Actor
from .settings import Settings

_KEPT_DIRECT, _KEPT_BOUNCED, _KEPT_GHOST = 288, 64, 48
_SHADOW_BINS = 96


@dataclass(frozen=True)
class Echoes:
    """The scatterers of one compact object."""

    positions: Tensor
    """(frame, scatterer, 3) where each seems to be, from the antenna [m, floor frame's axes]."""
    amplitudes: Tensor
    """(frame, scatterer)."""
    velocities: Tensor
    """(frame, scatterer) radial [m/s]."""

    def strongest(self, count: int) -> "Echoes":
        """Each frame's `count` strongest scatterers."""
        amplitudes, index = self.amplitudes.topk(count, sorted=False)
        positions = self.positions.gather(1, index[..., None].expand(-1, -1, 3))
        return Echoes(positions, amplitudes, self.velocities.gather(1, index))


def _length(vectors: Tensor) -> Tensor:
    """Lengths of (3, ...) vectors."""
    return (vectors * vectors).sum(0).sqrt().clamp_min(1e-9)


class Room:
    """Turns actors into echoes, under one draw of the settings."""

    def __init__(self, settings: Settings, stamps: Floats, rng: np.random.Generator, device: str) -> None:
        self.settings, self.stamps, self.rng, self.device = settings, stamps, rng, device

    def tensor(self, values: Floats | Sequence[float]) -> Tensor:
        """NumPy values on the room's device."""
        return torch.as_tensor(np.asarray(values), dtype=torch.float32, device=self.device)

    def normal(self, *shape: int) -> Tensor:
        """Standard normal draws."""
        return self.tensor(self.rng.standard_normal(shape, np.float32))

    def _flicker(self, count: int, spread: float) -> Tensor:
        """(frame, count) log-normal gains that drift over a few frames."""
        memory = self.rng.uniform(0, 0.85)
        logs = self.rng.standard_normal((len(self.stamps), count))
        for frame in range(1, len(logs)):
            logs[frame] = memory * logs[frame - 1] + np.sqrt(1 - memory**2) * logs[frame]
        return self.tensor(np.exp(spread * logs))

    def echoes(self, actors: Sequence[Actor], clutter: int) -> list[Echoes]:
        """Everything that reflects, with `clutter` fixed objects."""
        surfaces = [self._surface(actor) for actor in actors]
        lit = self._unshadowed([points for points, _ in surfaces])
        people = [
            self._body(a, *surface, seen) for a, surface, seen in zip(actors, surfaces, lit, strict=True)
        ]
        ghosts = [self._ghost(person) for person in people for _ in range(self.rng.choice([0, 0, 1, 1, 2]))]
        return [*people, *ghosts, *(self._clutter() for _ in range(clutter))]

    def _surface(self, actor: Actor) -> tuple[Tensor, Tensor]:
        """Points from the antenna [m], and normals as long as their area [m^2]: (3, frame, vertex)."""
        skin, motion = actor.template.light_skin, actor.motion
        pelvis = motion.pelvis - self.settings.mount.antenna
        posed = actor.template.vertices(motion.rel_rotmats, actor.betas, pelvis, skin)
        vertices = self.tensor(posed).permute(1, 2, 0).contiguous()
        faces = torch.as_tensor(skin.faces.T, device=self.device).long()
        a, b, c = (vertices[corner] for corner in faces)
        shares = torch.linalg.cross(b - a, c - a, dim=1) / 6
        normals = torch.zeros_like(vertices)
        for corner in faces:
            normals.index_add_(0, corner, shares)
        return vertices.permute(1, 2, 0).contiguous(), normals.permute(1, 2, 0).contiguous()

    def _unshadowed(self, surfaces: list[Tensor]) -> Sequence[Tensor]:
        """For each surface, (frame, vertex) whether nothing is in front of it."""
        if not surfaces:
            return []
        points = torch.cat(surfaces, 2)
        ranges = _length(points)
        cells = ((points[1:] / ranges + 1) * (_SHADOW_BINS / 2)).long().clamp(0, _SHADOW_BINS - 1)
        cell = cells[0] * _SHADOW_BINS + cells[1]
        nearest = ranges.new_full((len(ranges), _SHADOW_BINS**2), torch.inf).scatter_reduce(
            1, cell, ranges, "amin"
        )
        return (ranges < nearest.gather(1, cell) + 0.15).split([surface.shape[2] for surface in surfaces], 1)

    def _body(self, actor: Actor, points: Tensor, normals: Tensor, lit: Tensor) -> Echoes:
        settings = self.settings
        ranges, areas = _length(points), _length(normals)
        outward, normals = points / ranges, normals / areas
        facing = -(normals * outward).sum(0)
        parts = actor.template.light_skin.weights[:, :JOINTS]
        clothes = self.tensor(np.exp(self.rng.normal(0, 0.25, JOINTS)))
        strength = areas.sqrt() * (
            (self._flicker(JOINTS, settings.flicker) * clothes) @ self.tensor(parts.T + 0.01)
        )
        direct = strength * (
            facing.clamp_min(0.05) ** settings.shininess + settings.diffuse * facing.clamp_min(0)
        )
        typical = direct.square().sum(1).sqrt().mean() / 2

        # The floor and an upright leg make a corner reflector, which seems to lie near the floor.
        heights = (points[2] + settings.height).clamp_min(0)
        below = torch.stack([points[0], points[1], points[2] + 2 * settings.height])
        halfway = outward + below / _length(below)
        glint = (-(normals * halfway).sum(0) / _length(halfway)).clamp_min(0.05) ** settings.shininess
        bounced = strength * settings.floor_bounce * glint * torch.exp(-heights / self.rng.uniform(0.25, 0.7))
        seeming = torch.stack([points[0], points[1], points[2] - heights * self.rng.uniform(0, 0.7)])
        seeming[1] += self.normal(points.shape[2]) * self.rng.uniform(0, 0.18)
        seeming = seeming * ((ranges + _length(below)) / 2 / _length(seeming))

        velocities = torch.gradient(points, spacing=(self.tensor(self.stamps),), dim=1)[0]
        moving = 1 - torch.exp(-_length(velocities) / settings.fade_speed)
        gain = (settings.fade_floor + (1 - settings.fade_floor) * moving) / typical
        gain = gain * (ranges / 3) ** -settings.falloff * (points[0] / ranges).clamp_min(1e-6).sqrt()
        gain = gain * torch.exp(-((outward[2] + settings.pitch) / settings.elevation_width).square())
        radial = (velocities * outward).sum(0)
        first = Echoes(points.permute(1, 2, 0), direct * gain * (0.15 + 0.85 * lit), radial).strongest(
            _KEPT_DIRECT
        )
        second = Echoes(seeming.permute(1, 2, 0), bounced * gain, radial).strongest(_KEPT_BOUNCED)
        return Echoes(
            *(torch.cat(pair, 1) for pair in zip(vars(first).values(), vars(second).values(), strict=True))
        )

    def _ghost(self, person: Echoes) -> Echoes:
        """A person's image in a wall, or their echo after a detour."""
        source = person.strongest(_KEPT_GHOST)
        if self.rng.random() < 0.5:
            angle = self.rng.choice([-np.pi / 2, 0, np.pi / 2]) + self.rng.normal(0, 0.15)
            normal = self.tensor([np.cos(angle), np.sin(angle), 0])
            depth = source.positions @ normal
            wall = depth.max().clamp_min(0.3) + self.rng.uniform(0.2, 1.2)
            positions = source.positions + 2 * (wall - depth)[..., None] * normal
        else:
            angle, ranges = self.rng.normal(0, 0.3), source.positions.norm(dim=-1, keepdim=True)
            turn = self.tensor(
                np.array([[np.cos(angle), np.sin(angle), 0], [-np.sin(angle), np.cos(angle), 0], [0, 0, 1]])
            )
            positions = source.positions @ turn * (1 + self.rng.uniform(0.6, 2.2) / ranges)
        roughness = self.normal(*positions.shape) * self.rng.uniform(0, 0.08)
        gain = self.settings.ghost_gain * self.rng.uniform(0.4, 1) * self._flicker(1, 0.4)
        return Echoes(positions + roughness, source.amplitudes * gain, source.velocities)

    def _clutter(self) -> Echoes:
        """What background subtraction leaves of a corner, a pole or a piece of furniture."""
        count = int(self.rng.choice([1, 1, 1, 2, 3, 8]))
        centre = self.rng.uniform([0.8, -3, 0], [6, 3, 2.3]) - self.settings.mount.antenna
        spread = self.rng.uniform(0, [0.12, 0.3, 0.4])
        positions = self.tensor(centre + self.rng.normal(0, spread, (count, 3))).expand(
            len(self.stamps), -1, -1
        )
        gain = self.settings.clutter_gain * self.rng.uniform(0.3, 1) / count**0.25
        amplitudes = gain * self._flicker(count, self.rng.uniform(0.02, 0.6))
        shimmer = self.normal(*positions.shape) * max(self.rng.uniform(-0.02, 0.02), 0)
        return Echoes(positions + shimmer, amplitudes, torch.zeros_like(amplitudes))

"""What reflects in a room: bodies, their floor bounce and ghosts, machines, and fixed clutter.

Random numbers come from NumPy, so a seed gives the same scene on every device. The frozen benchmark
depends on the order in which they are drawn.
"""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.signal import lfilter
from torch import Tensor

from ...core.arrays import Floats
from ...core.body.rotations import yaw
from ...core.body.skeleton import JOINTS
from .actors import Actor, in_floor_frames, to_floor_frames
from .machines import Machine
from .scattering import Echoes, Looks, area_normals, body_echoes, length, received, unshadowed
from .settings import Settings

KEPT_GHOST = 48
GHOST_COUNTS = (0, 0, 1, 1, 2)
"""Each person has one of these numbers of ghosts."""
BOUNCE_HEIGHTS, BOUNCE_DROPS, BOUNCE_SCATTERS = (0.25, 0.7), (0, 0.7), (0, 0.18)
"""The limits of what `Looks` says of the floor bounce."""
CLOTHES_SPREAD = 0.25
"""Of each body part's log amplitude."""
OTHER_PARTS = 0.01
"""Every part's gain has this share in a vertex's, so that the face and fingers have one."""
GHOST_ROUGHNESS = (0, 0.08)
"""Limits of how far a ghost's scatterers stray [m]."""
NEAREST_WALL = 0.3
"""[m]."""


def draw_ghost(rng: np.random.Generator) -> tuple[bool, float, float]:
    """Whether a ghost is an image in a wall, an angle [rad] and a distance [m].

    They are the wall's bearing and how far it is beyond the person, or else the ghost's turn and its detour.
    """
    if rng.random() < 0.5:
        return True, rng.choice([-np.pi / 2, 0, np.pi / 2]) + rng.normal(0, 0.15), rng.uniform(0.2, 1.2)
    return False, rng.normal(0, 0.3), rng.uniform(0.6, 2.2)


class Room:
    """Turns actors and machines into echoes, under one draw of the settings.

    `placements` are as in `Scene`.
    """

    def __init__(
        self,
        settings: Settings,
        stamps: Floats,
        rng: np.random.Generator,
        device: str,
        placements: Floats | None = None,
    ) -> None:
        self.settings, self.stamps, self.rng, self.device = settings, stamps, rng, device
        self.placements = placements
        self._mount = settings.mount
        self._rotation = self.tensor(self._mount.rotation)[..., None, None]

    def tensor(self, values: Floats | Sequence[float]) -> Tensor:
        """NumPy values on the room's device."""
        return torch.as_tensor(np.asarray(values), dtype=torch.float32, device=self.device)

    def normal(self, *shape: int) -> Tensor:
        """Standard normal draws."""
        return self.tensor(self.rng.standard_normal(shape, np.float32))

    def flicker(self, count: int, spread: float) -> Tensor:
        """(frame, count) log-normal gains that drift over a few frames."""
        memory = self.rng.uniform(0, 0.85)
        logs = self.rng.standard_normal((len(self.stamps), count))
        logs[1:] *= np.sqrt(1 - memory**2)
        return self.tensor(np.exp(spread * lfilter([1], [1, -memory], logs, 0)))

    def part_gains(self) -> Tensor:
        """(frame, 22) how well each part of one more body reflects."""
        clothes = self.tensor(np.exp(self.rng.normal(0, CLOTHES_SPREAD, JOINTS)))
        return self.flicker(JOINTS, self.settings.flicker) * clothes

    def echoes(self, actors: Sequence[Actor], clutter: int, machines: Sequence[Machine] = ()) -> list[Echoes]:
        """Everything that reflects, with `clutter` fixed objects."""
        surfaces = [self._surface(in_floor_frames(actor, self.placements)) for actor in actors]
        people = []
        if surfaces:
            points = [each for each, _ in surfaces]
            lit = unshadowed(torch.cat(points, 2)).split([each.shape[2] for each in points], 1)
            people = [self._body(actor, *surfaces[index], lit[index]) for index, actor in enumerate(actors)]
        ghosts = [self._ghost(person) for person in people for _ in range(self.rng.choice(GHOST_COUNTS))]
        return [*people, *ghosts, *self.things(clutter, machines)]

    def things(self, clutter: int, machines: Sequence[Machine]) -> list[Echoes]:
        """The echoes of what is not a person."""
        return [*(self._clutter() for _ in range(clutter)), *map(self._machine, machines)]

    def _surface(self, actor: Actor) -> tuple[Tensor, Tensor]:
        """Points from the antenna [m], and normals as long as their area [m^2]: (3, frame, vertex)."""
        skin, motion = actor.template.light_skin, actor.motion
        posed = actor.template.vertices(
            motion.rel_rotmats, actor.betas, motion.pelvis - self._mount.antenna, skin
        )
        vertices = self.tensor(posed).permute(1, 2, 0).contiguous()
        normals = area_normals(vertices, torch.as_tensor(skin.faces.T, device=self.device).long())
        return vertices.permute(1, 2, 0).contiguous(), normals.permute(1, 2, 0).contiguous()

    def _velocities(self, points: Tensor) -> Tensor:
        """Of (3, frame, point) positions [m/s]."""
        return torch.gradient(points, spacing=(self.tensor(self.stamps),), dim=1)[0]

    def _body(self, actor: Actor, points: Tensor, normals: Tensor, lit: Tensor) -> Echoes:
        parts = actor.template.light_skin.weights[:, :JOINTS]
        looks = Looks(
            gains=self.part_gains() @ self.tensor(parts.T + OTHER_PARTS),
            bounce_height=self.rng.uniform(*BOUNCE_HEIGHTS),
            bounce_drop=self.rng.uniform(*BOUNCE_DROPS),
            bounce_scatter=self.normal(points.shape[2]) * self.rng.uniform(*BOUNCE_SCATTERS),
            brightness=actor.brightness,
        )
        return body_echoes(
            points, normals, self._velocities(points), lit, looks, self.settings, self._rotation
        )

    def _machine(self, machine: Machine) -> Echoes:
        def from_antenna(positions: Floats) -> Tensor:
            return self.tensor(to_floor_frames(positions, self.placements) - self._mount.antenna).permute(
                2, 0, 1
            )

        points = from_antenna(machine.positions)
        # A fan's blades turn too far between frames for differences to give their speed.
        velocities = from_antenna(machine.positions + machine.velocities) - points
        if self.placements is not None:
            still = np.broadcast_to(machine.positions.mean(0), machine.positions.shape)
            velocities += self._velocities(from_antenna(still))
        ranges = length(points)
        outward = points / ranges
        gain = received(outward, ranges, velocities, self.settings, self._rotation)
        amplitudes = self.tensor(machine.amplitudes) * self.flicker(len(machine.amplitudes), 0.2) * gain
        return Echoes(points.permute(1, 2, 0), amplitudes, (velocities * outward).sum(0))

    def ghost_gain(self) -> Tensor:
        """(frame, 1) of one more ghost."""
        return self.settings.ghost_gain * self.rng.uniform(0.4, 1) * self.flicker(1, 0.4)

    def _ghost(self, person: Echoes) -> Echoes:
        """A person's image in a wall, or their echo after a detour."""
        source = person.strongest(KEPT_GHOST)
        mirrors, angle, distance = draw_ghost(self.rng)
        cos, sin = np.cos(angle), np.sin(angle)
        if mirrors:
            normal = self.tensor([cos, sin, 0])
            depth = source.positions @ normal
            wall = depth.max().clamp_min(NEAREST_WALL) + distance
            positions = source.positions + 2 * (wall - depth)[..., None] * normal
        else:
            turn = self.tensor(np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]))
            positions = source.positions @ turn * (1 + distance / source.positions.norm(dim=-1, keepdim=True))
        roughness = self.normal(*positions.shape) * self.rng.uniform(*GHOST_ROUGHNESS)
        return Echoes(positions + roughness, source.amplitudes * self.ghost_gain(), source.velocities)

    def _clutter(self) -> Echoes:
        """What background subtraction leaves of a corner, a pole or a piece of furniture."""
        count = int(self.rng.choice([1, 1, 1, 2, 3, 8]))
        centre = self.rng.uniform([0.8, -3, 0], [6, 3, 2.3]) - self._mount.antenna
        spread = self.rng.uniform(0, [0.12, 0.3, 0.4])
        places: Floats = centre + self.rng.normal(0, spread, (count, 3))
        if self.placements is not None:
            x, y, heading = self.placements[0]
            places = to_floor_frames(places[None] @ yaw(heading).T + (x, y, 0), self.placements)
        positions = self.tensor(places).expand(len(self.stamps), -1, -1)
        gain = self.settings.clutter_gain * self.rng.uniform(0.3, 1) / count**0.25
        amplitudes = gain * self.flicker(count, self.rng.uniform(0.02, 0.6))
        shimmer = self.normal(*positions.shape) * max(self.rng.uniform(-0.02, 0.02), 0)
        ahead = positions @ self._rotation[:, 0, 0, 0] > 0
        return Echoes(positions + shimmer, amplitudes * ahead, torch.zeros_like(amplitudes))

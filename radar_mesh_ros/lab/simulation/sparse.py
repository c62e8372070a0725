"""The frozen benchmark's TI-like radar: one point for each range-Doppler cell that passes a threshold."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ...core.arrays import Floats
from .echoes import Room
from .imaging import to_polar
from .scattering import Echoes

_CELL_LIMITS = (512, 64, 64)
"""Range, Doppler and azimuth cells."""


class SparseRadar:
    """Renders a room's echoes as a few dozen points a frame, with a firmware drawn at random."""

    def __init__(self, room: Room) -> None:
        rng = room.rng
        self._room = room
        # The out-of-box firmware finds one direction per cell; the people-tracking one, several.
        sector = rng.uniform(0.05, 0.2) if rng.random() < 0.3 else 4.0
        self._cell = room.tensor([rng.uniform(0.035, 0.08), rng.uniform(0.1, 0.42), sector])
        self._angle_noise = room.tensor([rng.uniform(0.008, 0.04), rng.uniform(0.02, 0.11)])
        self._gate = float(np.exp(rng.uniform(np.log(0.015), np.log(0.16))))
        self._moving_speed = rng.uniform(0.05, 0.5)
        self._elevation_width = rng.uniform(0.3, 1.0)
        self._most = int(rng.choice([32, 64, 64, 64, 128, 200]))
        self._false_alarms = rng.exponential(1.2)
        self._has_doppler = rng.random() < 0.8

    def _detect(self, echo: Echoes) -> Tensor:
        """(point, 6) frame, range [m], y sine, z sine, amplitude and velocity of one object."""
        room = self._room
        polar = to_polar(echo.positions @ room.tensor(room.settings.mount.rotation))
        amplitudes = echo.amplitudes * torch.exp(-(polar[..., 2] / self._elevation_width).square())
        if echo.velocities.any():
            amplitudes = amplitudes * (1.1 - torch.exp(-echo.velocities.abs() / self._moving_speed))
        power = (amplitudes * room.normal(*amplitudes.shape)).square().flatten() + 1e-12

        exact = torch.stack([polar[..., 0], echo.velocities, polar[..., 1]], -1) / self._cell
        leaked = exact + room.normal(*exact.shape) * room.tensor([0.6, 0.5, 0.0])
        limits = room.tensor(_CELL_LIMITS)
        cells = (leaked.round() + limits * room.tensor([0, 0.5, 0.5])).clamp_min(0).minimum(limits - 1).long()
        keys = torch.arange(len(cells), device=cells.device)[:, None]
        for axis, limit in enumerate(_CELL_LIMITS):
            keys = keys * limit + cells[..., axis]
        found, cell = keys.flatten().unique(return_inverse=True)
        sums = torch.column_stack([power, power[:, None] * polar[..., 1:].flatten(0, 1)])
        totals = sums.new_zeros(len(found), 3).index_add_(0, cell, sums)
        passed = totals[:, 0] > self._gate**2
        found, totals = found[passed], totals[passed]

        level = totals[:, :1].sqrt()
        wild = 1 + 5 * (room.normal(len(found), 1) > 1.8)
        noise = room.normal(len(found), 2) * self._angle_noise * (0.5 + self._gate / level) * wild
        frame, ranges, doppler, _ = torch.unravel_index(found, (len(cells), *_CELL_LIMITS))
        velocity = (doppler - _CELL_LIMITS[1] // 2) * self._cell[1]
        return torch.column_stack(
            [frame, ranges * self._cell[0], totals[:, 1:] / totals[:, :1] + noise, level, velocity]
        )

    def _alarms(self) -> Tensor:
        """Points from nothing, as `_detect` gives them."""
        rng, frames = self._room.rng, len(self._room.stamps)
        count = rng.poisson(self._false_alarms * frames)
        rows = rng.uniform(
            [0, 0.3, -0.8, -0.5, self._gate, -2], [frames, 7, 0.8, 0.5, 2 * self._gate, 2], (count, 6)
        )
        rows[:, 0], rows[:, 5] = np.floor(rows[:, 0]), np.round(rows[:, 5]) * float(self._cell[1])
        return self._room.tensor(rows)

    def render(self, echoes: Sequence[Echoes]) -> list[Floats]:
        """Each frame's points: (point, 4 or 5) x y z [m, sensor frame], intensity, velocity [m/s]."""
        rows = torch.cat([*map(self._detect, echoes), self._alarms()])
        rows = rows[rows[:, 2:4].square().sum(1) < 0.95]
        frame, ranges, across, up, level, velocity = rows[rows[:, 4].argsort(descending=True)].T
        ahead = (1 - across.square() - up.square()).sqrt()
        columns = [ranges * ahead, ranges * across, ranges * up, level, velocity]
        points = torch.stack(columns[: 4 + self._has_doppler], 1).cpu().numpy()
        owner = frame.cpu().numpy()
        return [points[owner == index][: self._most] for index in range(len(self._room.stamps))]

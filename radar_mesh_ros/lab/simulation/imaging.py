"""An imaging radar: echoes blurred in range and direction, resampled to a grid, and thresholded."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from ...core.arrays import Floats
from ...core.grid import Grid
from .echoes import Room
from .scattering import Echoes

WAVELENGTH = 0.0046
"""[m]."""
RANGES = (0.3, 7.3)
"""The nearest and the furthest that are imaged [m]."""
FINEST_RANGE_STEP = 0.035
"""[m]."""
CELLS_PER_WIDTH = (2.2, 2.3, 2.3)
"""Of the polar grid, along range and the two direction sines."""
NOISE_GATES = (2.7, 4.5)
"""Limits of the threshold that keeps noise out, in its root mean square."""
_SINC_RATE, _SECOND_ZERO = 1.207, 1.657
"""Of a sinc whose full width at half maximum is 1."""
_CHUNK = 8
_NOISE_SHIFTS = 48
_REACH = 1.7
"""A scatterer is drawn out to this many beam widths: its main lobe and first sidelobe."""


def to_polar(positions: Tensor) -> Tensor:
    """(..., 3) positions from the antenna to range [m] and the direction sines along y and z."""
    ranges = positions.norm(dim=-1, keepdim=True).clamp_min(1e-3)
    return torch.cat([ranges, positions[..., 1:] / ranges], -1)


def point_spread(offsets: Tensor, sidelobes: Tensor | float | None) -> Tensor:
    """A point's amplitude at offsets [beam widths]: a Gaussian, blended with a sinc to its second zero."""
    spread = torch.exp(-4 * math.log(2) * offsets.square().clamp_max(6))
    if sidelobes is None:
        return spread
    phase = (_SINC_RATE * math.pi * offsets).abs() + 1e-6
    return spread.lerp(phase.sin() / phase * (offsets.abs() < _SECOND_ZERO), sidelobes)


class ImagingRadar:
    """Renders a room's echoes as tensors."""

    def __init__(self, room: Room, grid: Grid) -> None:
        settings = room.settings
        self._room = room
        self._to_sensor = room.tensor(settings.mount.rotation)
        widths = [settings.range_width, settings.beam_width, settings.beam_width * settings.beam_aspect]
        self._widths = room.tensor(widths)
        self._steps = room.tensor(np.maximum(np.divide(widths, CELLS_PER_WIDTH), (FINEST_RANGE_STEP, 0, 0)))
        self._first = room.tensor([RANGES[0], -1, -1])
        self._shape = ((room.tensor([RANGES[1], 1, 1]) - self._first) / self._steps).ceil().long() + 1

        voxels = grid.position(np.indices(grid.shape).reshape(3, -1)).T - settings.mount.antenna
        self._voxels = room.tensor(voxels)
        if settings.own_lattice <= 0.5:
            self._voxels = self._voxels @ self._to_sensor
        self._places = self._place(self._voxels)
        cells = self._places.round().long().clamp_min(0).minimum(self._shape - 1)
        self._cells = (cells[:, 0] * self._shape[1] + cells[:, 1]) * self._shape[2] + cells[:, 2]
        self._noise = self._noise_field()

    def _place(self, positions: Tensor) -> Tensor:
        """Fractional cells of the polar grid for (..., 3) sensor-frame positions."""
        return (to_polar(positions) - self._first) / self._steps

    def _spread(self, axis: int, cells: Tensor, places: Tensor) -> Tensor:
        """(..., scatterer, cell) the point-spread function along one polar axis."""
        offsets = (cells - places[..., None]) * (self._steps[axis] / self._widths[axis])
        return point_spread(offsets, (axis and self._room.settings.sidelobes) or None)

    def _noise_field(self) -> Tensor:
        """Noise power, as blurred as an echo, over more ranges than one frame needs."""
        field = self._room.normal(2, int(self._shape[0]) + _NOISE_SHIFTS, *self._shape[1:].tolist())
        for axis in range(3):
            cells = torch.arange(field.shape[1], device=field.device).float()
            field = torch.tensordot(field, self._spread(axis, cells, cells), ([1], [0]))
        power = field.square().sum(0)
        return power * (self._room.settings.noise**2 / power.mean())

    def _add(self, power: Tensor, positions: Tensor, amplitudes: Tensor) -> None:
        """Add one object to (frame, range, y sine, z sine) `power`, within a box around it."""
        positions = positions @ self._to_sensor
        places = self._place(positions)
        counted = places[(amplitudes > amplitudes.max() / 50) & (positions[..., 0] > 0)]
        if not len(counted):
            return
        reach = _REACH * self._widths / self._steps
        lows = (counted.amin(0) - reach).ceil().long().clamp_min(0).tolist()
        highs = (counted.amax(0) + reach).ceil().long().minimum(self._shape).tolist()
        if any(low >= high for low, high in zip(lows, highs, strict=True)):
            return
        along, across, up = (
            self._spread(axis, torch.arange(low, high, device=power.device), places[..., axis])
            for axis, (low, high) in enumerate(zip(lows, highs, strict=True))
        )
        along, beams = along * amplitudes[..., None], (across[..., None] * up[..., None, :]).flatten(2)
        if self._room.settings.coherence > 0.5:
            phases = 4 * math.pi / WAVELENGTH * positions.norm(dim=-1, keepdim=True)
            field = torch.cat([along * phases.cos(), along * phases.sin()], 2).mT @ beams
            added = field.square().unflatten(1, (2, -1)).sum(1)
        else:
            added = along.square().mT @ beams.square()
        box = power[:, lows[0] : highs[0], lows[1] : highs[1], lows[2] : highs[2]]
        box += added.view(box.shape)

    def render(self, echoes: Sequence[Echoes]) -> list[Floats]:
        """Each frame's non-zero voxels: (voxel, 4) x y z [m, sensor frame] and intensity."""
        room, settings = self._room, self._room.settings
        ranges = int(self._shape[0])
        noise_gate = settings.noise * room.rng.uniform(*NOISE_GATES)
        frames = []
        for start in range(0, len(room.stamps), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            shifts = room.rng.integers(_NOISE_SHIFTS, size=len(room.stamps[chunk]))
            power = torch.stack([self._noise[shift : shift + ranges] for shift in shifts])
            for echo in echoes:
                self._add(power, echo.positions[chunk], echo.amplitudes[chunk])
            # Only voxels near a cell that passes the threshold in some frame are resampled.
            gates = (power.flatten(1).amax(1).sqrt() * settings.threshold).clamp_min(noise_gate)
            power /= gates.square()[:, None, None, None]
            near = (power.amax(0).flatten() > 0.5)[self._cells].nonzero()[:, 0]
            where = (self._places[near] / (self._shape - 1) * 2 - 1).flip(-1)
            levels = grid_sample(power[None], where[None, None, None], align_corners=True)[0, :, 0, 0].sqrt()
            if settings.speckle:
                levels = levels * torch.exp(settings.speckle * room.normal(*levels.shape))
            voxels = self._voxels[near]
            for level, gate in zip(levels, gates, strict=True):
                kept = (level > 1).nonzero()[:, 0]
                intensity = (level[kept, None] * gate) ** settings.contrast
                frames.append(torch.cat([voxels[kept], intensity], 1).cpu().numpy())
        return frames

"""Packed scenes as the levels that `perception` makes of a tensor: the whole grid, or each RoI."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import embedding, grid_sample

from ....core.grid import ROI_SHAPE, Grid
from ....perception.monitors.radars import TENSOR
from ...training.losses import constant
from ..imaging import CELLS_PER_WIDTH, FINEST_RANGE_STEP, RANGES, WAVELENGTH, point_spread, to_polar
from .bodies import Bodies
from .kernels import fused
from .packing import Packed, unpack_settings

_ROOM_CELLS, _ROI_CELLS = (144, 48, 48), (56, 32, 32)
"""Along range and the two direction sines. Where a box needs more, they are made larger."""
_ROOM_SCATTERERS, _ROI_SCATTERERS = 896, 416
_ROI_REACH = 1.5
"""Scatterers further than this from an RoI's middle, along the floor, are left out of it [m]."""
_NOISE_SHIFTS = 64
_TINY = 1e-20
_LOG_FAINTEST_POWER = 2 * math.log(TENSOR.faintest or _TINY)


def _strongest(positions: Tensor, amplitudes: Tensor, count: int) -> tuple[Tensor, Tensor]:
    kept, index = amplitudes.topk(min(count, amplitudes.shape[-1]), sorted=False)
    return positions.expand(*amplitudes.shape, 3).gather(-2, index[..., None].expand(*index.shape, 3)), kept


@fused
def _voxels(
    corners: Tensor, shape: tuple[int, int, int], grid: Grid, height: Any, rotation: Tensor, ignored: Tensor
) -> tuple[Tensor, Tensor]:
    """Of boxes with (scene, box, 3) first voxels: `to_polar` as (scene, box, 3, z, x, y), and which
    reach the networks: (scene, frame, z, x, y), given the (scene, frame, capsule, 7) capsules to ignore.
    """
    x, y, z = (
        corners[..., axis, None] + torch.arange(count, device=corners.device)
        for axis, count in enumerate(shape)
    )
    x, y, z = x[:, :, None, :, None], y[:, :, None, None, :], z[..., None, None]
    in_grid = (x >= 0) & (x < grid.shape[0]) & (y >= 0) & (y < grid.shape[1])
    x, y, z = (index * grid.voxel[axis] + grid.origin[axis] for axis, index in enumerate((x, y, z)))
    z = z - height
    turn = rotation[:, None, None, None, None]
    ahead, across, up = (
        x * turn[..., 0, own] + y * turn[..., 1, own] + z * turn[..., 2, own] for own in range(3)
    )
    ranges = (x * x + y * y + 1e-6 + z * z).sqrt()
    exists = (ahead > 0) & in_grid
    for capsule in ignored[:, :, None, None, None].unbind(-2):
        offsets = [voxel - capsule[..., axis] for axis, voxel in enumerate((x, y, z))]
        link = capsule[..., 3:6] - capsule[..., :3]
        length = (link.square().sum(-1) + 1e-9).sqrt()
        forward, left, upward = (link / length[..., None]).unbind(-1)
        along = offsets[0] * forward + offsets[1] * left + offsets[2] * upward
        beyond = along - torch.minimum(length, torch.relu(along))
        gap = sum(offset * offset for offset in offsets) - along * along + beyond * beyond
        exists = exists & (gap > capsule[..., 6].square())
    return torch.stack([ranges, across / ranges, up / ranges], 2), exists


def _noise(cells: tuple[int, int, int], device: torch.device) -> Tensor:
    """Noise power of mean 1, about as blurred as an echo, over more ranges than one frame needs."""
    field = torch.randn((2, cells[0] + _NOISE_SHIFTS, *cells[1:]), device=device)
    for per_width in CELLS_PER_WIDTH:
        places = torch.arange(field.shape[1], device=device) / per_width
        field = torch.tensordot(field, point_spread(places[:, None] - places, None), ([1], [0]))
    power = field.square().sum(0)
    return (power / power.mean()).flatten(1)


@fused
def _spreads(
    places: Tensor, pitches: Tensor, cells: tuple[int, int, int], phasors: Tensor, radar: Any
) -> tuple[Tensor, Tensor, Tensor]:
    """(scene, frame, scatterer, cell) along range (real parts, then imaginary) and the two sines.

    `places` are the scatterers' from the first cell, and `pitches` the cells' sizes, in beam widths.
    """
    factors = []
    for axis, count in enumerate(cells):
        offsets = (
            torch.arange(count, device=places.device) * pitches[..., axis, None, None]
            - places[..., axis, None]
        )
        spread = point_spread(offsets, radar.sidelobes if axis else None)
        factors.append(torch.where(radar.coherence > 0.5, spread, spread * spread))
    along = (factors[0][..., None, :] * phasors[..., None]).flatten(-2)
    return along.bfloat16(), factors[1].bfloat16(), factors[2].bfloat16()


@fused
def _beams(across: Tensor, up: Tensor) -> Tensor:
    return (across[..., None] * up[..., None, :]).flatten(-2)


@fused
def _power(field: Tensor, noise: Tensor, rows: Tensor, radar: Any) -> tuple[Tensor, Tensor]:
    """(scene, frame, range, beam) power with some `rows` of the noise added, and each frame's peak."""
    real, imaginary = field.float().chunk(2, -2)
    power = torch.where(radar.coherence > 0.5, real * real + imaginary * imaginary, real)
    power = power + embedding(rows, noise) * radar.noise**2
    return power, power.amax((2, 3))


def _image(
    packed: Packed, positions: Tensor, amplitudes: Tensor, voxels: Tensor, cells: tuple[int, int, int]
) -> tuple[Tensor, Tensor]:
    """The (scene, frame, z, x, y) power of (scene, frame, scatterer) echoes, and its (scene, frame) peak.

    `voxels` are those of `_voxels`, with one box for each frame or one for all.
    """
    device, radar = positions.device, unpack_settings(packed, 3)
    widths = torch.cat([radar.range_width, radar.beam_width, radar.beam_width * radar.beam_aspect], -1)[:, 0]
    last = constant(cells, device) - 1
    lowest, highest = voxels.flatten(3).aminmax(dim=-1)
    finest = constant((FINEST_RANGE_STEP, 0.0, 0.0), device)
    steps = (
        (widths / constant(CELLS_PER_WIDTH, device)).maximum(finest).maximum((highest - lowest) / (last - 1))
    )
    zero = constant((RANGES[0], -1.0, -1.0), device)
    first = zero + ((lowest - zero) / steps).floor() * steps

    polar = to_polar((positions[..., None] * packed["rotation"][:, None, None]).sum(-2))
    phases, amplitudes = 4 * math.pi / WAVELENGTH * polar[..., :1], amplitudes[..., None]
    # Where powers add instead of fields, each factor is squared beforehand and has no phase.
    phasors = torch.where(
        radar.coherence > 0.5, amplitudes * torch.cat([phases.cos(), phases.sin()], -1), amplitudes.square()
    )
    places = (polar - first[:, :, None]) / widths[:, :, None]
    along, across, up = _spreads(places, steps / widths, cells, phasors, radar)
    shifts = torch.randint(_NOISE_SHIFTS, (*places.shape[:2], 1), device=device)
    rows = shifts + torch.arange(cells[0], device=device)
    power, peak = _power(along.mT @ _beams(across, up), _noise(cells, device), rows, radar)

    scale = 2 / (steps * last)
    where = torch.addcmul((-first * scale - 1)[..., None, None, None], voxels, scale[..., None, None, None])
    boxes = power.reshape(voxels.shape[0] * voxels.shape[1], -1, *cells).permute(0, 1, 4, 3, 2)
    sampled = grid_sample(boxes, where.flatten(0, 1).movedim(1, -1), align_corners=True)
    return sampled.view(*power.shape[:2], *voxels.shape[3:]), peak


@fused
def _thresholded(power: Tensor, exists: Tensor, gate: Tensor, elsewhere: Tensor, radar: Any) -> Tensor:
    logs = torch.where(exists, power, 0).clamp_min(_TINY).log() + torch.randn_like(power) * (
        2 * radar.speckle
    )
    top = logs.amax((2, 3, 4), keepdim=True).maximum(elsewhere.log())
    kept = logs > gate.log().maximum(top + _LOG_FAINTEST_POWER / radar.contrast)
    return torch.where(kept, ((logs - top) * (radar.contrast / 4)).exp(), 0)


def _levels(packed: Packed, power: Tensor, exists: Tensor, peak: Tensor, elsewhere: Tensor) -> Tensor:
    """Threshold (scene, frame, z, x, y) power as the radar does, and level it as `clean` does.

    `peak` and `elsewhere` are the (scene, frame) highest powers within the box and outside it.
    """
    radar = unpack_settings(packed, 4)
    peak, elsewhere = (each[..., None, None, None].clamp_min(_TINY) for each in (peak, elsewhere))
    noise_gate, holes = (packed[name][:, None, None, None, None] for name in ("noise_gate", "holes"))
    gate = (peak.maximum(elsewhere) * radar.threshold**2).maximum(noise_gate.square())
    exists = exists & (torch.rand((len(power), 1, *power.shape[2:]), device=power.device) >= holes)
    return _thresholded(power, exists, gate, elsewhere, radar)


def _boxes(packed: Packed, grid: Grid, corners: Tensor, shape: tuple[int, int, int]) -> tuple[Tensor, Tensor]:
    """`_voxels` for (scene, slot or 1, frame or 1, 3) corners, with each slot's frames after the last's."""
    ignored, corners = packed["ignored"].repeat(1, corners.shape[1], 1, 1), corners.flatten(1, 2)
    return _voxels(corners, shape, grid, unpack_settings(packed, 4).height, packed["rotation"], ignored)


def room_levels(packed: Packed, bodies: Bodies, grid: Grid) -> Tensor:
    """(scene, frame, z, x, y) the whole grid, with everyone in it."""
    things = packed["things"]
    positions = torch.cat([bodies.positions.transpose(1, 2).flatten(2, 3), things[..., :3]], 2)
    amplitudes = torch.cat([bodies.amplitudes.transpose(1, 2).flatten(2), things[..., 3]], 2)
    voxels, exists = _boxes(packed, grid, things.new_zeros(len(things), 1, 1, 3), grid.shape)
    power, peak = _image(packed, *_strongest(positions, amplitudes, _ROOM_SCATTERERS), voxels, _ROOM_CELLS)
    return _levels(packed, power, exists, peak, 0 * peak)


def together(packed: Packed) -> Tensor:
    """(scene, slot, slot) whether two people are in one room."""
    return packed["layers"][:, :, None] == packed["layers"][:, None]


def roi_levels(packed: Packed, bodies: Bodies, grid: Grid, corners: Tensor) -> Tensor:
    """(scene, slot, frame, z, x, y) the RoIs whose first voxels are (scene, slot, frame, 3) `corners`."""
    things, shared, slots = packed["things"], together(packed), corners.shape[1]
    positions = torch.cat([bodies.positions.transpose(1, 2).flatten(2, 3), things[..., :3]], 2)[:, None]
    people = (bodies.amplitudes.transpose(1, 2)[:, None] * shared[:, :, None, :, None]).flatten(3)
    amplitudes = torch.cat([people, things[:, None, :, :, 3].expand(-1, slots, -1, -1)], 3)
    middle = (corners + constant(ROI_SHAPE, corners.device) / 2) * constant(grid.voxel, corners.device)
    middle = middle + constant(grid.origin, corners.device)
    amplitudes = amplitudes * ((positions[..., :2] - middle[..., None, :2]).norm(dim=-1) < _ROI_REACH)
    positions, amplitudes = (
        each.flatten(1, 2) for each in _strongest(positions, amplitudes, _ROI_SCATTERERS)
    )

    voxels, exists = _boxes(packed, grid, corners, ROI_SHAPE)
    power, peak = _image(packed, positions, amplitudes, voxels, _ROI_CELLS)
    others = shared & ~torch.eye(slots, dtype=torch.bool, device=corners.device)
    elsewhere = (peak.unflatten(1, (1, slots, -1)) * others[..., None]).amax(2)
    elsewhere = elsewhere.maximum(packed["things_peak"][:, None].square()).flatten(1)
    return _levels(packed, power, exists, peak, elsewhere).unflatten(1, (slots, -1))

"""The localiser's task, for which whole rooms are simulated."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, grid_sample, pad

from .....core.arrays import Floats
from .....core.body.model import BodyModel
from .....core.body.rotations import yaw
from .....core.grid import Grid
from .....perception.design import Design
from .....perception.views import BANDS, IMAGES, MEMORY_SECONDS, RESTLESS_SECONDS, cell_centres, padded_shape
from ....simulation.actors import to_floor_frames
from ....simulation.batched.bodies import bodies_of
from ....simulation.batched.images import room_levels
from ....simulation.batched.packing import pack, stacked, unpack_settings
from ....simulation.layouts import PEOPLE_ODDS, draw_layout, draw_motion, draw_stamps
from ....simulation.library import Library
from ....training.losses import constant
from ....training.task import Batch, Loaded
from ...grid.stage1 import BODY_RADIUS, UNSEEN_SECONDS
from ..stage1 import SliceLocalisation

_ENOUGH_VOXELS = 10
_FRAMES = 40
_BLOCK_BATCHES = 8
_SLOTS = len(PEOPLE_ODDS) - 1
_EMPTY_SHARE = 0.3
_FIRST_ELAPSED, _SETTLED_ELAPSED, _SETTLED_SHARE = 0.1, 10.0, 0.35
"""Before a scene's first frame [s]. In some, the room has long been as it is then."""
_BAND_VOXELS = 3
_NOWHERE = 99.0


def lately_seen(near: Tensor, stamps: Tensor) -> Tensor:
    """(scene, slot, frame) whether a person has reflected lately, from the count of voxels `near` them."""
    lags = (stamps[:, :, None] - stamps[:, None])[:, None]
    return ((near >= _ENOUGH_VOXELS)[:, :, None] & (lags >= 0) & (lags < UNSEEN_SECONDS)).any(-1)


def fading_slices(levels: Tensor, stamps: Tensor, first_elapsed: Tensor, moves: Tensor, grid: Grid) -> Tensor:
    """(scene, frame, channel, x, y) what `FadingSlices` makes of (scene, frame, z, x, y) levels."""
    x, y, _ = padded_shape(grid)
    cells = avg_pool2d(levels.flatten(0, 1), 2, ceil_mode=True, divisor_override=1)
    cells = pad(cells, (0, y // 2 - cells.shape[3], 0, x // 2 - cells.shape[2]))
    low, high = cells.tensor_split([(BANDS - 1) * _BAND_VOXELS], 1)
    bands = torch.cat([low.unflatten(1, (-1, _BAND_VOXELS)).sum(2), high.sum(1, keepdim=True)], 1)
    frames = bands.unflatten(0, levels.shape[:2])
    elapsed = torch.cat([first_elapsed[:, None], stamps.diff()], 1)[..., None]
    seconds = constant((*MEMORY_SECONDS, RESTLESS_SECONDS), levels.device)
    rates = (1 - torch.exp(-elapsed / seconds))[..., None, None, None]
    # Each pixel's place in the frame before, from -1 to 1 over the images, with y first for grid_sample.
    voxel, size = constant(grid.voxel[:2], levels.device), constant((x, y), levels.device)
    edge = constant(grid.origin[:2], levels.device) - voxel / 2
    pixels = torch.cartesian_prod(*(torch.arange(1, count, 2, device=levels.device) for count in (x, y)))
    before = ((pixels * voxel + edge)[:, :, None] * moves[:, :, None, :2]).sum(-2) + moves[:, :, None, 2]
    sources = (2 * (before - edge) / (size * voxel) - 1).flip(-1).unflatten(2, frames.shape[3:])
    images = [frames.new_zeros(len(frames), IMAGES, *frames.shape[2:])]
    for index, now in enumerate(frames[:, :, None].unbind(1)):
        last = grid_sample(images[-1].flatten(1, 2), sources[:, index], align_corners=False).view_as(
            images[0]
        )
        change = (now - last[:, :1]).abs() * (index > 0)
        towards = torch.cat([*[now] * len(MEMORY_SECONDS), change], 1)
        images.append(torch.cat([now, last[:, 1:].lerp(towards, rates[:, index])], 1))
    return torch.stack(images[1:], 1).flatten(2, 3)


def moves_of(placements: Floats | None, frames: int) -> Floats:
    """(frame, 3, 2) the affine maps from each floor frame's x and y to the one before's."""
    moves = np.tile(np.eye(3, 2), (frames, 1, 1))
    if placements is not None:
        moves[1:, :2] = yaw(-np.diff(placements[:, 2]))[:, :2, :2]
        moves[1:, 2] = to_floor_frames((placements[1:] * (1, 1, 0))[:, None], placements[:-1])[:, 0, :2]
    return moves


@cache
def _cell_centres(grid: Grid, device: torch.device) -> Tensor:
    return torch.tensor(cell_centres(grid), device=device)


class EndlessLocalisation:
    """`SliceLocalisation`, straight from the simulator."""

    def __init__(self, network: Any, design: Design, body: BodyModel) -> None:
        self._task, self._grid, self._body = SliceLocalisation(network, design, body), design.grid, body

    def _scene(self, library: Library, rng: np.random.Generator) -> dict[str, Floats]:
        stamps = draw_stamps(_FRAMES, rng)
        people = 0 if rng.random() < _EMPTY_SHARE else rng.choice(len(PEOPLE_ODDS), p=PEOPLE_ODDS)
        slots = rng.permutation(_SLOTS)[:people].tolist()
        motions = [draw_motion(library, stamps, rng) for _ in slots]
        layout = draw_layout(self._body, stamps, motions, rng, [bool(slot % 2) for slot in slots])
        arrays = pack(layout, stamps, slots, [int(slot not in slots) for slot in range(_SLOTS)], rng)
        elapsed = _SETTLED_ELAPSED if rng.random() < _SETTLED_SHARE else _FIRST_ELAPSED
        return arrays | {"first_elapsed": np.array(elapsed), "moves": moves_of(layout.placements, _FRAMES)}

    def batches(self, corpus: Library, size: int, rng: np.random.Generator) -> Iterator[Loaded]:
        """See `Task`."""
        for _ in range(_BLOCK_BATCHES):
            yield {**stacked([self._scene(corpus, rng) for _ in range(max(size // _FRAMES, 1))])}

    def samples(self, batch: Batch) -> Batch:
        """Every frame, as `Localisation.samples` gives it."""
        grid, stamps, pelvis = self._grid, batch["stamps"], batch["pelvis"]
        levels = room_levels(batch, bodies_of(batch, self._body), grid)
        along_x, along_y = (
            (torch.arange(count, device=pelvis.device) * step + first - pelvis[..., axis, None]).abs()
            <= BODY_RADIUS
            for axis, (count, step, first) in enumerate(
                zip(grid.shape[:2], grid.voxel, grid.origin, strict=False)
            )
        )
        near = ((along_x.float() @ (levels > 0).sum(2, dtype=torch.float32)) * along_y).sum(-1)
        seen = lately_seen(near.transpose(1, 2) * batch["present"][..., None], stamps).transpose(1, 2)
        shown = torch.where(seen[..., None], pelvis, _NOWHERE).flatten(0, 1)[..., None, None]
        distance, nearest = (_cell_centres(grid, pelvis.device) - shown[:, :, :2]).norm(dim=2).min(1)
        whose = nearest[:, None, None].expand(-1, -1, 3, -1, -1)
        return {
            "slices": fading_slices(levels, stamps, batch["first_elapsed"], batch["moves"], grid).flatten(
                0, 1
            ),
            "height": unpack_settings(batch, 1).height.expand_as(stamps).reshape(-1, 1),
            "distance": distance,
            "pelvis": shown.expand(-1, -1, -1, *nearest.shape[1:]).gather(1, whose)[:, 0],
        }

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """See `Task`."""
        with torch.no_grad(), torch.autocast(batch["stamps"].device.type, enabled=False):
            samples = self.samples(batch)
        return self._task.losses(samples)

"""The segmenter's and stage 2's tasks, for which only each person's RoI is simulated."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, pad

from .....core.arrays import Floats
from .....core.body.model import BodyModel
from .....core.body.rotations import yaw
from .....core.grid import ROI_SHAPE, Grid
from .....perception.design import Design
from .....perception.roi import roi_origin
from ....simulation.actors import to_floor_frames
from ....simulation.batched.bodies import Bodies, bodies_of, males
from ....simulation.batched.images import roi_levels, together
from ....simulation.batched.packing import TIMED, pack, stacked, unpack_settings
from ....simulation.layouts import FRAMES, Layout, draw_layout, draw_motion, draw_stamps
from ....simulation.library import Library
from ....simulation.motion import Motion, drift
from ....training.losses import constant
from ....training.task import Batch, Loaded
from ...grid.stage1 import BODY_RADIUS
from ..stage1 import BLUR_PER_METRE, Ownership
from ..tasks import Recurrence
from .rooms import lately_seen

_MALES = (False, True)
_ALONE_SHARE = 0.6
"""Of scenes, the share whose two people are each simulated as if the other were not there."""
_SLOW_ERROR, _QUICK_ERROR = (0.02, 0.08), (0.005, 0.035)
"""Limits of the spread of an RoI's centre around the pelvis [m].

Together they are wider than the localiser's error, or stage 2 would take the centre for a measurement.
"""
_LONGEST_LAG = 0.05
"""Of that centre behind a walker [s]."""
_LOW_PELVIS, _LOW_ERROR = 0.45, 1.6
"""Below this height [m], the centre's error is so many times larger."""
_VERTEX_STRIDE = 6
_NEAREST_BLUR = 0.2
"""A voxel within the radar's blur of a surface is that person's. This is the least blur [m]."""
_FAR = 99.0


def track_inputs(
    layout: Layout, arrays: dict[str, Floats], grid: Grid, rng: np.random.Generator
) -> dict[str, Floats]:
    """(frame, slot, ...) `corners` of the RoIs that a stage 1 might choose, and stage 2's `context`."""
    stamps, pelvis = arrays["stamps"], arrays["pelvis"]
    errors = drift(stamps, pelvis[0].size, rng.uniform(0.4, 2), rng).reshape(pelvis.shape)
    errors = errors * rng.uniform(*_SLOW_ERROR) + rng.normal(0, rng.uniform(*_QUICK_ERROR), pelvis.shape)
    errors *= np.where(pelvis[..., 2:] < _LOW_PELVIS, _LOW_ERROR, 1)
    centres = pelvis + errors - arrays["velocity"] * rng.uniform(0, _LONGEST_LAG)
    corners = grid.nearest(centres.reshape(-1, 3).T).T.reshape(pelvis.shape) - np.array(ROI_SHAPE) // 2
    corners[..., 2] = corners[..., 2].clip(0, grid.shape[2] - ROI_SHAPE[2])
    origins = corners * grid.voxel + roi_origin(grid, np.zeros(3, int))
    before = origins[:-1]
    if (placements := layout.placements) is not None:
        in_world = before @ yaw(-placements[:-1, 2]) + (placements[:-1] * (1, 1, 0))[:, None]
        before = to_floor_frames(in_world, placements[1:])
    changes = np.zeros_like(origins)
    changes[1:, :, 0] = np.diff(stamps)[:, None]
    changes[1:, :, 1:] = (origins[1:] - before)[..., :2]
    heights = np.full_like(origins[..., :1], layout.settings.height)
    return {"corners": corners, "context": np.concatenate([origins, heights, changes], -1)}


class CropTask:
    """A task on scenes of two people, each cut into batches that follow one another."""

    frames = FRAMES
    """Of a scene."""
    chunk = 16
    """Of a scene, in one batch."""
    rounds = 3
    """Motion costs the most to draw, so each is used in this many rooms, by other bodies."""

    def __init__(self, design: Design, body: BodyModel) -> None:
        self.design, self.body = design, body

    def _scene(self, stamps: Floats, motions: list[Motion], rng: np.random.Generator) -> dict[str, Floats]:
        # The second to be placed may be the quiet one, so each slot takes its turn.
        slots = rng.permutation(len(_MALES)).tolist()
        layout = draw_layout(self.body, stamps, motions, rng, [_MALES[slot] for slot in slots])
        arrays = pack(layout, stamps, slots, (0, int(rng.random() < _ALONE_SHARE)), rng)
        return arrays | track_inputs(layout, arrays, self.design.grid, rng)

    def batches(self, corpus: Library, size: int, rng: np.random.Generator) -> Iterator[Loaded]:
        """See `Task`."""
        clocks = [draw_stamps(self.frames, rng) for _ in range(max(size // (len(_MALES) * self.chunk), 1))]
        casts = [[draw_motion(corpus, stamps, rng) for _ in _MALES] for stamps in clocks]
        for _ in range(self.rounds):
            packed = stacked([self._scene(*scene, rng) for scene in zip(clocks, casts, strict=True)])
            chunks = {
                name: packed[name].unflatten(1, (-1, self.chunk)).transpose(0, 1).contiguous()
                for name in (*TIMED, "corners", "context")
            }
            for index in range(self.frames // self.chunk):
                yield {**packed, **{name: values[index] for name, values in chunks.items()}}
            casts = [[motion.mirrored() for motion in motions] for motions in casts]

    def crops(self, batch: Batch) -> tuple[Bodies, Tensor]:
        """Everyone's body, and their (scene, slot, frame, z, x, y) RoIs."""
        with torch.no_grad(), torch.autocast(batch["stamps"].device.type, enabled=False):
            bodies = bodies_of(batch, self.body)
            return bodies, roi_levels(batch, bodies, self.design.grid, batch["corners"].transpose(1, 2))


class EndlessOwnership(CropTask):
    """`Ownership`, straight from the simulator."""

    frames = chunk = 4
    rounds = 4

    def __init__(self, network: Any, design: Design, body: BodyModel) -> None:
        super().__init__(design, body)
        self._task = Ownership(network, design, body)

    def _labels(self, batch: Batch, bodies: Bodies, rois: Tensor) -> Tensor:
        """(scene, slot, frame, z, x / 2, y / 2) as `Ownership` labels them."""
        grid, device = self.design.grid, rois.device
        filled = avg_pool2d(rois.flatten(0, 2), 2).unflatten(0, rois.shape[:3]) > 0
        z, x, y = torch.meshgrid(*(torch.arange(n, device=device) for n in filled.shape[3:]), indexing="ij")
        cells = torch.stack([2 * x + 0.5, 2 * y + 0.5, z.float()], -1).flatten(0, 2)
        cells = (cells + batch["corners"].transpose(1, 2)[..., None, :]) * constant(grid.voxel, device)
        cells = cells + constant(grid.origin, device) - pad(unpack_settings(batch, 4).height, (2, 0))
        surface = torch.where(bodies.lit[..., None], bodies.surface, _FAR)[..., ::_VERTEX_STRIDE, :]
        own, other = (torch.cdist(cells, each).amin(-1) for each in (surface, surface.flip(1)))
        alone = ~together(batch)[:, 0, 1, None, None, None]
        blur = _NEAREST_BLUR + BLUR_PER_METRE * cells[..., :2].norm(dim=-1)
        theirs = (own < blur) & (alone | (own < other))
        return torch.where(filled, theirs.view(filled.shape).float(), -1)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """See `Task`."""
        bodies, rois = self.crops(batch)
        with torch.autocast(rois.device.type, enabled=False):
            labels = self._labels(batch, bodies, rois)
        return self._task.losses({"roi": rois.flatten(0, 2), "label": labels.flatten(0, 2)})


class EndlessRecurrence(CropTask):
    """`Recurrence`, on what a trained segmenter keeps of RoIs that come straight from the simulator."""

    def __init__(self, network: Any, segmenter: Any, design: Design, body: BodyModel) -> None:
        super().__init__(design, body)
        self._task, self._segmenter = Recurrence(network, design, body), segmenter

    def tracks(self, batch: Batch) -> Batch:
        """A batch as `Tracks` gives it, with a lane for each person."""
        bodies, rois = self.crops(batch)
        margin = ROI_SHAPE[0] // 2 - round(BODY_RADIUS / self.design.grid.voxel[0])
        near = (rois[..., margin:-margin, margin:-margin] > 0).sum((3, 4, 5))
        matched = lately_seen(near, batch["stamps"]).float()
        if self._segmenter:
            with torch.no_grad():
                confidence = self._segmenter(rois.flatten(0, 2)).sigmoid().reshape(rois.shape)
            rois = rois * torch.where(confidence > self.design.cutoff, confidence, 0)
        lanes = {name: batch[name].transpose(1, 2) for name in ("context", "rel_rotmats", "velocity")} | {
            "volume": rois,
            "joints": bodies.joints,
            "joint_weights": torch.ones_like(bodies.joints[..., 0]),
            "betas": batch["betas"][:, :, None].expand(-1, -1, self.chunk, -1),
            "gender": males(batch)[..., None].expand_as(matched),
            "posed": torch.ones_like(matched),
            "matched": matched,
        }
        return {name: values.flatten(0, 1) for name, values in lanes.items()}

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """See `Task`."""
        return self._task.losses(self.tracks(batch))

"""A layout as arrays of fixed shapes, with all the randomness that must last from frame to frame."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ....core.arrays import Floats
from ....core.body.rotations import yaw
from ....core.body.skeleton import BETAS, JOINTS
from ..actors import in_floor_frames, to_floor_frames
from ..echoes import (
    BOUNCE_DROPS,
    BOUNCE_HEIGHTS,
    BOUNCE_SCATTERS,
    GHOST_COUNTS,
    GHOST_ROUGHNESS,
    NEAREST_WALL,
    Room,
    draw_ghost,
)
from ..imaging import NOISE_GATES
from ..layouts import Layout
from ..settings import Settings

Packed = dict[str, Tensor]
"""Scenes, along the first axis of each tensor.

- The radar: `settings` (field,); `rotation` (3, 3) of its mounting; `noise_gate`; and `holes`, the share of
  voxels that a lattice of the sensor's own leaves empty.
- For each frame: `stamps` [s]; `things` (scatterer, 4), positions from the antenna [m] and amplitudes;
  `things_peak`; and `ignored` (capsule, 7) from the antenna [m].
- For each slot, which is a woman's if even and a man's if odd: `present`; `layers`, equal for those who are
  in one room; `betas`; `looks`; `ghost_maps` (ghost, 4, 3); and `ghost_blurs`, detour and roughness [m].
- For each frame and slot, in the floor frame: `rel_rotmats`, `pelvis`, `velocity`, `part_gains` and
  `ghost_gains`.
"""

TIMED = (
    "stamps", "things", "things_peak", "ignored",
    "rel_rotmats", "pelvis", "velocity", "part_gains", "ghost_gains",
)  # fmt: skip
"""The tensors whose second axis is the frame."""
GHOSTS = max(GHOST_COUNTS)
_THING_SCATTERERS = 64
_BLOB_SHARE = 0.6
"""Of an object's whole amplitude, about what its brightest voxel gets."""
_HOLES = 0.12
_CAPSULES = 4
_NO_CAPSULE = (-9, 0, 0, -9, 0, 1, 0)
"""One that is behind the radar."""
_HALF_BODY = 0.3
"""[m]."""
_PARKED = (3.0, 0.0, 1.0)
"""Where an empty slot's body is, unseen [m]."""


def _things(room: Room, layout: Layout) -> dict[str, Floats]:
    frames = len(room.stamps)
    rows, peaks = [np.zeros((frames, 0, 4), np.float32)], [np.zeros(frames, np.float32)]
    for echo in room.things(layout.clutter, layout.machines):
        amplitudes = echo.amplitudes.numpy()
        rows.append(np.concatenate([echo.positions.numpy(), amplitudes[..., None]], -1))
        peaks += [amplitudes.max(1), _BLOB_SHARE * np.linalg.norm(amplitudes, axis=1)]
    every = np.concatenate(rows, 1)
    kept = every[:, np.argsort(-every[..., 3].max(0))[:_THING_SCATTERERS]]
    things = np.zeros((frames, _THING_SCATTERERS, 4), np.float32)
    things[:, : kept.shape[1]] = kept
    ignored = np.tile(np.array(_NO_CAPSULE, np.float32), (frames, _CAPSULES, 1))
    if layout.ignored is not None:
        ends = to_floor_frames(layout.ignored[..., :6].reshape(frames, -1, 3), layout.placements)
        ends = (ends - layout.settings.mount.antenna).reshape(frames, -1, 6)
        ignored[:, : ends.shape[1]] = np.concatenate([ends, layout.ignored[..., 6:]], -1)
    return {"things": things, "things_peak": np.max(peaks, 0), "ignored": ignored}


def pack(
    layout: Layout, stamps: Floats, slots: Sequence[int], layers: Sequence[int], rng: np.random.Generator
) -> dict[str, Floats]:
    """One scene of `Packed`. Its actors go into `slots`, of which there are as many as `layers`."""
    settings, frames, count = layout.settings, len(stamps), len(layers)
    room = Room(settings, stamps, rng, "cpu", layout.placements)
    limits = np.transpose([BOUNCE_HEIGHTS, BOUNCE_DROPS, BOUNCE_SCATTERS, (0, 0)])
    arrays = _things(room, layout) | {
        "stamps": stamps,
        "settings": np.array([getattr(settings, field.name) for field in fields(Settings)]),
        "rotation": settings.mount.rotation,
        "noise_gate": np.array(settings.noise * rng.uniform(*NOISE_GATES)),
        "holes": np.array(_HOLES * (settings.own_lattice > 0.5 and bool(settings.pitch or settings.roll))),
        "present": np.isin(np.arange(count), slots),
        "layers": np.array(layers),
        "betas": np.zeros((count, BETAS)),
        "looks": rng.uniform(limits[0], limits[1], (count, limits.shape[1])),
        "ghost_maps": np.tile(np.eye(4, 3), (count, GHOSTS, 1, 1)),
        "ghost_blurs": np.zeros((count, GHOSTS, 2)),
        "rel_rotmats": np.tile(np.eye(3, dtype=np.float32), (frames, count, JOINTS, 1, 1)),
        "pelvis": np.tile(_PARKED, (frames, count, 1)),
        "velocity": np.zeros((frames, count, 3)),
        "part_gains": np.ones((frames, count, JOINTS), np.float32),
        "ghost_gains": np.zeros((frames, count, GHOSTS)),
    }
    for slot, actor in zip(slots, layout.actors, strict=True):
        motion = in_floor_frames(actor, layout.placements).motion
        velocity = np.gradient(actor.motion.pelvis, stamps, axis=0)
        if layout.placements is not None:
            velocity = (velocity[:, None] @ yaw(layout.placements[:, 2]))[:, 0]
        arrays["betas"][slot] = actor.betas
        arrays["looks"][slot, -1] = actor.brightness
        arrays["rel_rotmats"][:, slot] = motion.rel_rotmats
        arrays["pelvis"][:, slot] = motion.pelvis
        arrays["velocity"][:, slot] = velocity
        arrays["part_gains"][:, slot] = room.part_gains().numpy()
        for ghost in range(rng.choice(GHOST_COUNTS)):
            arrays["ghost_maps"][slot, ghost], arrays["ghost_blurs"][slot, ghost] = _ghost(motion.pelvis, rng)
            arrays["ghost_gains"][:, slot, ghost] = room.ghost_gain()[:, 0].numpy()
    return arrays


def _ghost(pelvis: Floats, rng: np.random.Generator) -> tuple[Floats, tuple[float, float]]:
    """The (4, 3) affine map from a person to one of their ghosts, and its detour and roughness [m]."""
    mirrors, angle, distance = draw_ghost(rng)
    roughness = rng.uniform(*GHOST_ROUGHNESS)
    if not mirrors:
        return np.vstack([yaw(angle).T, np.zeros(3)]), (distance, roughness)
    normal = np.array([np.cos(angle), np.sin(angle), 0])
    wall = max((pelvis @ normal).max() + _HALF_BODY, NEAREST_WALL) + distance
    return np.vstack([np.eye(3) - 2 * np.outer(normal, normal), 2 * wall * normal]), (0, roughness)


def stacked(scenes: Sequence[dict[str, Floats]]) -> Packed:
    """Several results of `pack` together."""
    return {
        name: torch.from_numpy(np.array([scene[name] for scene in scenes], np.float32)) for name in scenes[0]
    }


def unpack_settings(packed: Packed, axes: int) -> Any:
    """`Settings` whose fields are tensors with one value for each scene, and `axes` more axes of size 1."""
    columns: Any = packed["settings"].T
    return Settings(*columns.reshape(*columns.shape, *[1] * axes))

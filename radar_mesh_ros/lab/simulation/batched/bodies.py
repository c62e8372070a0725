"""The surfaces and echoes of packed scenes."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from ....core.body.model import BodyModel
from ....core.body.skeleton import BETAS, FULL_PARENTS, JOINTS
from ....core.body.template import Template
from ...training.losses import forward_kinematics, rest_joints
from ..echoes import KEPT_GHOST, OTHER_PARTS
from ..scattering import Echoes, Looks, area_normals, body_echoes, unshadowed
from .kernels import fused
from .packing import Packed, unpack_settings

_body_echoes = fused(body_echoes)


@dataclass(frozen=True)
class _Mesh:
    """A light skin whose face and fingers follow the head and wrists, without pose blend shapes."""

    vertices: Tensor
    """(3, vertex) at rest [m]."""
    shapedirs: Tensor
    """(beta, 3 x vertex) [m]."""
    weights: Tensor
    """(22, vertex)."""
    parts: Tensor
    """(22, vertex) how much of each body part's gain a vertex has."""
    faces: Tensor
    """(3, face)."""


@cache
def _mesh(template: Template, size: int, device: torch.device) -> _Mesh:
    """Padded to `size` vertices with copies of the first, which belong to no face and so reflect nothing."""
    skin = template.light_skin
    weights = skin.weights.copy()
    for joint in range(len(FULL_PARENTS) - 1, JOINTS - 1, -1):
        weights[:, FULL_PARENTS[joint]] += weights[:, joint]
    betas = np.eye(BETAS + 1, BETAS, -1, np.float32)
    unposed = np.tile(np.eye(3, dtype=np.float32), (len(betas), JOINTS, 1, 1))
    shapes = template.vertices(unposed, betas, template.rest_joints(betas)[:, 0], skin).swapaxes(1, 2)
    order = np.pad(np.arange(len(weights)), (0, size - len(weights)))
    arrays = (
        shapes[0][:, order],
        (shapes[1:] - shapes[0])[..., order].reshape(BETAS, -1),
        weights[order, :JOINTS].T,
        skin.weights[order, :JOINTS].T + OTHER_PARTS,
    )
    vertices, shapedirs, blend, parts = (
        torch.tensor(each, dtype=torch.float32, device=device) for each in arrays
    )
    return _Mesh(vertices, shapedirs, blend, parts, torch.tensor(skin.faces.T.copy(), device=device).long())


@dataclass(frozen=True)
class Bodies:
    """The people of packed scenes. Each tensor starts with (scene, slot, frame)."""

    joints: Tensor
    """(..., 22, 3) [m, floor frame]."""
    surface: Tensor
    """(..., vertex, 3) from the antenna [m]."""
    lit: Tensor
    """(..., vertex) whether the antenna sees it."""
    positions: Tensor
    """(..., scatterer, 3) of their echoes and their ghosts', from the antenna [m]."""
    amplitudes: Tensor
    """(..., scatterer)."""


def _skin(mesh: _Mesh, transforms: Tensor, betas: Tensor) -> tuple[Tensor, Tensor]:
    """(3, ..., frame, vertex) points and area normals, of (..., frame, 22, 3, 4) and (..., beta)."""
    shaped = mesh.vertices + (betas @ mesh.shapedirs).unflatten(-1, (3, -1))
    # Skinning is linear in the transforms, so each body's is one product for all of its frames.
    basis = (pad(shaped, (0, 0, 0, 1), value=1)[..., None, :, :] * mesh.weights[:, None]).flatten(-3, -2)
    rows = transforms.movedim(-2, -4).flatten(-2).flatten(-3, -2)
    points = (rows @ basis).unflatten(-2, (3, -1)).movedim(-3, 0)
    normals = area_normals(points.flatten(1, -2).permute(2, 0, 1).contiguous(), mesh.faces)
    return points, normals.permute(1, 2, 0).reshape(points.shape)


def _velocities(points: Tensor, stamps: Tensor) -> Tensor:
    """Of (3, scene, slot, frame, vertex) points [m/s], between each frame's neighbours."""
    frames = torch.arange(stamps.shape[1], device=stamps.device)
    before, after = (frames - 1).clamp_min(0), (frames + 1).clamp_max(len(frames) - 1)
    spans = stamps.index_select(1, after) - stamps.index_select(1, before)
    return (points.index_select(3, after) - points.index_select(3, before)) / spans[:, None, :, None]


def _with_ghosts(people: Echoes, packed: Packed) -> tuple[Tensor, Tensor]:
    source = people.strongest(KEPT_GHOST)
    maps = packed["ghost_maps"][:, :, None, :, None]
    detour, roughness = packed["ghost_blurs"][:, :, None, :, None, None].unbind(-1)
    original = source.positions[:, :, :, None]
    images = (original[..., None] * maps[..., :3, :]).sum(-2) + maps[..., 3, :]
    images = images * (1 + detour / original.norm(dim=-1, keepdim=True))
    images = images + torch.randn_like(images) * roughness
    amplitudes = source.amplitudes[:, :, :, None] * packed["ghost_gains"].transpose(1, 2)[..., None]
    return (
        torch.cat([people.positions, images.flatten(3, 4)], 3),
        torch.cat([people.amplitudes, amplitudes.flatten(3)], 3),
    )


def males(packed: Packed) -> Tensor:
    """(scene, slot) 1 for a man's slot, and 0 for a woman's."""
    present = packed["present"]
    return (torch.arange(present.shape[1], device=present.device) % 2).float().expand_as(present)


def bodies_of(packed: Packed, body: BodyModel) -> Bodies:
    """Pose and skin everyone, and find what they reflect."""
    settings, betas = unpack_settings(packed, 3), packed["betas"]
    rel_rotmats, pelvis, part_gains = (
        packed[name].transpose(1, 2) for name in ("rel_rotmats", "pelvis", "part_gains")
    )
    rest = rest_joints(body, betas, males(packed))[:, :, None].expand(rel_rotmats.shape[:-1])
    rotmats, offsets = forward_kinematics(rel_rotmats, rest)
    joints = offsets + pelvis[..., None, :]
    shifts = joints - (rotmats * rest[..., None, :]).sum(-1) - pad(settings.height[..., None], (2, 0))
    transforms = torch.cat([rotmats, shifts[..., None]], -1)

    templates = (body.female, body.male)
    size = max(len(template.light_skin.vertices) for template in templates)
    halves = []
    for sex, template in enumerate(templates):
        mesh = _mesh(template, size, betas.device)
        points, normals = _skin(mesh, transforms[:, sex::2], betas[:, sex::2])
        halves.append((points, normals, part_gains[:, sex::2] @ mesh.parts))
    points, normals, gains = (torch.stack(pair, -3).flatten(-4, -3) for pair in zip(*halves, strict=True))

    slots = points.shape[2]
    layers = packed["layers"].long()[:, None, :, None].expand(-1, -1, -1, size).flatten(2)
    lit = (
        unshadowed(points.transpose(2, 3).flatten(3), layers, slots).unflatten(2, (slots, -1)).transpose(1, 2)
    )
    height, drop, scatter, brightness = packed["looks"][:, :, None, None].unbind(-1)
    looks = Looks(gains, height, drop, torch.randn_like(gains[:, :, :1]) * scatter, brightness)
    rotation = packed["rotation"].permute(1, 2, 0)[..., None, None, None]
    people = _body_echoes(
        points, normals, _velocities(points, packed["stamps"]), lit, looks, settings, rotation
    )
    return Bodies(joints, points.movedim(0, -1), lit, *_with_ghosts(people, packed))

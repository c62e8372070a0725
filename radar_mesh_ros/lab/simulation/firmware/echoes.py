"""What the antennas receive of a body, or of a machine."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from ....core.arrays import Floats, Ints
from ....core.body.skeleton import FULL_PARENTS, JOINT, JOINTS, pose_body
from ....core.body.template import Template, vertex_normals
from ..actors import Actor
from ..machines import Machine
from ..motion import drift
from .chains import Echo
from .clutter import shadow
from .geometry import NOBODY, Trajectory, lengths
from .settings import Firmware, log_uniform

_SCATTERERS = 176
_TABLE_HEIGHT = 0.75
_ARMS = [JOINT[f"{side}_{name}"] for side in ("left", "right") for name in ("shoulder", "elbow", "wrist")]
_LEGS = [JOINT[f"{side}_{name}"] for side in ("left", "right") for name in ("hip", "knee", "ankle", "foot")]


@cache
def _patches(template: Template) -> tuple[Ints, Floats, Floats]:
    """Of each light-skin vertex: the body joint that it follows, its normal, and its share of the area."""
    skin = template.light_skin
    carriers = list(range(JOINTS))
    for parent in FULL_PARENTS[JOINTS:]:
        carriers.append(carriers[parent])
    normals = vertex_normals(skin.vertices, skin.faces)
    areas = lengths(normals)
    return np.take(carriers, skin.weights.argmax(1)), normals / areas[:, None], areas / areas.sum()


@dataclass(frozen=True)
class Antennas:
    """One radar's antennas on their way through a scene."""

    firmware: Firmware
    trajectory: Trajectory
    focus: float
    """The distance at which a body has the firmware's `gain` [m]."""

    def _echo(self, xyz: Floats, ranges: Floats, velocities: Floats, amplitudes: Floats, owner: int) -> Echo:
        """From (frame, scatterer, 3) sensor-frame positions, and amplitudes whose squares sum to about 1."""
        sines = xyz[..., 1:] / ranges[..., None]
        off_axis = (sines - np.array([0, self.firmware.beam_tilt], np.float32)) ** 2 @ (
            1 / np.square(self.firmware.beam_widths, dtype=np.float32)
        )
        spreading = np.float32(self.firmware.falloff) * np.log(
            np.maximum(ranges, 0.5) / np.float32(self.focus)
        )
        beam = np.exp(-off_axis - spreading) * np.clip(3 * xyz[..., 0] / ranges - 0.3, 0, 1)
        return Echo(ranges, sines, velocities, amplitudes * beam * np.float32(self.firmware.gain), owner)

    def body(self, actor: Actor, owner: int, others: Sequence[Floats], rng: np.random.Generator) -> Echo:
        """Patches of skin, brightest where they face the radar, behind (frame, 3) sensor-frame `others`."""
        stamps, skin = self.trajectory.stamps, actor.template.light_skin
        carriers, normals, areas = _patches(actor.template)
        chosen = areas.cumsum().searchsorted(
            (np.arange(_SCATTERERS) + rng.random(_SCATTERERS)) / _SCATTERERS * 0.9999
        )
        parts, rest = carriers[chosen], actor.template.rest_joints(actor.betas)
        rel_rotmats = actor.motion.rel_rotmats.copy()
        rel_rotmats[:, 0] = self.trajectory.rotation.swapaxes(1, 2) @ rel_rotmats[:, 0]
        rotmats, joints = pose_body(rel_rotmats, np.broadcast_to(rest, rel_rotmats.shape[:-1]))
        joints += self.trajectory.to_sensor(actor.motion.pelvis[:, None])

        # Each patch rides rigidly on one bone, so one matrix product places them all, and their normals.
        riders = np.zeros((JOINTS, 4, 2, _SCATTERERS), np.float32)
        each = np.arange(_SCATTERERS)
        riders[parts, :3, 0, each] = (
            skin.vertices[chosen] + skin.shapedirs[chosen] @ actor.betas - rest[parts]
        )
        riders[parts, 3, 0, each] = 1
        riders[parts, :3, 1, each] = normals[chosen]
        bones = np.concatenate([rotmats, joints[..., None]], -1).swapaxes(1, 2).reshape(-1, 4 * JOINTS)
        placed = (bones.astype(np.float32) @ riders.reshape(4 * JOINTS, -1)).reshape(-1, 3, 2, _SCATTERERS)
        xyz, outward = placed.transpose(2, 0, 3, 1)

        ranges = lengths(xyz)
        facing = np.maximum(-np.einsum("fpi,fpi->fp", xyz, outward) / ranges, 1e-2)
        amplitudes = (
            facing ** np.float32(log_uniform(rng, 1.5, 14)) + np.float32(log_uniform(rng, 0.04, 0.5)) * facing
        )
        clothes = rng.normal(0, 0.25, JOINTS)
        clothes[_ARMS] += rng.normal(0, 0.35)
        clothes[_LEGS] += rng.normal(-0.5, 0.55)
        flicker = rng.uniform(0.05, 0.5) * drift(stamps, JOINTS, rng.uniform(0.15, 1), rng)
        amplitudes *= np.exp(clothes + flicker).astype(np.float32)[:, parts]
        amplitudes /= np.sqrt((amplitudes**2).sum(1)).mean() * log_uniform(rng, 0.7, 1.5)
        if others:
            amplitudes *= shadow(xyz, others)
        if rng.random() < 0.08:  # behind a table
            heights = xyz @ self.trajectory.rotation[0, 2] + self.trajectory.antenna[0, 2]
            amplitudes[heights < _TABLE_HEIGHT] *= 0.25
        breathing = log_uniform(rng, 0.003, 0.05) * drift(stamps, JOINTS, rng.uniform(0.3, 1.5), rng)
        velocities = self.trajectory.rate_of_change(ranges) + breathing.astype(np.float32)[:, parts]
        return self._echo(xyz, ranges, velocities, amplitudes, owner)

    def machine(self, machine: Machine, pelvises: Sequence[Floats]) -> Echo:
        """A fan, a door or the like, with people in front of it at (frame, 3) sensor-frame `pelvises`."""
        trajectory = self.trajectory
        xyz = trajectory.to_sensor(machine.positions).astype(np.float32)
        ranges = lengths(xyz)
        relative = (machine.velocities - trajectory.velocity[:, None]) @ trajectory.rotation
        velocities = np.einsum("fpi,fpi->fp", relative, xyz).astype(np.float32) / ranges
        return self._echo(xyz, ranges, velocities, machine.amplitudes * shadow(xyz, pelvises), NOBODY)

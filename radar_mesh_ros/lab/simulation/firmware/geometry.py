"""A sensor's path through a scene, and the points that it has detected on the way."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from ....core.arrays import Bools, Floats, Ints
from ....core.body.rotations import yaw
from ....core.pose import Mount

NOBODY = -1
"""The owner of a point that is no person's direct reflection."""


def lengths(vectors: Floats) -> Floats:
    """Of (..., 3) vectors, never quite zero."""
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors) + np.float32(1e-9))


@dataclass(frozen=True)
class Trajectory:
    """Where a sensor is in each frame."""

    stamps: Floats
    """(frame,) [s]."""
    antenna: Floats
    """(frame, 3) [m, world]."""
    rotation: Floats
    """(frame, 3, 3) from the sensor frame to the world."""
    velocity: Floats
    """(frame, 3) of the antenna [m/s, world]."""

    @classmethod
    def of(cls, stamps: Floats, mount: Mount, placements: Floats | None) -> "Trajectory":
        """From a mounting and, if it moves, the (frame, 3) x, y and yaw of its floor frame."""
        placements = np.zeros((len(stamps), 3)) if placements is None else placements
        antenna = np.column_stack([placements[:, :2], np.full(len(stamps), mount.height)])
        velocity = np.gradient(antenna, stamps, axis=0)
        rotation = yaw(placements[:, 2]) @ mount.rotation
        return cls(stamps, antenna.astype(np.float32), rotation, velocity.astype(np.float32))

    def to_sensor(self, xyz: Floats) -> Floats:
        """Move (..., frame, point, 3) positions from the world to each frame's sensor frame."""
        return (xyz - self.antenna[:, None]) @ self.rotation

    def points_to_sensor(self, frames: Ints, xyz: Floats) -> Floats:
        """Move (point, 3) positions from the world to the sensor frame at their (point,) frames."""
        return np.einsum("pi,pij->pj", xyz - self.antenna[frames], self.rotation[frames])

    def points_to_world(self, frames: Ints, xyz: Floats) -> Floats:
        """The inverse of `points_to_sensor`."""
        return np.einsum("pij,pj->pi", self.rotation[frames], xyz) + self.antenna[frames]

    def rate_of_change(self, values: Floats) -> Floats:
        """Of (frame, ...) values, in each second."""
        seconds = np.gradient(self.stamps).astype(np.float32)
        return np.gradient(values, axis=0) / seconds.reshape(-1, *[1] * (values.ndim - 1))


@dataclass(frozen=True)
class Hits:
    """Points of all a scene's frames, in no order."""

    frames: Ints
    """(point,)."""
    xyz: Floats
    """(point, 3) [m, sensor frame]."""
    velocities: Floats
    """(point,) radial [m/s, receding > 0]."""
    amplitudes: Floats
    """(point,) over the detection threshold."""
    owners: Ints
    """(point,) a person's number, or `NOBODY`."""

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, kept: Bools | Ints) -> "Hits":
        return Hits(*(getattr(self, each.name)[kept] for each in fields(self)))

    @classmethod
    def unowned(cls, frames: Ints, xyz: Floats, velocities: Floats, amplitudes: Floats) -> "Hits":
        """Points that are nobody's."""
        return cls(frames, xyz, velocities, amplitudes, np.full(len(frames), NOBODY))

    @classmethod
    def joined(cls, parts: Sequence["Hits"]) -> "Hits":
        """Several as one."""
        return cls(*(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(cls)))


def from_polar(ranges: Floats, sines: Floats) -> Floats:
    """(point, 3) sensor-frame positions from ranges [m] and (point, 2) sines towards y and z.

    x is 0 where the sines are impossible, as TI's firmware gives it.
    """
    ahead = np.sqrt(np.maximum(1 - np.einsum("pi,pi->p", sines, sines), 0))
    return np.column_stack([ahead, sines]) * ranges[:, None]

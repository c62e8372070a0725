"""Where a radar is: its mounting over the floor, and its pose in the world."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Floats
from .errors import FrameError, SettingError

MAX_MOUNT_HEIGHT = 10.0
"""[m]."""
MAX_DISTANCE = 10_000.0
"""Farthest a sensor may be from the world's origin [m]. There, float32 still resolves a millimetre."""
_RIGID = 3e-3
"""Largest departure from a rotation that passes as rounding."""
_ON_THE_FLOOR = 1e-3
"""A sensor no further than this under the floor is on it [m]."""
_VERTICAL = 1e-3
"""A boresight within this angle of the vertical has no heading of its own [rad]."""


def _rotation(yaw: float, pitch: float, roll: float) -> Floats:
    """(3, 3) a roll about x, then a pitch about y, then a yaw about z [rad]."""
    cy, cp, cr = math.cos(yaw), math.cos(pitch), math.cos(roll)
    sy, sp, sr = math.sin(yaw), math.sin(pitch), math.sin(roll)
    rows = (
        (cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr),
        (sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr),
        (-sp, cp * sr, cp * cr),
    )
    return np.array(rows, np.float32)


@dataclass(frozen=True)
class Mount:
    """How a sensor sits above the floor, wherever on it that is. The angles are REP-103's."""

    height: float
    """Antenna above the floor [m]."""
    pitch: float = 0.0
    """Boresight below the horizontal [rad]."""
    roll: float = 0.0
    """About the boresight, raising the sensor's left side [rad]."""

    def __post_init__(self) -> None:
        if not 0 <= self.height <= MAX_MOUNT_HEIGHT:
            raise SettingError(
                f"mount_height is {self.height}; give the antenna's height above the floor "
                f"in metres, from 0 to {MAX_MOUNT_HEIGHT:g}."
            )
        if not abs(self.pitch) <= math.pi / 2 + 1e-3:
            raise SettingError(
                f"mount_pitch is {self.pitch}; give it in radians, positive downwards, "
                "from -1.571 to 1.571 (10 degrees is 0.175)."
            )
        if not abs(self.roll) <= math.tau:
            raise SettingError(
                f"mount_roll is {self.roll}; give it in radians: 1.571 with the left side up, "
                "3.142 upside down."
            )

    @cached_property
    def rotation(self) -> Floats:
        """(3, 3) Turns sensor-frame vectors into the floor frame."""
        return _rotation(0, self.pitch, self.roll)

    @cached_property
    def antenna(self) -> Floats:
        """(3,) The antenna [m, floor frame]."""
        return np.array([0, 0, self.height], np.float32)

    def to_floor(self, xyz: Floats) -> Floats:
        """Move (..., 3) positions from the sensor frame to the floor frame."""
        return xyz @ self.rotation.T + self.antenna

    def to_sensor(self, xyz: Floats) -> Floats:
        """Move (..., 3) positions from the floor frame to the sensor frame."""
        return (xyz - self.antenna) @ self.rotation


@dataclass(frozen=True)
class Pose:
    """A sensor's place in the world: a mounting, and where its floor frame lies.

    `Pose(mount)` makes the floor frame the world. NumPy reads a pose as its (4, 4) `matrix`.
    """

    mount: Mount
    x: float = 0.0
    """[m, world]."""
    y: float = 0.0
    """[m, world]."""
    yaw: float = 0.0
    """Of the floor frame, anticlockwise from the world's x [rad]."""

    @classmethod
    def of(cls, pose: "ArrayLike | Pose") -> "Pose":
        """From a (4, 4) transform of the sensor frame to the world, which is checked."""
        if isinstance(pose, Pose):
            return pose
        matrix = rigid_transform(pose)
        (xx, xy, _, x), (yx, yy, _, y), (zx, zy, zz, height), _ = matrix.tolist()
        if not -_ON_THE_FLOOR <= height <= MAX_MOUNT_HEIGHT:
            raise FrameError(
                f"The pose puts the sensor at z = {height:.2f} m; it must be 0 to {MAX_MOUNT_HEIGHT:g} m "
                "above the floor. Give the transform from the sensor to a world whose floor is z = 0, "
                "not its inverse. With TF, set floor_height."
            )
        level = math.hypot(xx, yx)
        if level < _VERTICAL:
            yaw, roll = math.atan2(-xy, yy), 0.0
        else:
            yaw, roll = math.atan2(yx, xx), math.atan2(zy, zz)
        return cls(Mount(max(height, 0.0), math.atan2(-zx, level), roll), x, y, yaw)

    @cached_property
    def heading(self) -> Floats:
        """(3, 3) Turns floor-frame vectors into the world."""
        return _rotation(self.yaw, 0, 0)

    @cached_property
    def rotation(self) -> Floats:
        """(3, 3) Turns sensor-frame vectors into the world."""
        return _rotation(self.yaw, self.mount.pitch, self.mount.roll)

    @cached_property
    def antenna(self) -> Floats:
        """(3,) The antenna [m, world]."""
        return np.array([self.x, self.y, self.mount.height], np.float32)

    @property
    def matrix(self) -> Floats:
        """(4, 4) from the sensor frame to the world."""
        matrix = np.eye(4)
        matrix[:3, :3] = self.rotation
        matrix[:3, 3] = self.x, self.y, self.mount.height
        return matrix

    def __array__(self, dtype: None = None, copy: bool | None = None) -> Floats:
        return np.asarray(self.matrix, dtype)

    def to_world(self, xyz: Floats) -> Floats:
        """Move (..., 3) positions from the sensor frame to the world."""
        return xyz @ self.rotation.T + self.antenna

    def to_sensor(self, xyz: Floats) -> Floats:
        """Move (..., 3) positions from the world to the sensor frame."""
        return (xyz - self.antenna) @ self.rotation


def rigid_transform(pose: ArrayLike) -> Floats:
    """Check a user's (4, 4) transform: a rotation and a translation [m], and nothing else."""
    try:
        matrix = np.asarray(pose, float)
    except (TypeError, ValueError) as error:
        raise FrameError(f"The pose must be a (4, 4) array of numbers: {error}") from error
    if matrix.shape != (4, 4):
        raise FrameError(f"The pose has shape {matrix.shape}. Give a (4, 4) homogeneous transform.")
    # In plain Python, which is ten times faster than NumPy on sixteen numbers.
    xx, xy, xz, x, yx, yy, yz, y, zx, zy, zz, z, *last_row = values = matrix.ravel().tolist()
    if not (math.isfinite(sum(values)) and max(abs(x), abs(y), abs(z)) <= MAX_DISTANCE):
        raise FrameError(
            f"The pose is not finite, or is over {MAX_DISTANCE:,.0f} m from the origin. Give it in metres, "
            "in a world frame near the robot, such as odom."
        )
    if math.dist(last_row, (0, 0, 0, 1)) > _RIGID:
        raise FrameError("The pose's last row is not 0 0 0 1. The translation belongs in the last column.")
    # The first two rows are unit vectors at a right angle, and the third is their cross product.
    errors = (
        math.hypot(xx, xy, xz) - 1,
        math.hypot(yx, yy, yz) - 1,
        xx * yx + xy * yy + xz * yz,
        math.dist((xy * yz - xz * yy, xz * yx - xx * yz, xx * yy - xy * yx), (zx, zy, zz)),
    )
    if not all(abs(error) <= _RIGID for error in errors):
        raise FrameError(
            "The pose is not rigid: it scales, shears or mirrors. Its upper left 3 x 3 must be a rotation."
        )
    return matrix


def choose_mount(
    height: float | None, pitch: float | None, own: Mount | None = None, roll: float | None = None
) -> Mount:
    """What the user says, and otherwise what the recording does."""
    if height is None and own is None:
        raise SettingError(
            "The mounting is unknown, and a guess would give wrong bodies. Set mount_height "
            "(--mount-height) to the antenna's height above the floor in metres."
        )
    known = own or Mount(0.0)
    return Mount(
        known.height if height is None else height,
        known.pitch if pitch is None else pitch,
        known.roll if roll is None else roll,
    )

"""A radar frame, and the mounting that places the floor under it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .arrays import Floats
from .errors import FrameError, SettingError

MAX_POINTS = 1_000_000
"""Most points in one frame. A fully dense 121 x 111 x 31 tensor has 416,361."""

MAX_MOUNT_HEIGHT = 10.0
DEFAULT_FRAME_ID = "radar"


def check_point_count(count: int, holder: str) -> None:
    """Refuse a frame or a cloud of more than `MAX_POINTS`."""
    if count > MAX_POINTS:
        raise FrameError(
            f"The {holder} has {count:,} points; the limit is {MAX_POINTS:,}. Send only non-zero voxels."
        )


@dataclass(frozen=True)
class Frame:
    """What a radar saw at one instant."""

    stamp_ns: int
    points: Floats
    """(point, 4 or 5) x y z [m, sensor frame], intensity, radial velocity [m/s, receding > 0]."""
    frame_id: str = ""
    """The sensor frame's name, where the source has one."""
    key: tuple[int, int, int] | None = None
    """Subject, action and frame number, where a recording is made of M4Human's clips."""

    @property
    def stamp(self) -> float:
        """Time in seconds."""
        return self.stamp_ns / 1e9


@dataclass(frozen=True)
class Mount:
    """How a stationary sensor sits above the floor."""

    height: float
    """Antenna above the floor [m]."""
    pitch: float = 0.0
    """Boresight below the horizontal [rad]."""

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

    @cached_property
    def rotation(self) -> Floats:
        """(3, 3) Turns sensor-frame vectors into the floor frame."""
        cos, sin = math.cos(self.pitch), math.sin(self.pitch)
        return np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]], np.float32)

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


def choose_mount(height: float | None, pitch: float | None, own: Mount | None = None) -> Mount:
    """What the user says, and otherwise what the recording does."""
    if height is None and own is None:
        raise SettingError(
            "The mounting is unknown, and a guess would give wrong bodies. Set mount_height "
            "(--mount-height) to the antenna's height above the floor in metres."
        )
    known = own or Mount(0.0)
    return Mount(known.height if height is None else height, known.pitch if pitch is None else pitch)


def from_right_forward_up(xyz: Floats) -> Floats:
    """Turn (..., 3) vectors from radar vendors' axes (x right, y range, z up) into REP-103's."""
    return np.stack([xyz[..., 1], -xyz[..., 0], xyz[..., 2]], -1)

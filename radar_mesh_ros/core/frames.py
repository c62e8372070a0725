"""A radar frame."""

from dataclasses import dataclass

import numpy as np

from .arrays import Floats
from .errors import FrameError
from .pose import Pose

MAX_POINTS = 1_000_000
"""Most points in one frame. A fully dense 121 x 111 x 31 tensor has 416,361."""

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
    pose: Pose | None = None
    """Of the sensor at the stamp, where the source knows more than a constant mounting."""

    @property
    def stamp(self) -> float:
        """Time in seconds."""
        return self.stamp_ns / 1e9


def from_right_forward_up(xyz: Floats) -> Floats:
    """Turn (..., 3) vectors from radar vendors' axes (x right, y range, z up) into REP-103's."""
    return np.stack([xyz[..., 1], -xyz[..., 0], xyz[..., 2]], -1)

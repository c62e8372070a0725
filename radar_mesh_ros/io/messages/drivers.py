"""Putting right what other people's drivers send: stamps, frame names and polar scans."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.frames import check_point_count
from .clouds import radar_points

WORLD_FRAMES = ("map", "odom", "world", "earth")
"""By REP-105 and by custom, these are fixed in the world."""
_LEAST_STEP_NS = 10**5
"""Stamps that advance by less than this do not tell a radar's frames apart."""
_PROBATION = 30
"""Once a live driver's stamp is replaced, so are this many more, or the two clocks would alternate."""


class LiveStamps:
    """Keeps a driver's stamps while they are near the node's clock and advance; else gives that clock's."""

    def __init__(self, tolerance: float) -> None:
        """`tolerance` [s] is how near. With 0, every stamp but zero is kept."""
        self._tolerance = tolerance
        self._last = self._distrust = 0
        self.warning = ""
        """Why stamps are being replaced, while they are."""

    def __call__(self, stamp_ns: int, now_ns: int) -> int:
        """The stamp to use for a frame that has just come."""
        last, self._last = self._last, stamp_ns
        if not (stamp_ns and self._tolerance and now_ns):  # A simulation's clock is 0 until it starts.
            return stamp_ns or now_ns
        if abs(error := (stamp_ns - now_ns) / 1e9) > self._tolerance:
            self._distrust = _PROBATION
            self.warning = (
                f"The driver's stamps are {abs(error):,.0f} s {'ahead of' if error > 0 else 'behind'} this "
                "node's clock, so the time of receipt replaces them. With a played bag, set use_sim_time."
            )
        elif abs(stamp_ns - last) < _LEAST_STEP_NS:
            self._distrust = _PROBATION
            self.warning = "The driver's stamps do not advance, so the time of receipt replaces them."
        elif self._distrust:
            self._distrust -= 1
        else:
            self.warning = ""
        return now_ns if self.warning else stamp_ns


def stamps_advance(stamps_ns: Sequence[int]) -> bool:
    """Whether a recording's first stamps tell its frames apart. If not, its times of receipt are better."""
    stuck = sum(abs(after - before) < _LEAST_STEP_NS for before, after in pairwise(stamps_ns))
    return stuck <= len(stamps_ns) / 3


def sensor_frame(frame_id: str, world_frame: str = "") -> str:
    """A cloud's frame name, or none if it claims a world frame: a radar measures from its antenna."""
    name = frame_id.lstrip("/")
    return "" if name == world_frame.lstrip("/") or name.rpartition("/")[2] in WORLD_FRAMES else frame_id


def scan_points(message: Any, axes: Floats | None = None) -> Floats:
    """A radar_msgs/RadarScan as `Frame.points`."""
    check_point_count(len(message.returns), "scan")
    returns = [
        (each.range, each.azimuth, each.elevation, each.amplitude, each.doppler_velocity)
        for each in message.returns
    ]
    distance, azimuth, elevation, amplitude, velocity = np.array(returns, np.float32).reshape(-1, 5).T
    with np.errstate(invalid="ignore"):
        level = distance * np.cos(elevation)
        xyz = np.column_stack(
            [level * np.cos(azimuth), level * np.sin(azimuth), distance * np.sin(elevation)]
        )
        return np.column_stack([xyz if axes is None else xyz @ axes, amplitude, velocity])


def driver_points(message: Any, axes: Floats | None = None) -> Floats:
    """A PointCloud2 or a RadarScan as `Frame.points`. `axes` is as `axes_matrix` gives it."""
    return (scan_points if hasattr(message, "returns") else radar_points)(message, axes)

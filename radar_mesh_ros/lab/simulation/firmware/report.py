"""What a board makes of ideal points: its angle errors, its bins, and its limits."""

import numpy as np

from ....core.arrays import Floats
from .geometry import Hits, Trajectory, from_polar, lengths
from .settings import Firmware

_NEAREST = 0.12
"""[m]."""


def _rounded(values: Floats, step: float) -> Floats:
    return np.rint(values / step) * step if step else values


def false_alarms(firmware: Firmware, frames: int, rng: np.random.Generator) -> Hits:
    """Points from noise, anywhere and mostly slow."""
    count = rng.poisson(firmware.false_alarms * frames)
    xyz = from_polar(rng.uniform(0.2, rng.uniform(3, 10), count), rng.normal(0, [0.45, 0.3], (count, 2)))
    velocities = rng.normal(0, firmware.doppler_bin * rng.uniform(0.5, 4), count)
    return Hits.unowned(rng.integers(frames, size=count), xyz, velocities, rng.uniform(1, 1.6, count))


def scattered(hits: Hits, firmware: Firmware, rng: np.random.Generator) -> Hits:
    """With the angle noise of something that moves, which is greatest near the threshold."""
    ranges = lengths(hits.xyz)
    sines = hits.xyz[:, 1:] / ranges[:, None]
    spread = np.outer(0.4 + 0.6 / hits.amplitudes, firmware.angle_noise)
    sines += rng.standard_normal(sines.shape) * spread
    wild = rng.random(sines.shape) < np.outer(0.5 + 1 / hits.amplitudes, firmware.wild_angles)
    sines[wild] += rng.normal(0, 0.45, np.count_nonzero(wild))
    return Hits(hits.frames, from_polar(ranges, sines), hits.velocities, hits.amplitudes, hits.owners)


def reported(hits: Hits, firmware: Firmware, trajectory: Trajectory, rng: np.random.Generator) -> Hits:
    """As they come out of the serial port, frame after frame."""
    ranges = lengths(hits.xyz)
    velocities = hits.velocities + rng.normal(0, firmware.velocity_noise, len(hits))
    half = firmware.doppler_bins // 2
    velocities = (
        (np.rint(velocities / firmware.doppler_bin) + half) % (2 * half) - half
    ) * firmware.doppler_bin
    sines = hits.xyz[:, 1:] / ranges[:, None] * firmware.angle_scale + firmware.angle_bias
    sines += np.outer(velocities, firmware.doppler_coupling)
    for axis, step in enumerate(firmware.angle_steps):
        sines[:, axis] = _rounded(sines[:, axis], step)
    ranges = _rounded(ranges, firmware.range_bin) + firmware.range_bias
    xyz = from_polar(ranges, sines)
    valid = (xyz[:, 0] > 0) & (hits.xyz[:, 0] > 0) & (ranges > _NEAREST)
    xyz = _rounded(xyz + firmware.height_error * trajectory.rotation[0, 2], firmware.lattice)

    order = np.lexsort((ranges if firmware.keeps_nearest else -hits.amplitudes, hits.frames))
    order = order[valid[order]]
    frames = hits.frames[order]
    order = order[np.arange(len(order)) - frames.searchsorted(frames) < firmware.most_points]
    amplitudes = hits.amplitudes if firmware.has_intensity else np.ones(len(hits))
    return Hits(hits.frames, xyz, velocities * firmware.has_doppler, amplitudes, hits.owners)[order]

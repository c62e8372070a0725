"""The two ways in which firmwares turn one object's echoes into points."""

from dataclasses import dataclass

import numpy as np

from ....core.arrays import Bools, Floats
from .geometry import Hits, from_polar
from .settings import Firmware

_NOISE = 0.28
"""The receiver's noise amplitude: the threshold is 11 dB above it."""
_MOST_RANGE_BINS = 64
_BASELINES = np.array([2 * np.pi, np.pi], np.float32)
"""Phase for each unit of sine across the array [rad], in azimuth and elevation."""
_MEAN_DECAY = 1.65
"""A tone's mean over the chirps falls as exp(-_MEAN_DECAY * bins^2)."""
_NOTHING = 30
"""Exponents are capped here, as denormal numbers are slow to compute with."""
_DOPPLER_TAPS = np.array([-2, -1, 0, 1, 2], np.float32)[:, None, None]


@dataclass(frozen=True)
class Echo:
    """The scatterers of one compact object, as the antennas receive them."""

    ranges: Floats
    """(frame, scatterer) [m]."""
    sines: Floats
    """(frame, scatterer, 2) towards the sensor's y and z."""
    velocities: Floats
    """(frame, scatterer) radial [m/s]."""
    amplitudes: Floats
    """(frame, scatterer) over the detection threshold."""
    owner: int


def _window(bins: Floats, firmware: Firmware) -> Floats:
    """The Doppler FFT's response so many bins from a tone."""
    squares = bins * bins
    peak = np.exp(-np.minimum(np.float32(firmware.window_decay) * squares, _NOTHING))
    return peak + np.float32(firmware.doppler_sidelobes) * (1 / (1 + squares) - peak)


def _peaks(power: Floats, axis: int) -> Bools:
    """Which cells are no weaker than both of their neighbours along an axis."""
    return (power >= np.roll(power, 1, axis)) & (power >= np.roll(power, -1, axis))


def range_doppler(echo: Echo, firmware: Firmware, rng: np.random.Generator) -> Hits:
    """Sum the scatterers into range-Doppler cells, threshold those, and take each one's angles by phase.

    Scatterers that share a cell interfere, so its direction may lie between them or beyond them.
    """
    frames, bins = len(echo.ranges), firmware.doppler_bins
    range_bins = np.rint(echo.ranges / firmware.range_bin).astype(np.int32)
    first = range_bins.min(1) - 2
    rows = np.minimum(range_bins - first[:, None], _MOST_RANGE_BINS - 3)
    shape = frames, int(rows.max()) + 3, bins

    tone = echo.velocities / np.float32(firmware.doppler_bin)
    taps = np.rint(tone) + _DOPPLER_TAPS
    response = _window(tone - taps, firmware)
    if firmware.clutter_removal:
        response -= np.exp(-np.minimum(_MEAN_DECAY * tone**2, _NOTHING)) * _window(taps, firmware)
    response *= echo.amplitudes
    cells = ((np.arange(frames)[:, None] * shape[1] + rows) * bins + taps.astype(np.int32) % bins).ravel()

    # The first antenna, then one a baseline to its side and one above it, steered at the object's middle.
    middle = echo.sines.mean(1)
    phases = rng.random(echo.ranges.shape, np.float32) * np.float32(2 * np.pi)
    lags = (echo.sines - middle[:, None]) * _BASELINES
    antennas = np.empty((3, int(np.prod(shape))), np.complex64)
    for antenna, phase in zip(antennas, (phases, phases + lags[..., 0], phases + lags[..., 1]), strict=True):
        antenna.real = np.bincount(cells, (response * np.cos(phase)).ravel(), len(antenna))
        antenna.imag = np.bincount(cells, (response * np.sin(phase)).ravel(), len(antenna))

    field, leakage = antennas[0].copy(), firmware.range_leakage
    field[bins:-bins] += leakage * (antennas[0, : -2 * bins] + antennas[0, 2 * bins :])
    power = (field.real**2 + field.imag**2).reshape(shape)
    threshold = np.maximum(power.max((1, 2), keepdims=True) * firmware.dynamic_range**2, 1)
    detected = power > threshold
    if not firmware.clutter_removal:
        detected[..., 0] &= power[..., 0] > firmware.static_threshold**2
    if firmware.groups_range:
        detected &= _peaks(power, 1)
    if firmware.groups_doppler:
        detected &= _peaks(power, 2)
    detected[:, [0, -1]] = False
    found = np.flatnonzero(detected)

    frame, row, doppler = np.unravel_index(found, shape)
    beside = antennas[1:, found] + leakage * (antennas[1:, found - bins] + antennas[1:, found + bins])
    sines = middle[frame] + np.angle(beside * field[found].conj()).T / _BASELINES
    xyz = from_polar((first[frame] + row) * firmware.range_bin, sines)
    velocities = ((doppler + bins // 2) % bins - bins // 2) * firmware.doppler_bin
    amplitudes = np.abs(field[found]) + _NOISE * rng.standard_normal(len(found))
    return Hits(frame, xyz, velocities, np.maximum(amplitudes, 1), np.full(len(found), echo.owner))


def beamformed(echo: Echo, firmware: Firmware, rng: np.random.Generator) -> Hits:
    """Points on the scatterers themselves, as a beamformer resolves them: more of them on the brighter."""
    amplitudes = echo.amplitudes * np.sqrt(rng.standard_exponential(echo.amplitudes.shape, np.float32))
    if firmware.clutter_removal:
        amplitudes *= 1 - np.exp(-np.abs(echo.velocities) / np.float32(firmware.fade_speed))
    whole = np.sqrt((amplitudes**2).sum(1, keepdims=True)) + 1e-9
    points = firmware.density * np.log1p((whole / 2) ** 2) / np.log1p((firmware.gain / 2) ** 2)
    odds = (amplitudes / whole + 1e-9) ** np.float32(rng.uniform(0.8, 2))
    expected = odds * (points / odds.sum(1, keepdims=True)).astype(np.float32)
    counts = (expected + rng.random(expected.shape, np.float32)).astype(np.int32)
    frame, scatterer = np.unravel_index(np.repeat(np.arange(counts.size), counts.ravel()), counts.shape)
    ranges = echo.ranges[frame, scatterer] + rng.normal(0, 0.6 * firmware.range_bin, len(frame))
    xyz = from_polar(ranges, echo.sines[frame, scatterer])
    levels = 1 + amplitudes[frame, scatterer] * rng.random(len(frame))
    return Hits(frame, xyz, echo.velocities[frame, scatterer], levels, np.full(len(frame), echo.owner))


CHAINS = {"range_doppler": range_doppler, "beamformed": beamformed}

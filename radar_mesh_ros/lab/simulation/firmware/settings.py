"""What differs between boards, firmwares and configurations, and the ranges it is drawn from."""

from dataclasses import dataclass
from typing import Literal

import numpy as np


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    """A draw that is as likely in each octave."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def sometimes(rng: np.random.Generator, probability: float, value: float) -> float:
    """`value` with the given probability, otherwise 0."""
    return value if rng.random() < probability else 0.0


@dataclass(frozen=True)
class Firmware:
    """One sparse radar. Amplitudes are in units of the detection threshold, and angles are sines."""

    chain: Literal["range_doppler", "beamformed"]
    """One direction for each range-Doppler cell, as in TI's out-of-box demo; or several, as in its
    people-tracking and presence firmwares and in imaging radars."""
    rate: float
    """Frames per second."""
    range_bin: float
    """[m]."""
    range_leakage: float
    """A range bin's amplitude in each of its neighbours, by the range FFT's window and padding."""
    doppler_bin: float
    """[m/s]."""
    doppler_bins: int
    """Velocities beyond half of them alias."""
    window_decay: float
    """A tone's amplitude falls as exp(-window_decay * bins^2) in the Doppler FFT; Hann's is 0.69."""
    doppler_sidelobes: float
    """The amplitude of the skirt under that peak, which falls as 1 / (1 + bins^2)."""
    clutter_removal: bool
    """Whether the mean over the chirps is subtracted."""
    fade_speed: float
    """In the beamformed chain with clutter removal, surfaces slower than this fade [m/s]."""
    static_threshold: float
    """Without clutter removal, how much the clutter raises CFAR's threshold at zero Doppler."""
    groups_range: bool
    """Whether only peaks along range are kept."""
    groups_doppler: bool
    gain: float
    """The amplitude of a whole body, at the distance that the radar was set up for."""
    falloff: float
    """Amplitude goes as range to the minus this."""
    dynamic_range: float
    """Sidelobes hide what is under this share of a body's strongest cell."""
    density: float
    """Points on a well-lit body in the beamformed chain."""
    beam_widths: tuple[float, float]
    """Where the antennas' gain is 1/e, in azimuth and elevation."""
    beam_tilt: float
    """The elevation at which their gain is greatest."""
    angle_noise: tuple[float, float]
    """At the threshold, in azimuth and elevation."""
    angle_bias: tuple[float, float]
    angle_scale: tuple[float, float]
    """Antenna spacing over the half wavelength that the firmware assumes."""
    angle_steps: tuple[float, float]
    """The angle FFT's bins; 0 where the angle is continuous."""
    doppler_coupling: tuple[float, float]
    """Angle error for each m/s, left by transmitters that take turns."""
    wild_angles: tuple[float, float]
    """The share of points whose azimuth, or elevation, is wrong altogether."""
    range_bias: float
    """[m]."""
    height_error: float
    """Of the declared mounting [m]."""
    velocity_noise: float
    """[m/s], before it is rounded to a bin."""
    false_alarms: float
    """Points from nothing, in each frame."""
    most_points: int
    keeps_nearest: bool
    """Whether a full frame loses its farthest points, rather than its weakest."""
    lattice: float
    """Positions are rounded to this [m]; 0 if not."""
    has_doppler: bool
    has_intensity: bool


def draw_firmware(rng: np.random.Generator, moving: bool = False) -> Firmware:
    """Any sparse radar. On a `moving` base, it is set up with a Doppler range that covers the base's."""
    beamformed = rng.random() < 0.38
    presence = beamformed and not moving and rng.random() < 0.25
    doppler_bins = int(rng.choice([16, 32, 64], p=[0.55, 0.33, 0.12]))
    fastest = log_uniform(rng, 2.0 if moving else 1.0, 5.5)
    sloppy = 2.5 if rng.random() < 0.25 else 1.0
    azimuth_noise = log_uniform(rng, 0.012, 0.07)
    square_array = rng.random() < 0.3
    coarse_elevation = rng.uniform(0.1, 0.28) if rng.random() < (0.6 if presence else 0.04) else 0.0
    return Firmware(
        chain="beamformed" if beamformed else "range_doppler",
        rate=float(rng.choice([10, 10, 20, 30, rng.uniform(8, 30), rng.uniform(8, 20)])),
        range_bin=log_uniform(rng, 0.033, 0.07) if rng.random() < 0.7 else log_uniform(rng, 0.07, 0.2),
        range_leakage=rng.uniform(0.4, 0.85),
        doppler_bin=max(2 * fastest / doppler_bins, 0.06),
        doppler_bins=doppler_bins,
        window_decay=log_uniform(rng, 0.45, 1.4),
        doppler_sidelobes=sometimes(rng, 0.6, log_uniform(rng, 0.03, 0.5)),
        clutter_removal=rng.random() < (0.8 if beamformed else 0.6) or presence,
        fade_speed=1e-3 if presence else log_uniform(rng, 0.02, 0.3),
        static_threshold=log_uniform(rng, 1, 5),
        groups_range=rng.random() < 0.2,
        groups_doppler=rng.random() < 0.28,
        gain=log_uniform(rng, 10, 400),
        falloff=rng.uniform(0.7, 2),
        dynamic_range=log_uniform(rng, 0.007, 0.18),
        density=log_uniform(rng, 3, 25) if presence else log_uniform(rng, 8, 150),
        beam_widths=(
            rng.uniform(0.6, 1.3),
            rng.uniform(0.6, 1.3) if square_array else rng.uniform(0.25, 0.8),
        ),
        beam_tilt=rng.normal(0.05, 0.1),
        angle_noise=(azimuth_noise, azimuth_noise if square_array else log_uniform(rng, 0.025, 0.16)),
        angle_bias=(rng.normal(0, 0.012), rng.normal(0.015, 0.045 * sloppy)),
        angle_scale=(rng.normal(1, 0.035), float(np.clip(rng.normal(1, 0.1 * sloppy), 0.5, 1.35))),
        angle_steps=(sometimes(rng, 0.7, 1 / 32), coarse_elevation or sometimes(rng, 0.25, 1 / 32)),
        doppler_coupling=(rng.normal(0, 0.008), sometimes(rng, 0.4, rng.normal(0, 0.05))),
        wild_angles=(log_uniform(rng, 0.002, 0.08), log_uniform(rng, 0.004, 0.15)),
        range_bias=rng.normal(0.03, 0.03),
        height_error=rng.normal(0, 0.07 * sloppy),
        velocity_noise=sometimes(rng, 0.5 if beamformed else 0.05, log_uniform(rng, 0.01, 0.06)),
        false_alarms=log_uniform(rng, 0.02, 4),
        most_points=int(rng.choice([64, 64, 128, 250, 1200] if not beamformed else [250, 750, 1200])),
        keeps_nearest=rng.random() < 0.5,
        lattice=sometimes(rng, 0.08, rng.uniform(0.02, 0.08)),
        has_doppler=rng.random() > (0.7 if presence else 0.14),
        has_intensity=rng.random() > 0.12,
    )


OUT_OF_BOX = Firmware(
    chain="range_doppler", rate=10, range_bin=0.044, range_leakage=0.6, doppler_bin=0.2, doppler_bins=32,
    window_decay=0.69, doppler_sidelobes=0.1, clutter_removal=True, fade_speed=0.1, static_threshold=2,
    groups_range=False, groups_doppler=False, gain=70, falloff=1.4, dynamic_range=0.04, density=40,
    beam_widths=(0.95, 0.6), beam_tilt=0, angle_noise=(0.03, 0.07), angle_bias=(0, 0), angle_scale=(1, 1),
    angle_steps=(1 / 32, 0), doppler_coupling=(0, 0), wild_angles=(0.015, 0.03), range_bias=0.03,
    height_error=0, velocity_noise=0, false_alarms=0.4, most_points=128, keeps_nearest=False, lattice=0,
    has_doppler=True, has_intensity=True,
)  # fmt: skip
"""A well calibrated board with TI's out-of-box demo and clutter removal, in the middle of those ranges."""

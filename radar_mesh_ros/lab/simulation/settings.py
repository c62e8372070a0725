"""Everything about a radar and its room that is unknown, and the ranges it is drawn from."""

from dataclasses import dataclass, replace

import numpy as np

from ...core.pose import Mount


@dataclass(frozen=True)
class Settings:
    """One draw. Gains are amplitudes relative to a moving person's typical peak."""

    height: float
    """Antenna above the floor [m]."""
    pitch: float
    """Downwards [rad]."""
    rate: float
    """Frames per second."""
    drops: float
    """Share of frames lost."""
    shininess: float
    """Exponent of the specular lobe."""
    diffuse: float
    """Diffuse amplitude beside a specular peak of 1."""
    flicker: float
    """Spread of each body part's log amplitude from frame to frame."""
    falloff: float
    """Amplitude goes as range to the minus this."""
    elevation_width: float
    """Elevation at which the antenna's gain is 1/e [rad]."""
    fade_speed: float
    """A surface slower than this fades [m/s]."""
    fade_floor: float
    """What is left of a motionless surface."""
    floor_bounce: float
    """Gain of the path by way of the floor."""
    ghost_gain: float
    clutter_gain: float
    noise: float
    """Receiver noise, root mean square."""
    range_width: float
    """Range resolution, as full width at half maximum [m]."""
    beam_width: float
    """Full width at half maximum, in direction sine."""
    beam_aspect: float
    """Elevation's beam width over azimuth's."""
    sidelobes: float
    """0 for a Gaussian beam, 1 for a sinc."""
    coherence: float
    """Above 0.5 echoes interfere; below, their powers add, as when looks are averaged."""
    threshold: float
    """Voxels under this share of the frame's peak are zero."""
    contrast: float
    """Intensity is amplitude to this power."""
    speckle: float
    """Spread of each voxel's log intensity."""
    own_lattice: float
    """Above 0.5 the tensor's voxels follow the sensor's axes, not the floor's."""
    roll: float = 0.0
    """About the boresight [rad]."""

    @property
    def mount(self) -> Mount:
        """Where the sensor is."""
        return Mount(self.height, self.pitch, self.roll)

    def mounted(self, mount: Mount) -> "Settings":
        """The same radar somewhere else."""
        return replace(self, height=mount.height, pitch=mount.pitch, roll=mount.roll)


Ranges = dict[str, tuple[float, float]]
"""Uniform limits by field. A draw below zero is zero, which switches an effect off in some scenes."""

LIKELY: Ranges = {
    "height": (0.5, 2.1), "pitch": (-0.3, 0.35), "rate": (7, 22), "drops": (-0.2, 0.15),
    "shininess": (2, 30), "diffuse": (0.02, 0.4), "flicker": (0.05, 0.6), "falloff": (-0.4, 1.6),
    "elevation_width": (0.6, 2.5), "fade_speed": (0.005, 0.2), "fade_floor": (-0.4, 1.0),
    "floor_bounce": (-0.6, 3.2), "ghost_gain": (0.05, 0.5), "clutter_gain": (0.1, 0.9),
    "noise": (0.002, 0.02), "range_width": (0.05, 0.2), "beam_width": (0.075, 0.165),
    "beam_aspect": (0.85, 1.3), "sidelobes": (-0.7, 0.8), "coherence": (0.25, 1),
    "threshold": (0.05, 0.18), "contrast": (0.8, 1.35), "speckle": (-0.3, 0.25), "own_lattice": (0, 0.57),
}  # fmt: skip
"""Imaging radars as they are likely to be."""

TRAINING: Ranges = LIKELY | {
    "shininess": (1.2, 45), "diffuse": (0.015, 0.55), "flicker": (0.03, 0.8), "floor_bounce": (-0.8, 4.2),
    "ghost_gain": (0.05, 0.57), "range_width": (0.045, 0.26), "beam_width": (0.065, 0.19),
    "coherence": (0.15, 1), "threshold": (0.04, 0.26), "speckle": (-0.25, 0.32),
}  # fmt: skip
"""The widest that training meets."""

BENCHMARK: Ranges = {
    "height": (1.2, 1.8), "pitch": (0, 0), "rate": (12, 12), "drops": (0, 0),
    "shininess": (4, 20), "diffuse": (0.08, 0.3), "flicker": (0.2, 0.5), "falloff": (0, 1),
    "elevation_width": (0.9, 2.0), "fade_speed": (0.01, 0.1), "fade_floor": (0, 0.5),
    "floor_bounce": (0.8, 3.0), "ghost_gain": (0.1, 0.4), "clutter_gain": (0.15, 0.6),
    "noise": (0.003, 0.012), "range_width": (0.11, 0.18), "beam_width": (0.105, 0.145),
    "beam_aspect": (1, 1), "sidelobes": (0, 0.4), "coherence": (1, 1),
    "threshold": (0.08, 0.11), "contrast": (1, 1), "speckle": (0, 0), "own_lattice": (0, 0),
}  # fmt: skip
"""Frozen: a radar like M4Human's. Figures are comparable only while this stays as it is."""


_OUTSIDE = {
    "sharp": {"beam_width": 0.06, "range_width": 0.04, "shininess": 50, "diffuse": 0.01, "floor_bounce": 0},
    "soft": {
        "beam_width": 0.2, "range_width": 0.28, "shininess": 1, "diffuse": 0.6, "coherence": 0,
        "flicker": 0.02, "fade_floor": 1,
    },
    "harsh": {"threshold": 0.28, "flicker": 0.9, "floor_bounce": 4.5, "ghost_gain": 0.6, "speckle": 0.35},
}  # fmt: skip
STRESS: dict[str, Ranges] = {
    "usual": BENCHMARK,
    "varied": BENCHMARK | {"height": (0.5, 2.0), "rate": (8, 30), "drops": (0, 0.1)},
} | {
    name: BENCHMARK | {key: (value, value) for key, value in fixed.items()}
    for name, fixed in _OUTSIDE.items()
}
"""The benchmark's radar; the same as users may mount and run it; and three that training never meets."""


def draw(ranges: Ranges, rng: np.random.Generator) -> Settings:
    """One radar in one room."""
    return Settings(**{name: max(float(rng.uniform(*limits)), 0.0) for name, limits in ranges.items()})

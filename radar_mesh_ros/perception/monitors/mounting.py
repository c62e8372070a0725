"""Checking the declared mounting against people who walk."""

from dataclasses import dataclass

from ...core.pose import Mount


@dataclass(frozen=True)
class MountingEstimate:
    """The mounting that the people's echoes imply."""

    mount: Mount
    height_error: float
    """One standard deviation [m]."""
    pitch_error: float
    """One standard deviation [rad]."""
    roll_error: float
    """One standard deviation [rad]."""

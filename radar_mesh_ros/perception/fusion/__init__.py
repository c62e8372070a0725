"""One list of people in the world, from several radars' lists."""

from .fusion import Fusion

__all__ = ["Fusion"]

"""Telling a radar that cannot see from a room that is empty."""

from .monitor import Monitor

__all__ = ["Monitor"]

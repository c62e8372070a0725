"""Timing and memory, measured through each interface."""

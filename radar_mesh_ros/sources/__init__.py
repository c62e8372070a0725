"""Sensors, bags and datasets, all yielding the same frames."""

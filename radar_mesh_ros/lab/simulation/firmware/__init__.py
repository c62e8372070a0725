"""A sparse radar, simulated through the steps of its firmware. It needs only NumPy."""

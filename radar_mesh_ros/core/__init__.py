"""Frames, poses, the grid, the body and errors, in NumPy alone."""

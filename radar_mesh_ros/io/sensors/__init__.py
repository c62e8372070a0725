"""Live radars and their wire formats."""

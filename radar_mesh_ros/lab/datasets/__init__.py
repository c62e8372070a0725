"""Making datasets of real recordings."""

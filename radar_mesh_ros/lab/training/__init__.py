"""Preparing data, training, exporting and scoring."""

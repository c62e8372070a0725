"""Comparing reported people with a dataset's labels. It needs no torch."""

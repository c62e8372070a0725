"""Bags, captures and datasets on disk."""

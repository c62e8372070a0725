"""Synthetic radar: motion, bodies and rooms in, labelled scenes out."""

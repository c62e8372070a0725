"""Radar and bodies for people to look at: in a terminal, a GIF or a browser."""

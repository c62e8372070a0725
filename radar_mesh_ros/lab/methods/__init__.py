"""The torch modules of both presets."""

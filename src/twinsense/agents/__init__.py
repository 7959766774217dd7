"""Learners, the presets that name them, and the `Agent` that users hold."""

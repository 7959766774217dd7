"""Choosing what to read, for either learner."""

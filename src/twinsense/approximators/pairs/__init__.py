"""SDNN's pairwise features without the sampling noise: a small table for each pair of sensors."""

from twinsense.approximators.pairs.model import DOUBT, NOVELTY, TASK, TRAILING, Pairs

__all__ = ["DOUBT", "NOVELTY", "TASK", "TRAILING", "Pairs"]

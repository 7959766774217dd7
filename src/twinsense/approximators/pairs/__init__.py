"""SDNN's pairwise features without the sampling noise: a small table for each pair of sensors."""

from twinsense.approximators.pairs.model import Pairs
from twinsense.approximators.pairs.plan import PairsPlan, Shares

__all__ = ["Pairs", "PairsPlan", "Shares"]

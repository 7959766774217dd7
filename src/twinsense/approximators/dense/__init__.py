"""Small layer-normalised networks that learn from batches, with no library call in a step."""

from twinsense.approximators.dense.network import Dense, Tape

__all__ = ["Dense", "Tape"]

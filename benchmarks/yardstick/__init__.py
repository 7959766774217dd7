"""Ordinary tasks whose optimum is known, scored from random (0) to best (1).

A family draws a problem from a seed, and disguises it. Nothing may be tuned on `HELD_OUT`.
"""

from benchmarks.yardstick.held_out import HELD_OUT
from benchmarks.yardstick.scoring import DRAWS, Scores, measure, report
from benchmarks.yardstick.tasks import Family, Task
from benchmarks.yardstick.tuning import CONTINUOUS, HIDDEN, TUNING

__all__ = [
    "CONTINUOUS",
    "DRAWS",
    "HELD_OUT",
    "HIDDEN",
    "TUNING",
    "Family",
    "Scores",
    "Task",
    "measure",
    "report",
]

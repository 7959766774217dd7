"""Recorded steps, from arrays, data frames, CSV files and Minari (docs/logs.md).

pandas is slow to import, so the modules that read text are imported when there is some.
"""

from twinsense.logs.log import Log

__all__ = ["Log"]

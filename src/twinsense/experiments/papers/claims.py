"""A paper's claim, a criterion for it, and the verdict that the data give."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from twinsense.experiments.markdown import table
from twinsense.experiments.statistics import Estimate, bootstrap, mean

FEWEST_SEEDS = 3
RULE = """\
Brackets hold 95% bootstrap intervals over seeds. A claim holds if every interval lies within its
criterion, does not hold if any lies wholly outside it, and is otherwise inconclusive."""


@dataclass(frozen=True)
class Measure:
    """A figure that the claim puts between `above` and `below`."""

    name: str
    estimate: Estimate
    above: float = -math.inf
    below: float = math.inf

    @property
    def criterion(self) -> str:
        """The range in words."""
        sides = (("above", self.above), ("below", self.below))
        return " and ".join(f"{side} {bound:g}" for side, bound in sides if math.isfinite(bound))


@dataclass(frozen=True)
class Claim:
    """What the paper says, and the figures that test it."""

    text: str
    measures: Sequence[Measure]

    @property
    def verdict(self) -> str:
        """By `RULE`.

        >>> Claim("under 15", [Measure("steps", Estimate(16, 15.9, 16.1), below=15)]).verdict
        'does not hold'
        """
        if any(m.estimate.high <= m.above or m.estimate.low >= m.below for m in self.measures):
            return "does not hold"
        if all(m.above < m.estimate.low and m.estimate.high < m.below for m in self.measures):
            return "holds"
        return "inconclusive"


def between(compare: Callable[[Any, Any], Any], first: ArrayLike, second: ArrayLike) -> Estimate:
    """A difference or a ratio of two groups' means."""
    return bootstrap(lambda one, other: compare(mean(one), mean(other)), first, second)


def verdicts(claims: Sequence[Claim], seeds: int) -> str:
    """A table with a row for each claim. An interval from very few seeds decides nothing."""
    rows = [
        {
            "The paper says": claim.text,
            "Measured": "; ".join(f"{m.name}: {m.estimate:.3g}" for m in claim.measures),
            "Criterion": "; ".join(dict.fromkeys(m.criterion for m in claim.measures)),
            "Verdict": claim.verdict if seeds >= FEWEST_SEEDS else "inconclusive: too few seeds",
        }
        for claim in claims
    ]
    return f"{table(rows)}\n\n{RULE}"

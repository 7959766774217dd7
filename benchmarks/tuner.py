"""python -m benchmarks.tuner MINUTES: retune the constants of `default`, and rewrite their file.

It climbs by simultaneous perturbation (Spall, 1992). Each pair of runs tries all constants a
little higher or lower, and then the reverse, on one exercise with one seed from 2,000 up.
"""

import inspect
import re
import sys
import time
import warnings
from pathlib import Path

import joblib
import numpy as np

from benchmarks.tuning import CONSTANTS, EXERCISES, UNEXERCISED, scaled
from twinsense.agents.default.tuning import Tuning

SPREAD, STEP = 0.3, 0.015  # in the logarithm of a constant
PAIRS_A_ROUND = 32


def constants_at(place):
    pairs = zip(CONSTANTS.items(), np.exp(place), strict=True)
    return {name: scaled(name, value, factor) for (name, value), factor in pairs}


def try_pair(exercise, seed, place, direction):
    """The two results, and the seconds that they took."""
    warnings.simplefilter("ignore")
    start = time.process_time()
    results = [exercise.run(seed, constants_at(place + sign * direction)) for sign in (1, -1)]
    return *results, time.process_time() - start


def climb(minutes, source):
    """Cheap exercises come up more often, and count for less each time."""
    weights, seconds = np.array([each.weight for each in EXERCISES]), np.ones(len(EXERCISES))
    free = np.array([name not in UNEXERCISED for name in CONSTANTS])
    path, deadline = [np.zeros(len(CONSTANTS))], time.monotonic() + 60 * minutes
    with joblib.Parallel(-1) as parallel:
        while time.monotonic() < deadline:
            chances = weights / np.sqrt(seconds) / np.sum(weights / np.sqrt(seconds))
            drawn = source.choice(len(EXERCISES), PAIRS_A_ROUND, p=chances)
            directions = free * source.normal(size=(PAIRS_A_ROUND, len(CONSTANTS)))
            seeds = source.integers(2000, 10**6, PAIRS_A_ROUND).tolist()
            higher, lower, seconds[drawn] = np.transpose(
                parallel(
                    joblib.delayed(try_pair)(EXERCISES[index], seed, path[-1], SPREAD * direction)
                    for index, seed, direction in zip(drawn, seeds, directions, strict=True)
                )
            )
            importance = (weights / weights.sum() / chances)[drawn]
            path.append(path[-1] + STEP * (importance * (higher - lower) / 2) @ directions)
            print(f"round {len(path) - 1}: {np.mean(importance * (higher + lower) / 2):.2f}")
    return constants_at(np.mean(path[-1 - len(path) // 4 :], axis=0))


def rewritten(text, constants):
    for name, value in constants.items():
        text = re.sub(rf"(\n    {name}: \w+ = )\S+", rf"\g<1>{float(f'{value:.3g}')}", text)
    return text


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    file = Path(inspect.getfile(Tuning))
    file.write_text(rewritten(file.read_text(), climb(float(sys.argv[1]), np.random.default_rng())))
    print(f"Rewrote {file}")

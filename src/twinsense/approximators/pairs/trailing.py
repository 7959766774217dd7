"""A running mean of a model's weights for the task, in which the noise of learning cancels."""

import numpy as np

from twinsense.approximators.pairs.model import TASK, TRAILING, Pairs
from twinsense.approximators.pairs.tables import COARSE, FINE, NOBODY
from twinsense.jit import Singles, State, Unsaved, kernel

ROUNDS = 4  # of the model in a window; the weights change too slowly for more to add anything
SHORTEST_ROUND = 16  # steps


class Trailing(State):
    """Goes round the tables in use, a few at each step."""

    phase: float = 0.0  # how far round it is, from 0 to 1
    averages: Unsaved[bool] = True  # if not, each round copies the weights

    def is_sound(self) -> bool:
        return 0 <= self.phase < 1

    @kernel
    def follow(self, model: Pairs, window: float) -> None:
        """Take one step of a mean that spans `window` steps."""
        window = window if self.averages else 0.0
        tables, steps = model.tables, max(window / ROUNDS, SHORTEST_ROUND)
        parts = 1 + len(tables.partners) + tables.used + tables.flagged
        end = min(self.phase + 1 / steps, 1.0)
        for part in range(int(self.phase * parts), int(end * parts)):
            _follow_part(model, part, np.float32(steps / max(window, steps)))
        self.phase = end % 1


def start_from_trailing(model: Pairs) -> None:
    """Set the task's weights to the trailing ones."""
    hidden, trailing = model.hidden, model.trailing_hidden
    model.weights[:, TASK] = model.weights[:, TRAILING]
    hidden.inward[:], hidden.outward[:] = trailing.inward, trailing.outward


@kernel
def _follow_part(model: Pairs, part: int, rate: np.float32) -> None:
    """The bias and the hidden units; then each pair slot, sensor in use, and flag."""
    tables, hidden, trailing = model.tables, model.hidden, model.trailing_hidden
    slot = part - 1
    place = slot - len(tables.partners)
    flag = place - tables.used
    if part == 0:
        _follow_rows(model, 0, 1, rate)
        for unit in range(len(hidden.outward)):
            _follow(hidden.outward[unit], trailing.outward[unit], rate)
    elif flag >= 0:
        _follow_rows(model, tables.couple(0, flag), flag, rate)
    elif place >= 0:
        sensor = tables.in_use[place]
        for level in (COARSE, FINE):
            start = tables.single_row[level, sensor]
            _follow_rows(model, start, tables.length[level, sensor], rate)
    elif tables.partners[slot, 0] != NOBODY:
        for level in (COARSE, FINE):
            _follow_rows(model, tables.pair_row[level, slot], tables.pair_size[level], rate)


@kernel
def _follow_rows(model: Pairs, start: int, rows: int, rate: np.float32) -> None:
    weights, inward = model.weights, model.hidden.inward
    for row in range(start, start + rows):
        _follow(weights[row, TASK], weights[row, TRAILING], rate)
        if row < len(inward):
            _follow(inward[row], model.trailing_hidden.inward[row], rate)


@kernel
def _follow(leader: Singles, follower: Singles, rate: np.float32) -> None:
    for index in range(len(leader)):
        follower[index] += rate * (leader[index] - follower[index])

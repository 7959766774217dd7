"""Step sizes and temperature. None has units: they follow the size of the errors."""

import math

from twinsense.agents.default.horizon import Horizon
from twinsense.jit import State, Unsaved, kernel

YOUTH = 14_000  # steps; step sizes fall over a few times this
OLDEST = 30.0  # in youths; they then stay as they are, so that a plant can still change
ERROR_MEMORY, LONG_ERROR_MEMORY = 500, 100_000  # steps


class Pace(State):
    """How boldly to learn and to act."""

    value_step: float = 0.0
    score_step: float = 0.0
    hidden_step: float = 0.0
    score_decay: float = 0.0
    score_doubt: float = 0.0  # the share of a step lost by an action that is no longer likely
    replays: float = 0.0  # a step, on average
    exploration: float = 0.0  # the temperature, as a share of the errors' size
    beta: float = 0.0  # 1 / temperature
    error_size: float = 0.0  # the running mean of |error|
    long_error_size: float = 0.0
    errors: int = 0  # counted
    heads: Unsaved[int]
    first_replays: Unsaved[int]

    def is_sound(self) -> bool:
        return self.errors >= 0 and 0 <= self.replays <= 2 * self.first_replays

    @kernel
    def set_for(self, horizon: Horizon) -> None:
        """Where rewards often change, each step has more to teach, and scores go stale sooner."""
        steps, changing = horizon.steps, horizon.changing
        age = min(1 + steps / YOUTH, OLDEST)
        # Heads share one reward, so each needs as many times longer to learn its part.
        actor_age = min(1 + steps / YOUTH / self.heads, OLDEST)
        # Among many heads, each one's exploration is noise to the others, and its own say small.
        crowd = min(max(self.heads / 4, 1), 16)
        self.value_step = 0.45 * age**-0.6
        self.score_step = 0.016 * (1 + 0.35 * changing) * crowd**0.35 * actor_age**-0.73
        self.hidden_step = 0.0035 * actor_age**-0.73
        self.score_decay = 0.0164 * (1 + 8 * changing) / math.sqrt(self.heads)
        self.score_doubt = 0.6 / self.heads**0.375
        # With a few heads, a better action may need more than one to change at once.
        boldness = min(self.heads, 4) ** 0.25 / crowd**0.3 * (1 + 0.3 * changing)
        self.exploration = 0.054 * boldness * actor_age**-0.42
        eventful = min(changing + horizon.ending, 1.0) * min(age, 1.5)
        self.replays = self.first_replays * max(age**-0.5, 1 / 3, eventful)

    @kernel
    def record(self, error_size: float) -> None:
        """Options whose scores differ by less than the errors' noise should all be tried."""
        self.errors += 1
        self.error_size += (error_size - self.error_size) / min(self.errors, ERROR_MEMORY)
        long_weight = 1 / min(self.errors, LONG_ERROR_MEMORY)
        self.long_error_size += (error_size - self.long_error_size) * long_weight
        temperature = self.exploration * (self.error_size + 0.1 * self.long_error_size)
        self.beta = 1 / temperature if temperature > 1e-300 else 0.0

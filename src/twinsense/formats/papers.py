"""The rules of the papers' agents."""

from typing import Literal

import numpy as np

from twinsense.formats.networks import Network
from twinsense.formats.policy import Rule, Verdict, boltzmann
from twinsense.formats.records import Array
from twinsense.formats.spaces import Leeway, StoredActions, by_head

LOWEST_LOGIT = -300.0  # below a head's largest


class GreedyRule(Rule, kind="epsilon-greedy"):
    """`q` has an output for each joint action, in row-major order of the heads."""

    q: Network
    epsilon: float

    def judge(self, readings: Array, leeway: Leeway, actions: StoredActions) -> Verdict:
        mask, sizes = leeway.mask, actions.sizes
        joint = np.indices(sizes.tolist()).reshape(len(sizes), -1).T  # (actions, heads)
        allowed = np.asarray(mask[:, joint + np.cumsum(sizes) - sizes].all(axis=2))
        scores = self.q.outputs(readings)
        values = scores.max(axis=1, where=allowed, initial=-np.inf)
        best = allowed & (scores == values[:, None])
        probabilities = (1 - self.epsilon) * _evenly(best) + self.epsilon * _evenly(allowed)
        return Verdict(values, scores, probabilities, joint[probabilities.argmax(axis=1)])


class EnergyRule(Rule, kind="energies"):
    """An option's score is its share of -E: the actor's, less the aversive network's if any.

    With logits z and mu their softmax, that share is 0 or z for the two options of `bits`, z for
    `categorical`, and log(mu / (1 - mu)) for `one-of-k`.
    """

    critic: Network
    actor: Network
    aversive: Network | None
    energy: Literal["bits", "categorical", "one-of-k"]
    beta: float

    def judge(self, readings: Array, leeway: Leeway, actions: StoredActions) -> Verdict:
        mask, sizes = leeway.mask, actions.sizes
        scores = self._scores(self.actor.outputs(readings), sizes)
        if self.aversive:
            scores = scores - self._scores(self.aversive.outputs(readings), sizes)
        values = self.critic.outputs(readings)[:, 0]
        return Verdict(values, scores, *boltzmann(scores, mask, sizes, self.beta))

    def _scores(self, logits: Array, sizes: Array) -> Array:
        if self.energy == "bits":
            return np.kron(logits, [0, 1])
        if self.energy == "categorical":
            return logits
        return np.hstack([_log_odds(head) for head in by_head(logits, sizes)])


def _evenly(flags: Array) -> Array:
    return np.asarray(flags / flags.sum(axis=1, keepdims=True))


def _log_odds(logits: Array) -> Array:
    """The others are summed apart for the top option, whose 1 - mu would be lost to rounding."""
    top = np.arange(logits.shape[1]) == logits.argmax(axis=1, keepdims=True)
    weights = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), LOWEST_LOGIT))
    lesser = weights.sum(axis=1, keepdims=True, where=~top) + np.exp(LOWEST_LOGIT)
    return np.asarray(np.log(weights / np.where(top, lesser, 1 + lesser - weights)))

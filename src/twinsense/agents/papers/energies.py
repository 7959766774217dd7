"""Energies E(s, a) built on a network's logits z, where mu is their sigmoid or softmax."""

import math

from twinsense.agents.heads import Heads
from twinsense.jit import Floats, Ints, State, kernel

LOWEST_EXPONENT = -300.0  # keeps every mu, and every 1 - mu, above zero


class Energy(State):
    """Subclasses implement `scores` and `gradient` as kernels."""

    heads: Heads

    @property
    def logits(self) -> int:
        """How many outputs the network needs."""
        return int(self.heads.first[-1])

    def scores(self, logits: Floats, scores: Floats) -> None:
        """Each option's share of -E, up to a constant for each head."""
        raise NotImplementedError

    def gradient(self, logits: Floats, choices: Ints, gradient: Floats) -> None:
        """dE / dz for the action that `choices` makes up."""
        raise NotImplementedError

    @kernel
    def softmax(self, logits: Floats, mu: Floats) -> None:
        self.heads.softmax(logits, self.heads.no_mask, 1.0, LOWEST_EXPONENT, mu)


class Bits(Energy):
    """Yoshida's (8) for switches: E = -sum [a log mu + (1 - a) log(1 - mu)], mu = sigmoid(z)."""

    @property
    def logits(self) -> int:
        return self.heads.count

    @kernel
    def scores(self, logits: Floats, scores: Floats) -> None:
        for bit in range(len(logits)):
            scores[2 * bit], scores[2 * bit + 1] = 0.0, logits[bit]

    @kernel
    def gradient(self, logits: Floats, choices: Ints, gradient: Floats) -> None:
        for bit in range(len(logits)):
            gradient[bit] = 1.0 / (1.0 + math.exp(-logits[bit])) - choices[bit]


class Categorical(Energy):
    """E = -log mu_a, mu = softmax(z). At beta = 1 the policy is mu itself."""

    @kernel
    def scores(self, logits: Floats, scores: Floats) -> None:
        for option in range(len(logits)):
            scores[option] = logits[option]

    @kernel
    def gradient(self, logits: Floats, choices: Ints, gradient: Floats) -> None:
        self.softmax(logits, gradient)
        for head in range(self.heads.count):
            gradient[self.heads.first[head] + choices[head]] -= 1.0


class OneOfK(Energy):
    """(8) as written, with a one-hot a and mu = softmax(z). The policy follows mu / (1 - mu)."""

    @kernel
    def scores(self, logits: Floats, scores: Floats) -> None:
        self.softmax(logits, scores)
        for head in range(self.heads.count):
            options, mu = self.heads.span(head), scores
            top, others = _top(mu, options)
            for option in options:
                complement = others if option == top else 1.0 - mu[option]
                scores[option] = math.log(mu[option] / complement)

    @kernel
    def gradient(self, logits: Floats, choices: Ints, gradient: Floats) -> None:
        """mu_j - a_j + sum over i != a of odds_i ([i = j] - mu_j), with odds = mu / (1 - mu)."""
        self.softmax(logits, gradient)
        for head in range(self.heads.count):
            options, mu = self.heads.span(head), gradient
            chosen = options.start + choices[head]
            top, others = _top(mu, options)
            # The top option's odds can be huge, so its term is simplified instead of summed.
            top_odds = 0.0 if top == chosen else mu[top] / others
            lesser_odds = 0.0
            for option in options:
                if option != top and option != chosen:
                    lesser_odds += mu[option] / (1.0 - mu[option])
            for option in options:
                if option == top:
                    own = -1.0 if option == chosen else mu[top]
                else:
                    own = -1.0 if option == chosen else mu[option] / (1.0 - mu[option])
                    own -= top_odds * mu[option]
                gradient[option] = mu[option] * (1.0 - lesser_odds) + own


@kernel
def _top(mu: Floats, options: range) -> tuple[int, float]:
    """The option with the largest mu, and 1 - mu there without cancellation."""
    top = options.start
    for option in options:
        if mu[option] > mu[top]:
            top = option
    others = math.exp(LOWEST_EXPONENT)
    for option in options:
        if option != top:
            others += mu[option]
    return top, others

"""A batch of remembered states, as the networks' inputs, and the policy's actions in them."""

import math
from typing import Self

import numpy as np

from twinsense.agents.default.networks.layout import MOVES
from twinsense.agents.default.networks.policy import NetworkPolicy, width_of
from twinsense.jit import Bools, Floats, Ints, Singles, State, copy, kernel
from twinsense.jit.simd import aligned_zeros
from twinsense.random import Random

BATCH = 64


class Batch(State):
    """Scratch space. Each sample is a column, except in `masks` and `chances`."""

    policy: NetworkPolicy
    inputs: Singles  # (padded inputs, BATCH)
    spans: Floats  # (BATCH,)
    lows: Floats  # (continuous heads, BATCH), as moves
    highs: Floats
    masks: Bools  # (BATCH, options)
    chances: Floats  # (BATCH, stepped options), of the action that is being judged
    held: Bools  # (BATCH,), whether the leash holds the stepped heads,
    supports: Floats  # (BATCH, stepped options), and to what
    usual: Floats  # the same shape: the chances at the time, if it does, or else 0
    # Of the policy's moves, before they are bounded:
    moves: Floats  # (continuous heads, BATCH)
    widths: Floats
    noises: Floats

    @classmethod
    def of(cls, policy: NetworkPolicy) -> Self:
        """For this policy's networks."""
        inputs = aligned_zeros(len(policy.actor.first.weights), BATCH)
        inputs[0] = 1
        lows, highs, moves, widths, noises = np.zeros((5, len(policy.layout.smooth), BATCH))
        return cls(
            policy=policy,
            inputs=inputs,
            spans=np.zeros(BATCH),
            lows=lows,
            highs=highs,
            masks=np.ones((BATCH, policy.alternatives), bool),
            chances=np.zeros((BATCH, len(policy.chances))),
            held=np.zeros(BATCH, bool),
            supports=np.zeros((BATCH, len(policy.chances))),
            usual=np.zeros((BATCH, len(policy.chances))),
            moves=moves,
            widths=widths,
            noises=noises,
        )

    @staticmethod
    def nbytes(inputs: int, smooth: int, stepped: int, options: int) -> int:
        """With this many inputs, continuous heads, stepped options, and options in all."""
        return BATCH * (4 * inputs + 40 * smooth + 24 * stepped + options)

    @kernel
    def set_state(self, sample: int, readings: Floats, mask: Bools, leeway: Ints) -> None:
        policy, layout = self.policy, self.policy.layout
        policy.inputs.write(readings, self.inputs[layout.sensors :, sample])
        span = self.spans[sample] = policy.span(leeway) or 1.0
        for index, head in enumerate(layout.smooth):
            origin, low, high = layout.frame(head, leeway)
            self.inputs[layout.origins + index, sample] = origin
            self.lows[index, sample] = (low - origin) / span
            self.highs[index, sample] = (high - origin) / span
        if len(layout.stepped):
            copy(mask, self.masks[sample])
            self.set_guide(sample)

    @kernel
    def set_guide(self, sample: int) -> None:
        """As the leash has it now."""
        leash = self.policy.leash
        self.held[sample] = leash.holds
        copy(leash.support, self.supports[sample])
        for option in range(len(leash.usual)):
            self.usual[sample, option] = leash.holds * leash.usual[option]

    @kernel
    def set_action(self, sample: int, choices: Ints) -> None:
        """One that was taken."""
        layout = self.policy.layout
        for index, head in enumerate(layout.smooth):
            origin = self.inputs[layout.origins + index, sample]
            offset = layout.position(head, choices[head]) - origin
            self.inputs[MOVES + index, sample] = offset / self.spans[sample]
        for index, head in enumerate(layout.stepped):
            for option in layout.steps.span(index):
                self.chances[sample, option] = option == layout.steps.first[index] + choices[head]

    @kernel
    def clear_moves(self) -> None:
        """The actor reads none."""
        self.inputs[MOVES : self.policy.layout.origins] = 0

    @kernel
    def draw_actions(self, outputs: Singles, random: Random) -> None:
        """From the actor's outputs: a move for each continuous head, and the others' chances."""
        policy, layout = self.policy, self.policy.layout
        for index in range(len(layout.smooth)):
            moves, widths, noises = self.moves[index], self.widths[index], self.noises[index]
            for sample in range(0, BATCH, 2):
                noises[sample], noises[sample + 1] = random.normal_pair()
            for sample in range(BATCH):
                widths[sample] = width_of(outputs[layout.widths + index, sample])
                draw = outputs[layout.means + index, sample] + widths[sample] * noises[sample]
                moves[sample] = move = 1 - 2 / (math.exp(2 * draw) + 1)  # tanh, but quicker
                bounded = min(max(move, self.lows[index, sample]), self.highs[index, sample])
                self.inputs[MOVES + index, sample] = bounded
        for sample in range(BATCH if len(layout.stepped) else 0):
            policy.weigh(outputs[:, sample], self.masks[sample])
            if self.held[sample]:
                copy(self.supports[sample], policy.leash.support)
                copy(self.usual[sample], policy.leash.usual)
                policy.leash.hold(policy.logits, policy.allowed, False, policy.chances)
            copy(policy.chances, self.chances[sample])

    @kernel
    def worth(self, outputs: Singles, sample: int) -> float:
        """What a critic's outputs make of the action."""
        worth = float(outputs[0, sample])
        for option in range(self.chances.shape[1]):
            worth += self.chances[sample, option] * outputs[1 + option, sample]
        return worth

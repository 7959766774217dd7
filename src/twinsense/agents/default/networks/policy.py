"""How the default agent acts when part of the action is continuous.

A continuous head has Yoshida's quadratic energy: a Gaussian, here squashed into the head's range.
`formats.dense.NetworkRule` states what this computes.
"""

import math
from typing import Self

import numpy as np

from twinsense.agents.default.guidance.leash import Leash
from twinsense.agents.default.networks.inputs import Inputs
from twinsense.agents.default.networks.layout import MOVES, Layout
from twinsense.agents.default.networks.noise import SCALES, Tempo, Wandering
from twinsense.agents.default.tuning import Tuning
from twinsense.agents.policy import Policy, check_finite
from twinsense.approximators.dense import Dense
from twinsense.formats.dense import LOG_WIDTHS
from twinsense.jit import Bools, Floats, Ints, Singles, Unsaved, kernel
from twinsense.random import Random
from twinsense.spaces.leeway import GUIDE, HIGH, LOW, UNGUIDED

FIRST_WEIGHTS = 0.3  # the deviation of a new input's


class NetworkPolicy(Policy):
    """It acts by the networks' trailing weights, which are steadier than the latest."""

    inputs: Inputs
    actor: Dense
    critic: Dense
    rival: Dense  # a second critic
    level: float = 0.0  # values are counted from this,
    unit: float = 0.0  # in these
    guided: bool = False
    tempo: Tempo
    leash: Leash
    layout: Unsaved[Layout]
    tuning: Unsaved[Tuning]
    # Of the observation that it last looked at:
    seen: Unsaved[Singles]  # (inputs,)
    logits: Unsaved[Floats]  # (stepped options,)
    allowed: Unsaved[Bools]
    chances: Unsaved[Floats]
    picked: Unsaved[Ints]  # (stepped heads,)

    @classmethod
    def of(
        cls,
        inputs: Inputs,
        leash: Leash,
        sensors: int,
        units: int,
        tuning: Tuning,
        source: np.random.Generator,
    ) -> Self:
        """One that reads no sensor, and has no preference."""
        layout = Layout.of(leash.heads)
        rows, options = layout.sensors + Inputs.width(inputs.categories), len(layout.options)

        def network(outputs: int, is_critic: bool) -> Dense:
            start = source.normal(0, FIRST_WEIGHTS, (layout.sensors, units)).astype(np.float32)
            start[layout.origins if is_critic else MOVES :] = 0
            return Dense.of(start, rows, outputs, source, is_critic * tuning.shrinkage)

        policy = cls(
            heads=leash.heads,
            inputs=inputs,
            actor=network(layout.widths + len(layout.smooth), False),
            critic=network(1 + options, True),
            rival=network(1 + options, True),
            tempo=Tempo(sensors=sensors, tuning=tuning),
            leash=leash,
            layout=layout,
            tuning=tuning,
            seen=np.ones(rows, np.float32),
            logits=np.zeros(options),
            allowed=np.ones(options, bool),
            chances=np.zeros(options),
            picked=np.zeros(len(layout.stepped), np.int64),
        )
        policy.start_actor(1 / math.sqrt(len(layout.smooth)))
        return policy

    def is_sound(self) -> bool:
        inputs = self.inputs
        rows = self.layout.sensors + Inputs.width(inputs.categories[inputs.is_used])
        return all(each.first.inputs == rows for each in (self.actor, self.critic, self.rival))

    def new_assessment(self, in_stream: bool) -> Wandering:
        count = len(self.layout.smooth)
        return Wandering.of(
            self.alternatives,
            self.heads,
            means=np.zeros(count),
            widths=np.zeros(count),
            noise=np.zeros((SCALES, count)),
            in_stream=in_stream,
        )

    @kernel
    def start_actor(self, width: float) -> None:
        """Whatever it reads, every mean and logit is now 0, and every Gaussian has this width."""
        last = self.actor.last
        last.scale(0.0)
        for output in range(self.layout.widths, last.outputs):
            last.weights[0, output] = last.trailing[0, output] = math.log(width)

    @kernel
    def check_guide(self, is_given: bool) -> None:
        self.leash.check(is_given)

    @kernel
    def span(self, leeway: Ints) -> float:
        """How far a whole move goes."""
        return 2 * self.leash.widest if self.guided or leeway[GUIDE, 0] != UNGUIDED else 1.0

    @kernel
    def assess(self, readings: Floats, mask: Bools, assessment: Wandering) -> None:  # type: ignore[override]
        layout = self.layout
        self.leash.advise(readings, assessment.leeway)
        self.look(readings, self.leash.leeway)
        for answer in self.actor.answers[: self.actor.last.outputs]:
            check_finite(answer)
        for index in range(len(layout.smooth)):
            assessment.means[index] = self.actor.answers[layout.means + index]
            assessment.widths[index] = width_of(self.actor.answers[layout.widths + index])
        self.weigh(self.actor.answers, mask)
        if self.leash.holds:
            self.leash.hold(self.logits, self.allowed, assessment.exploring, self.chances)
        for index, option in enumerate(layout.options):
            assessment.probabilities[option] = self.chances[index]
        if assessment.exploring or assessment.scoring:
            for index in range(len(layout.smooth)):
                self.mark_chances(index, assessment)
        if assessment.scoring:
            self.score(assessment)

    @kernel
    def choose(self, assessment: Wandering, random: Random, greedy: bool, choices: Ints) -> None:  # type: ignore[override]
        layout, leeway, span = self.layout, self.leash.leeway, self.span(self.leash.leeway)
        layout.steps.pick(self.chances, random, greedy, self.picked)
        for index, head in enumerate(layout.stepped):
            choices[head] = self.picked[index]
        for index, head in enumerate(layout.smooth):
            noise = 0.0 if greedy else self.tempo.draw(assessment, index, random)
            move = math.tanh(assessment.means[index] + assessment.widths[index] * noise)
            guide, highest = leeway[GUIDE, head], self.heads.highest[head]
            if guide == UNGUIDED:
                choice = round((move + 1) / 2 * highest)
            else:
                choice = guide + round(span * move / 2 * highest)
            choices[head] = min(max(choice, leeway[LOW, head]), leeway[HIGH, head])

    @kernel
    def look(self, readings: Floats, leeway: Ints) -> None:
        """Fill the actor's answers. At its first guide, it has yet to learn any departure."""
        layout = self.layout
        for index, head in enumerate(layout.smooth):
            self.seen[MOVES + index] = 0
            self.seen[layout.origins + index] = layout.frame(head, leeway)[0]
        self.inputs.write(readings, self.seen[layout.sensors :])
        self.actor.answer(self.seen)
        if leeway[GUIDE, 0] != UNGUIDED and not self.guided:
            self.actor.answers[: layout.widths] = 0
            self.actor.answers[layout.widths :] = LOG_WIDTHS[0]

    @kernel
    def weigh(self, logits: Singles, mask: Bools) -> None:
        """Fill `chances`."""
        for index, option in enumerate(self.layout.options):
            self.logits[index], self.allowed[index] = logits[index], mask[option]
        self.layout.steps.boltzmann(self.logits, self.allowed, 1.0, self.chances)

    @kernel
    def mark_chances(self, index: int, assessment: Wandering) -> None:
        """How likely a continuous head is to fall nearest to each of its marks."""
        head, before = self.layout.smooth[index], 0.0
        origin, low, high = self.layout.frame(head, self.leash.leeway)
        options, span = self.heads.span(head), self.span(self.leash.leeway)
        for option in options:
            edge = (2 * (option - options.start) + 1) / (len(options) - 1) - 1
            move = (edge - origin) / (span + 1e-300)
            below = 1.0 if edge > high or (edge > low and move >= 1) else 0.0
            if low < edge <= high and abs(move) < 1:
                draw = (math.atanh(move) - assessment.means[index]) / assessment.widths[index]
                below = math.erfc(-draw / math.sqrt(2)) / 2
            assessment.probabilities[option], before = below - before, below

    @kernel
    def score(self, assessment: Wandering) -> None:
        """Q, for one head at one of its options with the others at their most likely."""
        layout, leeway, seen = self.layout, self.leash.leeway, self.seen
        span = self.span(leeway) or 1.0
        layout.steps.most_likely(self.chances, self.picked)
        for index, head in enumerate(layout.smooth):
            origin, low, high = layout.frame(head, leeway)
            move = self.span(leeway) * math.tanh(assessment.means[index])
            seen[MOVES + index] = min(max(move, low - origin), high - origin) / span
        for index, head in enumerate(layout.smooth):
            move = seen[MOVES + index]
            for option in self.heads.span(head):
                offset = layout.mark(head, option) - seen[layout.origins + index]
                seen[MOVES + index] = offset / span
                assessment.scores[option] = self.level + self.unit * self.worth()
            seen[MOVES + index] = move
        assessment.value = self.level + self.unit * self.worth()
        for head in range(layout.steps.count):
            best = self.opinion(1 + layout.steps.first[head] + self.picked[head])
            for option in layout.steps.span(head):
                gain = self.unit * (self.opinion(1 + option) - best)
                assessment.scores[layout.options[option]] = assessment.value + gain

    @kernel
    def worth(self) -> float:
        """Of the moves in `seen` and the options `picked`, in units."""
        self.critic.answer(self.seen)
        self.rival.answer(self.seen)
        worth = self.opinion(0)
        for head in range(self.layout.steps.count):
            worth += self.opinion(1 + self.layout.steps.first[head] + self.picked[head])
        return worth

    @kernel
    def opinion(self, output: int) -> float:
        return float(self.critic.answers[output] + self.rival.answers[output]) / 2


@kernel
def width_of(output: float) -> float:
    """A Gaussian's deviation, from the actor's output for it."""
    return math.exp(min(max(output, LOG_WIDTHS[0]), LOG_WIDTHS[1]))

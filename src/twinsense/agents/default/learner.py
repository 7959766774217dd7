"""The default learning rule.

One model gives V(s) and a score for every option. An action's advantage is the sum of its
options' scores, less their mean under the policy, and is the negative of its energy. Scores are
regressed on the TD error, so they settle at real advantages, and cannot grow until the policy
freezes as a plain policy gradient's do.
"""

import math

from twinsense.agents.default.horizon import Horizon
from twinsense.agents.default.memory import Memory
from twinsense.agents.default.selection import Selector
from twinsense.agents.learner import Assessment, Learner, Step
from twinsense.approximators.pairs import Pairs
from twinsense.jit import Bools, Floats, State, Unsaved, copy, kernel
from twinsense.random import Random


class Sweep(State):
    """A walk backward through memory, which carries the lambda-return along with it."""

    row: int = 0  # the last one visited
    remaining: int = 0
    value: float = 0.0  # V there
    value_trace: float = 0.0  # the TD errors from there on, discounted
    advantage_trace: float = 0.0


class Knobs(State):
    value_step: float
    advantage_step: float
    hidden_step: float
    value_lambda: float
    advantage_lambda: float
    sweep: float
    recency: float
    kappa: float
    kappa_decay: float
    value_rho: float
    advantage_rho: float
    cut: float
    uncentre: float
    decay: float
    t0: float
    dv: float
    da: float
    ema: float
    pn: float
    smooth: float
    floor: float
    hq: float
    fv: float
    fa: float
    fe: float
    h0: float
    h1: float
    hp: float


class DefaultLearner(Learner):
    """After each step, it replays a few remembered ones."""

    model: Pairs  # outputs: V, then a score for each option
    memory: Memory
    selector: Selector
    sweep: Sweep
    horizon: Horizon
    discount: float = 0.0
    steps: int = 0
    error_size: float = 0.0  # the running mean of |TD error|, which sets the temperature
    lifelong: float = 0.0
    beta: float = 0.0
    value_step: float = 0.0
    advantage_step: float = 0.0
    gamma: Unsaved[float]
    replays: Unsaved[int]
    knobs: Unsaved[Knobs]
    ordered: Unsaved[Bools]  # (heads,)
    outputs: Unsaved[Floats]  # (1 + options,)
    change: Unsaved[Floats]  # (1 + options,)
    mask: Unsaved[Bools]  # (options,)
    policy: Unsaved[Floats]  # (options,)

    @kernel
    def assess(self, readings: Floats, mask: Bools, assessment: Assessment) -> None:
        """The scores that it reports are Q = V + A, with the other heads following the policy."""
        scores, policy = self.outputs[1:], assessment.probabilities
        assessment.value = self.value(readings)
        self.heads.boltzmann(scores, mask, self.beta, policy)
        for head in range(self.heads.count):
            mean = 0.0
            for option in self.heads.span(head):
                mean += policy[option] * scores[option]
            for option in self.heads.span(head):
                assessment.scores[option] = assessment.value + (scores[option] - mean)

    @kernel
    def learn(self, step: Step, random: Random) -> None:
        surprise = step.reward - step.assessment.value
        if not step.terminated:
            surprise += self.discount * self.value(step.next_readings)
        for head in range(self.heads.count):
            option = self.heads.first[head] + step.choices[head]
            surprise -= step.assessment.scores[option] - step.assessment.value
        self.memory.record(step, surprise)
        self.steps += 1
        self.horizon.record(step.reward, step.terminated)
        if not self.selector.update(self.model, self.memory, step, self.steps, self.error_size, random):
            return
        k = self.knobs
        age = math.log(min(1.0 + self.steps / k.t0, 30.0))
        self.value_step = k.value_step * math.exp(-k.dv * age)
        self.advantage_step = k.advantage_step * math.exp(-k.da * age)
        self.model.hidden_step = k.hidden_step * math.exp(-k.da * age)
        self.model.boost = (max(self.model.tables.used - 2, 1e-3) / 4) ** k.hq
        self.discount = self.horizon.discount(self.gamma, k.h0, k.h1, k.hp)
        replays = int(max(self.replays / math.sqrt(1 + self.steps / 16000), self.replays / 3) + random.fraction())
        if self.steps % int(k.fe) == 0 and self.horizon.ending == 0 and self.horizon.changing == 0:
            for row in range(len(self.model.weights)):
                self.model.weights[row, 0] *= k.fv
                for output in range(1, len(self.outputs)):
                    self.model.weights[row, output] *= k.fa
        size = 0.0
        for _ in range(replays):
            size += abs(self.replay(random)) / replays
        self.error_size += (size - self.error_size) * max(k.ema, 1 / (self.steps - 127))
        self.lifelong += (size - self.lifelong) * max(1e-5, 1 / (self.steps - 127))
        temperature = k.kappa * (self.error_size + k.floor * self.lifelong) * math.exp(-k.kappa_decay * age)
        self.beta = 1 / temperature if temperature > 1e-300 else 0.0

    @kernel
    def replay(self, random: Random) -> float:
        """Learn from the step before the last one replayed. Returns its error."""
        memory, sweep, heads, k = self.memory, self.sweep, self.heads, self.knobs
        place = self.step_back(random)
        value = self.value(memory.readings[place])
        scores, policy, behaviour = self.outputs[1:], self.policy, memory.probabilities[place]
        for option in range(len(scores)):
            self.mask[option] = behaviour[option] > 0
        heads.boltzmann(scores, self.mask, self.beta, policy)

        advantage, ratio, norm = 0.0, 1.0, 0.0
        gradient = self.change[1:]
        for head in range(heads.count):
            options = heads.span(head)
            taken = options.start + memory.choices[place, head]
            ratio = min(ratio * policy[taken] / behaviour[taken], 1e100)
            allowed = 0
            for option in options:
                allowed += self.mask[option]
            for option in options:
                slope = (option == taken) - policy[option]
                advantage += slope * scores[option]
                gradient[option] = slope + k.uncentre * (policy[option] - self.mask[option] / allowed)
                norm += gradient[option] ** 2
            if self.ordered[head]:
                _smooth(gradient[options.start : options.stop], k.smooth)
        ratio = min(ratio, 1.0)

        discount = 0.0 if memory.terminated[place] else self.discount
        td_error = memory.rewards[place] + discount * sweep.value - value - advantage
        value_error = td_error + discount * sweep.value_trace
        advantage_error = td_error + discount * sweep.advantage_trace
        value_change = self.value_step * value_error * (1 - k.value_rho * (1 - ratio))
        push = advantage_error * (1 - k.advantage_rho * (1 - ratio)) / (max(norm / 2, 1.0) ** k.pn if norm > 2 else 1.0)
        self.change[0] = value_change
        for head in range(heads.count):
            mean, allowed = 0.0, 0
            for option in heads.span(head):
                mean += scores[option] * self.mask[option]
                allowed += self.mask[option]
            for option in heads.span(head):
                lead = (scores[option] - mean / allowed) * self.mask[option]
                pull = k.decay * lead
                gradient[option] = self.advantage_step * (push * gradient[option] - pull)
        self.model.adjust_last(self.change)

        carried = 1 - k.cut * (1 - ratio)
        sweep.value = value + value_change
        sweep.value_trace = k.value_lambda * carried * (value_error - value_change)
        sweep.advantage_trace = k.advantage_lambda * carried * (advantage_error - value_change)
        return advantage_error

    @kernel
    def step_back(self, random: Random) -> int:
        """Move the sweep to an earlier step, or start a new sweep. Returns the step's place."""
        memory, sweep, k = self.memory, self.sweep, self.knobs
        row = sweep.row - 1
        if sweep.remaining <= 0 or row < memory.oldest() or not memory.acted[memory.at(row)]:
            stored = memory.written - memory.oldest()
            age = int(random.fraction() ** k.recency * (stored + k.sweep) - k.sweep / 2)
            row = memory.written - 1 - min(max(age, 0), stored - 2)
            row -= not memory.acted[memory.at(row)]
            sweep.remaining = int(k.sweep + 0.5)
            sweep.value = self.value(memory.readings[memory.at(row + 1)])
            sweep.value_trace = sweep.advantage_trace = 0.0
        sweep.row = row
        sweep.remaining -= 1
        return memory.at(row)

    @kernel
    def value(self, readings: Floats) -> float:
        """V(s). The scores are left in `outputs`."""
        self.model.evaluate(readings, self.outputs)
        return float(self.outputs[0])

    def relevance(self) -> Floats:
        return self.selector.relevance(self.model, self.memory, self.error_size)


@kernel
def _smooth(gradient: Floats, share: float) -> None:
    """Neighbouring levels of a Box action have similar values, so they share what is learned."""
    for level in range(1, len(gradient)):
        gradient[level] += share * gradient[level - 1]
    for level in range(len(gradient) - 2, -1, -1):
        gradient[level] += share * gradient[level + 1]

"""The default learning rule.

One model gives V(s) and a score for every option. An action's advantage A(s, a) is the negative
of its energy. Both are regressed on lambda-returns of

    td_error = reward + discount V(s') - V(s) - A(s, a)

so scores settle at real advantages, and cannot grow until the policy freezes as a plain policy
gradient's do.
"""

from twinsense.agents.default.actor import Actor
from twinsense.agents.default.horizon import Horizon
from twinsense.agents.default.memory import Memory
from twinsense.agents.default.pace import Pace
from twinsense.agents.default.selection import Selector
from twinsense.agents.learner import Assessment, Learner, Step
from twinsense.approximators.pairs import Pairs
from twinsense.jit import Bools, Floats, State, Unsaved, kernel
from twinsense.random import Random

VALUE_LAMBDA, SCORE_LAMBDA = 0.88, 0.42
# How much is lost, of each, by an action that the policy would no longer take.
VALUE_DOUBT, TRACE_DOUBT = 0.4, 0.83
SWEEP = 24  # steps
RECENCY = 3.2  # a sweep starts u^RECENCY of the way back through memory, for a uniform u
PACE_EVERY, FADE_EVERY = 32, 384  # steps
VALUE_KEPT, SCORES_KEPT = 0.93, 0.4  # at each fading


class Sweep(State):
    """A walk backward through memory, which carries the lambda-return along with it."""

    row: int = 0  # the last one visited
    remaining: int = 0
    value: float = 0.0  # V there
    value_trace: float = 0.0  # the TD errors from there on, discounted
    score_trace: float = 0.0


class DefaultLearner(Learner):
    """After each step, it replays a few remembered ones."""

    model: Pairs  # outputs: V, then a score for each option
    memory: Memory
    selector: Selector
    pace: Pace
    horizon: Horizon
    sweep: Sweep
    fading: Unsaved[bool]
    actor: Unsaved[Actor]
    outputs: Unsaved[Floats]  # (1 + options,)
    change: Unsaved[Floats]  # (1 + options,)

    @kernel
    def assess(self, readings: Floats, mask: Bools, assessment: Assessment) -> None:
        """The scores that it reports are Q = V + A, with the other heads following the policy."""
        scores, policy = self.outputs[1:], assessment.probabilities
        assessment.value = self.value(readings)
        self.heads.boltzmann(scores, mask, self.pace.beta, policy)
        for head in range(self.heads.count):
            mean = 0.0
            for option in self.heads.span(head):
                mean += policy[option] * scores[option]
            for option in self.heads.span(head):
                assessment.scores[option] = assessment.value + (scores[option] - mean)

    @kernel
    def learn(self, step: Step, random: Random) -> None:
        pace, horizon = self.pace, self.horizon
        step.reward = horizon.record(step.reward, step.terminated)
        self.memory.record(step, 0.0 if self.selector.settled else self.surprise(step))
        steps = horizon.steps
        if not self.selector.update(self.model, self.memory, step, steps, pace.error_size, random):
            return
        if steps % PACE_EVERY == 0:
            horizon.grow()
            pace.set_for(horizon)
            self.model.hidden_step = pace.hidden_step
        if self.fading and horizon.quiet % FADE_EVERY == FADE_EVERY - 1 and horizon.in_a_rut():
            # Every action is leading to the same, so preferences only stand in the way.
            self.model.fade(VALUE_KEPT, SCORES_KEPT)
        replays, error_sum = max(int(pace.replays + random.fraction()), 1), 0.0
        for _ in range(replays):
            error_sum += abs(self.replay(self.step_back(random)))
        pace.record(error_sum / replays)

    @kernel
    def replay(self, place: int) -> float:
        """Learn from a remembered step, the one after it having just been visited."""
        memory, sweep, pace, scores = self.memory, self.sweep, self.pace, self.outputs[1:]
        value = self.value(memory.readings[place])
        advantage, staleness = self.actor.judge(
            scores, pace.beta, memory.choices[place], memory.probabilities[place]
        )
        discount = 0.0 if memory.terminated[place] else self.horizon.discount
        td_error = memory.rewards[place] + discount * sweep.value - value - advantage
        value_error = td_error + discount * sweep.value_trace
        score_error = td_error + discount * sweep.score_trace

        value_change = pace.value_step * value_error * (1 - VALUE_DOUBT * staleness)
        push = pace.score_step * score_error * (1 - pace.score_doubt * staleness)
        self.change[0] = value_change
        self.actor.correct(scores, push, pace.score_step * pace.score_decay, self.change[1:])
        self.model.adjust_last(self.change)

        carried = 1 - TRACE_DOUBT * staleness
        sweep.value = value + value_change
        sweep.value_trace = VALUE_LAMBDA * carried * (value_error - value_change)
        sweep.score_trace = SCORE_LAMBDA * carried * (score_error - value_change)
        return float(score_error)

    @kernel
    def step_back(self, random: Random) -> int:
        """Move the sweep to an earlier step, or start a new sweep. Returns the step's place."""
        memory, sweep = self.memory, self.sweep
        row = sweep.row - 1
        if sweep.remaining <= 0 or row < memory.oldest() or not memory.acted[memory.at(row)]:
            stored = memory.written - memory.oldest()
            age = int(random.fraction() ** RECENCY * (stored + SWEEP) - SWEEP / 2)
            row = memory.written - 1 - min(max(age, 0), stored - 2)
            row -= not memory.acted[memory.at(row)]
            sweep.remaining = SWEEP
            sweep.value = self.value(memory.readings[memory.at(row + 1)])
            sweep.value_trace = sweep.score_trace = 0.0
        sweep.row = row
        sweep.remaining -= 1
        return memory.at(row)

    @kernel
    def surprise(self, step: Step) -> float:
        """The TD error of a step that nothing has yet been learned from. Reviews need it."""
        value, target = step.assessment.value, step.reward
        if not step.terminated:
            target += self.horizon.discount * self.value(step.next_readings)
        for head in range(self.heads.count):
            target -= step.assessment.scores[self.heads.first[head] + step.choices[head]] - value
        return target - value

    @kernel
    def value(self, readings: Floats) -> float:
        """V(s). The scores are left in `outputs`."""
        self.model.evaluate(readings, self.outputs)
        return float(self.outputs[0])

    def relevance(self) -> Floats:
        return self.selector.relevance(self.model, self.memory, self.pace.error_size)

    def is_sound(self) -> bool:
        return self.memory.fits(self.model.tables.categories, self.heads)

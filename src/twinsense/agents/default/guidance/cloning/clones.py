"""The simplest clone that explains a log: linear before a network, the present before the past."""

import numpy as np

from twinsense.agents.default.guidance.cloning.examples import Clone, Cue, Examples, gain
from twinsense.agents.default.guidance.cloning.laws import Law, Search
from twinsense.agents.default.guidance.cloning.lessons import with_network
from twinsense.agents.default.guidance.habit import output_places
from twinsense.formats.dense import Affine
from twinsense.formats.guidance import Habit
from twinsense.formats.past import Slot

WORTH_A_CUE, WORTH_MEMORIES = 0.05, 0.4  # gains
FORESIGHT = 0.7  # a clone that reads the past must miss less than this x repeating them
RECENT = 1 / 8  # the rate of the running means that a network is offered


def clone(examples: Examples, room: int, source: np.random.Generator) -> Clone:
    """It reads at most `room` things of the past.

    An operator who seldom moves a valve is best predicted by leaving it alone, which controls
    nothing. A sensor's past can give the valve away just as its own can. So the past is of use
    only to a head whose changes the clone then foresees too.
    """
    cloner, own = Cloner(examples, source), set(range(examples.heads.count))
    past = cloner.laws(room, own)
    if copycats := cloner.copycats(cloner.plain(past)):
        past = cloner.laws(room, own - copycats)
    if examples.is_exact(plain := cloner.plain(past)):
        return examples.with_spreads(plain)

    laws = cloner.laws(0, set())
    best = cloner.rich(laws, cloner.sensors)
    sensors = [cue for cue in best.cues if isinstance(cue, int)]
    if _of_the_past(_cues(past)):
        rival = cloner.rich(past, list(sensors))
        if gain(examples.trial(best), examples.trial(rival)) > 0:
            best, laws = rival, past
    while not examples.is_exact(best) and (memories := cloner.memories(sensors, laws, room, own)):
        rival = cloner.rich(laws, [*sensors, *memories])
        if gain(examples.trial(best), examples.trial(rival)) < WORTH_MEMORIES:
            break
        if not (copycats := cloner.copycats(rival) & own):
            best = rival
            break
        own -= copycats
    return examples.with_spreads(cloner.lean(laws, best))


class Cloner:
    """Makes candidates. `own` is always the heads that may read the past."""

    def __init__(self, examples: Examples, source: np.random.Generator) -> None:
        self.examples, self.source, self.sensors = examples, source, examples.shortlist()
        self.quantities: list[int] = np.flatnonzero(examples.actions.ordered).tolist()
        self.columns = dict(zip(self.sensors, examples.inputs(self.sensors)[1], strict=True))

    def laws(self, room: int, own: set[int]) -> dict[int, Law]:
        """For each head that is a quantity."""
        laws: dict[int, Law] = {}
        for head in self.quantities:
            left = room - len(_of_the_past(_cues(laws))) if head in own else 0
            laws[head] = Search(self.examples, head, self.columns).law(left)
        return laws

    def plain(self, laws: dict[int, Law], more: list[Cue] | None = None) -> Clone:
        """With no network. Each choice is taken as often as in the log."""
        examples, cues = self.examples, list(dict.fromkeys(_cues(laws) + (more or [])))
        inputs, columns = examples.inputs(cues)
        starts = dict(zip(cues, np.cumsum([0, *(each.shape[1] for each in columns)]), strict=False))
        places, outputs = output_places(examples.heads, examples.actions.ordered)
        weights = np.zeros((sum(each.shape[1] for each in columns), outputs))
        bias = np.zeros(outputs)
        for head, (place, size) in enumerate(zip(places, examples.actions.sizes, strict=True)):
            if head in laws:
                bias[place] = laws[head].bias
                for cue, own in laws[head].weights.items():
                    weights[starts[cue] : starts[cue] + len(own), place] = own
            else:
                counts = np.bincount(examples.choices[:, head], minlength=size)
                bias[place : place + size] = np.log(counts + 1e-6)
        habit = Habit(
            inputs=inputs,
            linear=Affine(weights=weights, bias=bias),
            network=None,
            low=examples.shares.min(axis=0),
            high=examples.shares.max(axis=0),
            spreads=np.ones(len(places)),
            steps=examples.steps,
        )
        return Clone(cues, habit)

    def rich(self, laws: dict[int, Law], offers: list[Cue]) -> Clone:
        """A network is offered these cues, and is then taught again on those that it needs."""
        whole = self._taught(laws, offers)
        if not whole.habit.network:
            return self.plain(laws)
        needed = self._needed(whole, laws)
        needs_all = len(self.plain(laws, needed).cues) == len(whole.cues)
        return whole if needs_all else self._taught(laws, needed)

    def lean(self, laws: dict[int, Law], best: Clone) -> Clone:
        """A network leans on cues that it could do without, so this finds how few will do."""
        if not best.habit.network:
            return best
        ranked, misses = self._needed(best, laws), self.examples.trial(best)
        fewest, most = 0, len(ranked)
        while fewest < most:
            count = (fewest + most) // 2
            rival = self._taught(laws, ranked[:count])
            own = self.examples.trial(rival)
            if gain(own, misses) < WORTH_A_CUE:
                best, most, misses = rival, count, np.minimum(own, misses)
            else:
                fewest = count + 1
        return best

    def memories(
        self, sensors: list[int], laws: dict[int, Law], room: int, own: set[int]
    ) -> list[Cue]:
        """For hysteresis, rates of change and timers, in that order, as far as there is room."""
        average = self.examples.average
        offers: list[Cue] = [average(1.0, head=head) for head in sorted(own)]
        offers += [average(1.0, sensor=sensor) for sensor in sensors if own]
        offers += [average(RECENT, head=head) for head in sorted(own)]
        return offers[: room - len(_of_the_past(_cues(laws)))]

    def copycats(self, candidate: Clone) -> set[int]:
        """If it reads the past, the heads for which it is little better than repeating."""
        examples = self.examples
        repeating = examples.repeating(examples.tested(candidate))
        blind = examples.trial(candidate) - examples.floors >= FORESIGHT * repeating
        return set(np.flatnonzero(blind).tolist()) if _of_the_past(candidate.cues) else set()

    def _taught(self, laws: dict[int, Law], cues: list[Cue]) -> Clone:
        return with_network(self.examples, self.plain(laws, cues), self.source)

    def _needed(self, whole: Clone, laws: dict[int, Law]) -> list[Cue]:
        """The network's own cues that it misses when taken from other steps, most missed first."""
        examples = self.examples
        rows = examples.tested(whole)
        readings, losses = examples.read(whole.cues)[rows], {}
        misses = examples.misses(whole.habit, readings, rows)
        for place, cue in enumerate(whole.cues):
            shuffled = readings.copy()
            shuffled[:, place] = self.source.permutation(readings[:, place])
            losses[cue] = gain(examples.misses(whole.habit, shuffled, rows), misses)
        needed = (cue for cue in losses if losses[cue] > WORTH_A_CUE and cue not in _cues(laws))
        return sorted(needed, key=losses.__getitem__, reverse=True)


def _cues(laws: dict[int, Law]) -> list[Cue]:
    return [cue for law in laws.values() for cue in law.weights]


def _of_the_past(cues: list[Cue]) -> list[Slot]:
    return [cue for cue in cues if isinstance(cue, Slot)]

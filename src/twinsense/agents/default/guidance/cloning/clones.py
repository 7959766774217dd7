"""The simplest clone that explains a log: linear before a network, the present before the past."""

import numpy as np

from twinsense.agents.default.guidance.cloning.examples import Clone, Cue, Examples, gain
from twinsense.agents.default.guidance.cloning.laws import Law, Search
from twinsense.agents.default.guidance.cloning.lessons import with_network
from twinsense.agents.default.guidance.habit import output_places
from twinsense.formats.dense import Affine
from twinsense.formats.guidance import Habit
from twinsense.formats.past import Slot

WORTH_A_CUE, WORTH_THE_PAST = 0.03, 0.4  # gains
SETTLES_IT = 25.0  # floors; a clone that misses by less cannot be bettered in any way that matters
FORESIGHT = 0.7  # a clone that reads its own actions must miss less than this x repeating them
RECENT = 1 / 8  # the rate of the running means that a network is offered


def clone(examples: Examples, room: int, source: np.random.Generator) -> Clone:
    """It reads at most `room` things of the past.

    An operator who seldom moves a valve is best predicted by leaving it alone, which controls
    nothing. So a head's own past is of use only if the clone then foresees its changes too.
    """
    cloner, heads = Cloner(examples, source), range(examples.heads.count)
    present = cloner.laws(0, set())
    if cloner.is_exact(plain := cloner.plain(present)):
        return examples.with_spreads(plain)
    past = cloner.laws(room, set(heads))
    if cloner.is_exact(plain := cloner.plain(past)) and not cloner.copycats(plain):
        return examples.with_spreads(plain)
    best = cloner.rich(present, [])
    if room and not cloner.is_exact(best):
        rival = cloner.rich(past, cloner.memories(best, past, room, set(heads)))
        if copycats := cloner.copycats(rival):
            past = cloner.laws(room, set(heads) - copycats)
            rival = cloner.rich(past, cloner.memories(best, past, room, set(heads) - copycats))
        if gain(examples.trial(best), examples.trial(rival)) > WORTH_THE_PAST:
            best = rival
    return examples.with_spreads(best)


class Cloner:
    """Makes candidates. `own` is always the heads whose past actions may be read."""

    def __init__(self, examples: Examples, source: np.random.Generator) -> None:
        self.examples, self.source, self.sensors = examples, source, examples.shortlist()
        self.quantities: list[int] = np.flatnonzero(examples.actions.ordered).tolist()
        self.columns = dict(zip(self.sensors, examples.inputs(self.sensors)[1], strict=True))

    def laws(self, room: int, own: set[int]) -> dict[int, Law]:
        """For each head that is a quantity."""
        laws: dict[int, Law] = {}
        for head in self.quantities:
            left = room - len(_of_the_past(_cues(laws)))
            laws[head] = Search(self.examples, head, self.columns).law(left, head in own)
        return laws

    def plain(self, laws: dict[int, Law], more: list[Cue] | None = None) -> Clone:
        """With no network. Each choice is taken as often as in the log."""
        examples, cues = self.examples, list(dict.fromkeys(_cues(laws) + (more or [])))
        inputs, columns = examples.inputs(cues)
        starts = dict(zip(cues, np.cumsum([0, *(each.shape[1] for each in columns)]), strict=False))
        places, outputs = output_places(examples.heads, examples.actions.ordered)
        weights, bias = (
            np.zeros((sum(each.shape[1] for each in columns), outputs)),
            np.zeros(outputs),
        )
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

    def rich(self, laws: dict[int, Law], memories: list[Cue]) -> Clone:
        """A network is offered every cue, and is then taught again on those that it needs."""
        whole = with_network(self.examples, self.plain(laws, self.sensors + memories), self.source)
        if not whole.habit.network:
            return self.plain(laws)
        needed = self.plain(laws, self._needed(whole))
        if len(needed.cues) == len(whole.cues):
            return whole
        return with_network(self.examples, needed, self.source)

    def memories(self, present: Clone, laws: dict[int, Law], room: int, own: set[int]) -> list[Cue]:
        """For hysteresis, rates of change and timers, in that order, as far as there is room."""
        average, sensors = (
            self.examples.average,
            [cue for cue in present.cues if isinstance(cue, int)],
        )
        offers: list[Cue] = [average(1.0, head=head) for head in sorted(own)]
        offers += [average(1.0, sensor=sensor) for sensor in sensors]
        offers += [average(RECENT, head=head) for head in sorted(own)]
        return offers[: room - len(_of_the_past(_cues(laws)))]

    def is_exact(self, candidate: Clone) -> bool:
        return bool(np.all(self.examples.trial(candidate) < SETTLES_IT * self.examples.floors))

    def copycats(self, candidate: Clone) -> set[int]:
        """The heads that read their own past, and are little better than repeating it."""
        examples = self.examples
        blind = examples.trial(candidate) - examples.floors >= FORESIGHT * examples.repeating()
        heads = (slot.head for slot in _of_the_past(candidate.cues))
        return {head for head in heads if head is not None and blind[head]}

    def _needed(self, whole: Clone) -> list[Cue]:
        """The cues without which it does worse, when each in turn is taken from other steps."""
        examples = self.examples
        rows = examples.judged(whole.cues) & examples.held_out
        readings, needed = examples.read(whole.cues)[rows], []
        misses = examples.misses(whole.habit, readings, rows)
        for place, cue in enumerate(whole.cues):
            shuffled = readings.copy()
            shuffled[:, place] = self.source.permutation(readings[:, place])
            if gain(examples.misses(whole.habit, shuffled, rows), misses) > WORTH_A_CUE:
                needed.append(cue)
        return needed


def _cues(laws: dict[int, Law]) -> list[Cue]:
    return [cue for law in laws.values() for cue in law.weights]


def _of_the_past(cues: list[Cue]) -> list[Slot]:
    return [cue for cue in cues if isinstance(cue, Slot)]

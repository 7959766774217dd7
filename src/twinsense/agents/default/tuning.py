"""Every tuned number of the default agent. `python -m benchmarks.tuner` rewrites the values.

None has the units of a task. `python -m benchmarks sensitivity` measures what each is worth.
"""

from typing import Annotated, TypeAlias

from twinsense.jit import State

Share: TypeAlias = Annotated[float, "between 0 and 1"]


class Tuning(State):
    """One set for every task."""

    # The tables and their update.
    pair_prior: float = 3.5
    """A pair's share of a function, against a single's: in control, how two go together matters."""
    value_prior: float = 13.5
    """V's variance against a score's, and the noise's: it must keep up with the policy."""
    visit: float = 0.027
    """The evidence in one visit. TD targets are worth far less than independent samples."""
    floor: float = 0.022
    """Doubt that never goes, so that a plant can change. Life is familiar once less is left."""
    evenness: float = 22.0
    """Steps shrink once rewards' variance passes this x their spread^2: rare ones average out."""
    staleness: Share = 0.6
    """The part of its weight that an action loses once the policy would no longer take it."""
    lean: Share = 0.4
    """Lets a policy that is sure of its favourite find out that it has gone bad."""
    most_lean: Share = 0.2
    """The limit on that for the task, as against novelty: leaning disturbs settled scores."""
    decay: float = 0.22
    """Lets unsupported scores go, where dense rewards or novelty soon teach them again."""
    neighbourliness: float = 0.46
    """The part of a `Box` action's range over which levels learn from each other."""
    recency: float = 1.5
    """A sweep starts u^this of the way back, for a uniform u. Dense rewards add 1 to it."""

    # Exploration.
    young_curiosity: float = 300.0
    """At first, novelty outweighs any cost seen so far, so a reward beyond a cost is found."""
    curiosity: float = 3.2
    """What it is worth to young networks, and to familiar tables: no wrong policy should last."""
    allowance: float = 0.05
    """What the tables' exploring may then cost, as a part of what is usually at stake in a step."""
    heat: float = 0.06
    """The temperature, in errors: options that differ by less than the noise are all tried."""

    # The horizon, and running means.
    horizon: float = 10.0
    """Steps that the tables look ahead at first: a longer view would be lost in V's errors."""
    youth: float = 10000.0
    """Steps in which it ages: a short horizon grows by one, and the networks grow calmer."""
    lately: float = 380.0
    """Steps that a short running mean spans, and over which young curiosity dies away."""
    leap: float = 10.0
    """How many ranges beyond the known a reward is believed, the first time that it comes."""

    # The hidden units.
    hidden_share: float = 0.006
    """Their part of a change, for each head and each sensor past two: the tables are quicker."""
    hidden_step: float = 4.0
    """How far their inputs' weights move the scores, against their outputs' weights."""
    liveliness: Share = 0.25
    """The part of all inputs that each unit should answer: few, so that units differ."""
    nudge: float = 11.0
    """How firmly each is held to that, against its own learning."""

    # The networks, for continuous actions.
    foresight: float = 22.0
    """Steps that they look ahead at first, and the most that their exploring noise lasts."""
    step: float = 0.0012
    """Adam's: small enough for a trailing policy to be steady."""
    lag: Share = 0.035
    """How quickly the trailing weights follow, and so how quickly a value spreads back."""
    shrinkage: float = 0.05
    """The critics' weight decay: weights that only grow would end up learning nothing."""
    lookahead: Share = 0.07
    """The part of the horizon that a return adds up rewards over, to see through dead time."""
    pessimism: float = 0.35
    """The part of the critics' gap that is taken off a value: the actor seeks their errors."""
    huber: float = 3.0
    """Errors beyond this many of the usual count as that many, while it is young."""
    first_spread: float = 1.3
    """What exp(entropy) a head is first held to. Even draws over its whole range have 2."""
    cooling: float = 0.3
    """That falls as age to this power."""
    hottest: float = 0.2
    """The most heat, in errors: where precision plainly pays, it is worth more than entropy."""
    gentleness: float = 0.025
    """The width that it explores with around a guide, as a part of the reach."""

    # Guides and logs.
    trying: Share = 0.25
    """The part of its departures from a guide that goes on trials. The rest are known to pay."""
    margin: float = 0.3
    """What an option must gain over the guide's, in errors, however often it has been tried."""
    scepticism: float = 5.0
    """What it must gain beyond that after one trial. This falls as the root of their number."""

    # Selection.
    strictness: float = 6.0
    """A test passes at a chi-squared of 2 ln(sensors) plus this."""
    least_influence: Share = 0.25
    """Below this relevance, a sensor with no evidence is dropped."""
    least_news: Share = 0.22
    """What the past must add to a prediction, as a correlation: more than a weak model misses."""

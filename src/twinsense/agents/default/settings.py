from dataclasses import dataclass

import numpy as np

from twinsense.agents.default.learner import DefaultLearner, Knobs, Sweep
from twinsense.agents.default.horizon import Horizon
from twinsense.agents.default.memory import Memory, row_bytes
from twinsense.agents.default.selection import Selector
from twinsense.agents.policy import Heads
from twinsense.agents.settings import Settings
from twinsense.approximators.pairs import PairsPlan


@dataclass(frozen=True, kw_only=True)
class Default(Settings):
    replays: int = 6
    memory: int = 16384
    hidden: int = 32
    pairs: int = 28
    selective: bool = True
    value_step: float = .5
    advantage_step: float = .04
    hidden_step: float = .005
    value_lambda: float = .87
    advantage_lambda: float = .5
    sweep: float = 14
    recency: float = 3.5
    kappa: float = .07
    kappa_decay: float = .1
    value_rho: float = .6
    advantage_rho: float = .75
    cut: float = .85
    uncentre: float = .14
    decay: float = .05
    t0: float = 14000
    dv: float = .64
    da: float = .7
    ema: float = .002
    pn: float = .7
    nh: float = .1
    smooth: float = .5
    floor: float = .2
    hq: float = 1.5
    lh: float = .3
    h0: float = 6.0
    h1: float = 2000.0
    hp: float = 1.0
    rh: float = .3
    dh: float = .5
    hh: float = .3
    hs: float = .1
    ah: float = .1
    homeo: float = 3.
    activity: float = .2
    bias: float = 1.
    fv: float = 1.
    fa: float = 1.
    fe: float = 1000.
    v0: float = 2.
    v1: float = 3.
    v2: float = 1.1
    v3: float = 10.
    v4: float = .3
    a0: float = 2.
    a1: float = .4
    a2: float = 1.7
    a3: float = 3.
    a4: float = 1.
    hb: float = 1.
    fb: float = .02
    strict: float = 9.
    keep: float = .25
    spread: float = 1.
    few_from: int = 2048

    def plan(self):
        return PairsPlan(self.pairs, self.hidden, self.hidden_step, -self.hb, (self.v0, self.v1, self.v2, self.v3, self.v4), (self.a0, self.a1, self.a2, self.a3, self.a4), self.fb)

    def nbytes(self, sensors, actions):
        return self.plan().nbytes(sensors, 1 + actions.options) + self.memory * row_bytes(sensors, actions)

    def build(self, sensors, actions, source):
        import dataclasses
        n = len(actions.sizes)
        self = dataclasses.replace(self, hidden=self.hidden * (2 if n > 8 else 1), kappa=self.kappa / n**self.nh, advantage_lambda=self.advantage_lambda / n**self.lh, advantage_rho=self.advantage_rho / n**self.rh, decay=self.decay / n**self.dh, uncentre=self.uncentre / n**self.dh, a4=self.a4 * n**self.hh, hidden_step=self.hidden_step * n**self.hs, advantage_step=self.advantage_step * n**self.ah)
        model = self.plan().empty(sensors, 1 + actions.options)
        model.homeo, model.activity = self.homeo, self.activity
        model.tables.bias = self.bias
        model.hidden_weights[0] /= self.bias
        return DefaultLearner(
            heads=Heads.of(actions.sizes),
            model=model,
            memory=Memory.of(self.memory, sensors, actions),
            selector=Selector.of(model, actions, self.selective, self.few_from, strict=self.strict, keep=self.keep, spread=self.spread),
            sweep=Sweep(),horizon=Horizon(),discount=self.gamma,
            gamma=self.gamma,
            replays=self.replays,
            knobs=Knobs(**{k: getattr(self, k) for k in Knobs._hints}),
            ordered=actions.ordered,
            outputs=np.zeros(1 + actions.options),
            change=np.zeros(1 + actions.options),
            mask=np.zeros(actions.options, bool),
            policy=np.zeros(actions.options),
        )

"""The two papers' agents. Defaults are the papers' own wherever they give one."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from msgspec import Meta

from twinsense.agents.heads import Heads
from twinsense.agents.keeper import Keeper
from twinsense.agents.learner import Learner
from twinsense.agents.papers import energies
from twinsense.agents.papers.actor_critic import (
    RULES,
    Actor,
    ActorCritic,
    Boltzmann,
    EnergyNet,
    SingleActor,
    TwinActor,
)
from twinsense.agents.papers.keeper import PapersKeeper
from twinsense.agents.papers.q_learning import EpsilonGreedy, QLearning
from twinsense.agents.settings import Count, Finite, Fraction, NotNegative, Positive, Settings
from twinsense.approximators.base import Plan
from twinsense.approximators.linear import LinearPlan
from twinsense.approximators.mlp import MlpPlan
from twinsense.approximators.rbf import RbfPlan
from twinsense.approximators.sdnn import SdnnPlan
from twinsense.errors import TwinsenseError
from twinsense.spaces.actions import Actions
from twinsense.spaces.sensors import Sensors

MOST_JOINT_ACTIONS = 256  # Q-learning has an output for each, and searches them all


@dataclass(frozen=True, kw_only=True)
class BoundedSettings(Settings):
    """A learner with discrete actions, on an approximator that scales sensors by their bounds."""

    bounds: tuple[Any, ...] | None = None

    def keeper(self, learner: Learner) -> Keeper:
        return PapersKeeper(learner)

    @abstractmethod
    def approximator(self) -> Plan:
        """The approximator that the learner runs on."""


def _refuse_boxes(actions: Actions) -> None:
    if actions.ordered.any():
        raise TwinsenseError("this agent cannot serve a Box action; use the agent 'default'")


@dataclass(frozen=True, kw_only=True)
class QSettings(BoundedSettings):
    """Q-learning. Subclass it and define `approximator` to run it on your own."""

    step_size: NotNegative = 0.5
    epsilon: Fraction = 0.0

    def nbytes(self, sensors: Sensors, actions: Actions) -> int:
        _refuse_boxes(actions)
        if np.log2(actions.sizes).sum() > math.log2(MOST_JOINT_ACTIONS):
            raise TwinsenseError(
                f"Q-learning takes at most {MOST_JOINT_ACTIONS} joint actions, and "
                f"{actions.space} has more; use the agent 'default' or 'twin-net'"
            )
        return self.approximator().nbytes(sensors, int(actions.sizes.prod()))

    def build(self, sensors: Sensors, actions: Actions, source: np.random.Generator) -> QLearning:
        plan = self.approximator()
        q = plan.build(sensors.bounded(self.bounds), int(actions.sizes.prod()), source)
        policy = EpsilonGreedy.of(q, actions.sizes, self.epsilon)
        return QLearning.of(policy, plan.output_range, gamma=self.gamma, step_size=self.step_size)


@dataclass(frozen=True, kw_only=True)
class SdnnQ(QSettings):
    """`sdnn-q`: Q-learning on a selective desensitization network."""

    value_range: tuple[Finite, Finite] = (-10.0, 10.0)
    cyclic: tuple[int, ...] = ()
    elements: Annotated[int, Meta(ge=2)] = 200
    anchors: Annotated[int, Meta(ge=2, le=10**6)] = 9
    units: Count = 600

    def __post_init__(self) -> None:
        if self.value_range[0] >= self.value_range[1]:
            raise TwinsenseError("value_range must be [low, high], with low below high")

    def approximator(self) -> Plan:
        return SdnnPlan(self.elements, self.anchors, self.units, self.value_range, self.cyclic)


@dataclass(frozen=True, kw_only=True)
class RbfQ(QSettings):
    """`rbf-q`: Q-learning on a grid of Gaussians."""

    cyclic: tuple[int, ...] = ()
    points: Annotated[int, Meta(ge=2)] = 11
    sigma: Positive = 0.2
    cutoff: Annotated[float, Meta(ge=0, lt=1)] = 1e-3

    def approximator(self) -> Plan:
        return RbfPlan(self.points, self.sigma, self.cutoff, self.cyclic)


@dataclass(frozen=True, kw_only=True)
class ActorCriticSettings(BoundedSettings):
    """What Yoshida's three methods share. The actor's step defaults by the kind of action."""

    gamma: Fraction = 0.95
    beta: Positive = 1.0
    actor_step: NotNegative | None = None
    critic_step: NotNegative = 0.1
    hidden: Count = 20
    energy: Literal["cross-entropy", "categorical"] = "cross-entropy"

    one_of_k_step: ClassVar[float]
    bits_step: ClassVar[float]
    networks: ClassVar[int] = 1

    @abstractmethod
    def actor(self, nets: list[EnergyNet], step_size: float, actions: Actions) -> Actor:
        """The actor that trains these networks."""

    def approximator(self) -> Plan:
        return MlpPlan(self.hidden)

    def nbytes(self, sensors: Sensors, actions: Actions) -> int:
        _refuse_boxes(actions)
        plan = self.approximator()
        if not plan.has_gradient:
            raise TwinsenseError(f"an actor needs a gradient, and {plan} has none; use Q-learning")
        actors = self.networks * plan.nbytes(sensors, actions.options)
        return actors + LinearPlan().nbytes(sensors, 1)

    def build(self, sensors: Sensors, actions: Actions, source: np.random.Generator) -> ActorCritic:
        sensors, heads = sensors.bounded(self.bounds), Heads.of(actions.sizes)
        one_of_k = energies.Categorical if self.energy == "categorical" else energies.OneOfK
        energy = (energies.Bits if actions.all_bits else one_of_k)(heads=heads)
        nets = [
            EnergyNet.of(self.approximator().build(sensors, energy.logits, source), energy)
            for _ in range(self.networks)
        ]
        usual_step = self.bits_step if actions.all_bits else self.one_of_k_step
        step_size = usual_step if self.actor_step is None else self.actor_step
        policy = Boltzmann(
            heads=heads,
            actor=self.actor(nets, step_size, actions),
            critic=LinearPlan().build(sensors, 1, source),
            beta=self.beta,
            output=np.zeros(1),
        )
        return ActorCritic.of(policy, self.gamma, self.critic_step)


@dataclass(frozen=True, kw_only=True)
class TwinNet(ActorCriticSettings):
    """`twin-net`: an appetitive and an aversive network. `tie` is h(0)."""

    tie: Fraction = 0.5

    one_of_k_step = 0.06
    bits_step = 0.1
    networks = 2

    def actor(self, nets: list[EnergyNet], step_size: float, actions: Actions) -> Actor:
        return TwinActor(
            appetitive=nets[0],
            aversive=nets[1],
            step_size=step_size,
            tie=self.tie,
            aversion=np.zeros(actions.options),
        )


@dataclass(frozen=True, kw_only=True)
class EnergyAc(ActorCriticSettings):
    """`energy-ac`: the paper's "Normal". Its rule is sign for switches, and linear otherwise."""

    rule: Literal["linear", "sign"] | None = None

    one_of_k_step = 0.1
    bits_step = 0.1

    def actor(self, nets: list[EnergyNet], step_size: float, actions: Actions) -> Actor:
        rule = self.rule or ("sign" if actions.all_bits else "linear")
        return SingleActor(net=nets[0], step_size=step_size, **RULES[rule])


@dataclass(frozen=True, kw_only=True)
class Cacla(ActorCriticSettings):
    """`cacla`: the actor learns only from steps that went better than expected."""

    one_of_k_step = 0.003
    bits_step = 0.03

    def actor(self, nets: list[EnergyNet], step_size: float, actions: Actions) -> Actor:
        return SingleActor(net=nets[0], step_size=step_size, **RULES["heaviside"])

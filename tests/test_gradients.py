"""Every gradient against finite differences, and Yoshida's policy and theorem by enumeration."""

import itertools

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete, Tuple
from helpers import differences

import twinsense as ts
from twinsense.agents.heads import Heads
from twinsense.agents.papers import energies
from twinsense.approximators.linear import LinearPlan
from twinsense.approximators.mlp import MlpPlan
from twinsense.approximators.rbf import RbfPlan
from twinsense.spaces.sensors import Sensors

SENSORS = Sensors(Tuple([Box(-2, 3, (2,)), Discrete(3)]))
READINGS = np.array([0.31, -1.17, 2.0])


def outputs_of(model, count=2):
    outputs = np.zeros(count)
    model.evaluate(READINGS + np.array([1, 1, 0]), outputs)  # drops anything kept from before
    model.evaluate(READINGS, outputs)
    return outputs


def softmax(logits):
    return np.exp(logits) / np.exp(logits).sum()


def cross_entropy(mu, bits):
    return -(bits * np.log(mu) + (1 - bits) * np.log(1 - mu)).sum()


def by_head(energy_of_head):
    return lambda z, a: energy_of_head(z[:3], a[0]) + energy_of_head(z[3:], a[1])


ENERGIES = {
    energies.Bits: ([2] * 5, lambda z, a: cross_entropy(1 / (1 + np.exp(-z)), np.array(a))),
    energies.Categorical: ([3, 2], by_head(lambda z, a: -np.log(softmax(z)[a]))),
    energies.OneOfK: ([3, 2], by_head(lambda z, a: cross_entropy(softmax(z), np.eye(len(z))[a]))),
}


@pytest.mark.parametrize("kind", ENERGIES)
def test_energies_match_their_formulas(kind):
    sizes, formula = ENERGIES[kind]
    energy, logits = kind(heads=Heads.of(np.array(sizes))), np.random.default_rng(0).normal(size=5)
    scores, gradient, offsets = np.zeros(sum(sizes)), np.zeros(5), []
    energy.scores(logits, scores)
    for action in itertools.product(*map(range, sizes)):
        energy.gradient(logits, np.array(action), gradient)
        expected = differences(lambda action=action: formula(logits, action), logits)
        np.testing.assert_allclose(gradient, expected, atol=1e-7)
        offsets.append(scores[energy.heads.first[:-1] + action].sum() + formula(logits, action))
    assert np.ptp(offsets) < 1e-12


@pytest.mark.parametrize("plan", [LinearPlan(), MlpPlan(4), RbfPlan(4, 0.7, 0.0, cyclic=(1,))])
def test_adjust_follows_the_gradient(plan):
    source, change = np.random.default_rng(1), np.array([0.7, -0.4])
    model = plan.build(SENSORS, 2, source)
    for array in model.saved().values():
        array[...] = source.normal(size=array.shape)
    arrays, start = list(model.saved().values()), outputs_of(model)
    slopes = [differences(lambda: outputs_of(model) @ change, array, 1e-3) for array in arrays]
    before = [array.copy() for array in arrays]
    model.adjust(READINGS, change)
    moved = np.concatenate([(new - old).ravel() for new, old in zip(arrays, before, strict=True)])
    gradient = np.concatenate([slope.ravel() for slope in slopes])
    if not isinstance(plan, MlpPlan):  # these divide the step by |phi|^2
        np.testing.assert_allclose(outputs_of(model) - start, change, atol=1e-5)
        gradient *= change @ change / (gradient @ gradient)
    np.testing.assert_allclose(moved, gradient, atol=3e-4)


@pytest.mark.parametrize("cutoff", [0.0, 1e-3])
@pytest.mark.parametrize("cyclic", [(), (0,)])
def test_rbf_is_a_sum_of_gaussians(cutoff, cyclic):
    source = np.random.default_rng(3)
    model = RbfPlan(cutoff=cutoff, cyclic=cyclic).build(Sensors(Box(-1, 1, (2,))), 3, source)
    model.weights[:] = source.normal(size=(3, 121))
    ring = np.isin([0, 1], cyclic)
    grids = [np.linspace(-1, 1, 11, endpoint=not closed) for closed in ring]  # 0.2 or 0.18 apart
    centres, outputs = np.array(list(itertools.product(*grids))), np.zeros(3)
    for point in source.uniform(-1, 1, (30, 2)):
        gaps = abs(centres - point)
        gaps = np.where(ring, np.minimum(gaps, 2 - gaps), gaps)
        features = np.exp(-(gaps**2).sum(1) / (2 * 0.2**2))
        model.evaluate(point, outputs)
        np.testing.assert_allclose(outputs, model.weights @ (features * (features > cutoff)))


def shaken(name, observations, actions, **settings):
    agent, source = (
        ts.make_agent(name, observations, actions, 0, **settings),
        np.random.default_rng(4),
    )
    for key, array in agent.core.saved().items():
        if ".actor." in key:
            array[...] = source.normal(size=array.shape)
    return agent


@pytest.mark.parametrize(
    ("kind", "space", "setting"),
    [
        (energies.Bits, MultiBinary(5), "cross-entropy"),
        (energies.OneOfK, MultiDiscrete([3, 2]), "cross-entropy"),
        (energies.Categorical, MultiDiscrete([3, 2]), "categorical"),
    ],
)
def test_twin_net_samples_the_boltzmann_distribution(kind, space, setting):
    (sizes, energy), draws = ENERGIES[kind], 100_000
    agent = shaken("twin-net", Discrete(2), space, beta=0.6, hidden=3, energy=setting)
    actor = agent.core.learner.actor
    appetitive, aversive = (
        mlp.output_weights @ (1 / (1 + np.exp(-mlp.hidden_weights[1] - mlp.hidden_bias)))
        + mlp.output_bias
        for mlp in (actor.appetitive.network, actor.aversive.network)
    )
    actions = list(itertools.product(*map(range, sizes)))
    expected = softmax([-0.6 * (energy(appetitive, a) - energy(aversive, a)) for a in actions])
    sampled = agent.predict(np.ones(draws, int))[0]
    counts = np.bincount(np.ravel_multi_index(sampled.T, sizes), minlength=len(actions))
    assert np.all(abs(counts - draws * expected) < 4.5 * np.sqrt(draws * expected) + 1)


@pytest.mark.parametrize("energy", ["cross-entropy", "categorical"])
def test_theorem_3_1_gives_the_exact_policy_gradient(energy):
    """With an exact critic, the actor's expected update is grad J."""
    source, gamma, states = np.random.default_rng(5), 0.8, np.arange(3)
    moves, rewards = source.dirichlet(np.ones(3), (3, 3)), source.normal(size=(3, 3))
    agent = shaken(
        "energy-ac", Discrete(3), Discrete(3), beta=1.7, hidden=2, energy=energy, actor_step=1
    )
    actor = agent.core.learner.actor
    parameters = actor.saved()

    def solve():
        policy = agent.probabilities(states)
        visits = np.linalg.inv(np.eye(3) - gamma * np.einsum("sa,sat->st", policy, moves))
        return policy, visits[0], visits @ (policy * rewards).sum(axis=1)

    exact = {key: differences(lambda: solve()[2][0], array) for key, array in parameters.items()}
    policy, visits, values = solve()
    advantages = rewards + gamma * moves @ values - values[:, None]
    start = {key: array.copy() for key, array in parameters.items()}
    for state, action in np.ndindex(3, 3):
        actor.reinforce(
            np.array([float(state)]), np.array([action]), 1.7 * advantages[state, action]
        )
        for key, array in parameters.items():
            exact[key] -= visits[state] * policy[state, action] * (array - start[key])
            array[...] = start[key]
    assert max(abs(left).max() for left in exact.values()) < 1e-6


@pytest.mark.parametrize(
    ("name", "reward", "moves"),
    [
        ("twin-net", 2.0, {"appetitive": 0.05}),
        ("twin-net", -2.0, {"aversive": 0.05}),
        ("twin-net", 0.0, {"appetitive": 0.025, "aversive": 0.025}),
        ("energy-ac", -2.0, {"net": -0.05}),
        ("cacla", 2.0, {"net": 0.015}),
        ("cacla", 0.0, {}),
        ("cacla", -2.0, {}),
    ],
)
def test_first_update_by_hand(name, reward, moves):
    """mu starts at 1/2, so an output's bias moves by step x f(delta) x (a - 1/2)."""
    agent = ts.make_agent(name, Discrete(2), MultiBinary(3), seed=0)
    signs = 2 * agent.act(0) - 1
    agent.observe(1, reward, True, False)
    assert agent.value(0) == pytest.approx(0.1 * reward)
    for key, bias in agent.core.saved().items():
        if key.endswith("output_bias"):
            np.testing.assert_allclose(bias, moves.get(key.split(".")[2], 0) * signs)

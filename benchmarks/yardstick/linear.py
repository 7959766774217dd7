"""Linear plants with quadratic costs, solved by the Riccati equation."""

import numpy as np
from scipy.linalg import solve_discrete_are, solve_discrete_lyapunov

from benchmarks.yardstick.problems import Problem, Rules
from twinsense.jit import Floats, Ints, copy, kernel
from twinsense.random import Random
from twinsense.spaces.actions import Actions

REACH = 2.5
"""An actuator's limit, in standard deviations of what the best controller asks of it."""


class Plant(Rules):
    """x <- A x + B u + noise, at a cost of x'Qx + effort u'u. The readings are x.

    A state that `jumps` is a set point or a load: it stays until it is drawn anew from N(0, 1).
    """

    drift: Floats  # A
    drive: Floats  # B
    cost: Floats  # Q
    effort: float
    noise: Floats  # (states,), standard deviations
    jumps: Floats  # (states,), chances a step
    levels: Floats  # (inputs, options)
    gain: Floats  # K: the best u is -K x
    curvature: Floats  # (inputs, inputs): missing that by d has a regret of d' curvature d
    inputs: Floats  # (inputs,), scratch
    miss: Floats  # (inputs,), scratch
    following: Floats  # (states,), scratch

    @kernel
    def reset(self, random: Random) -> None:
        for row in range(len(self.readings)):
            self.readings[row] = random.normal_pair()[0] if self.jumps[row] else 0.0

    @kernel
    def step(self, choices: Ints, random: Random) -> tuple[float, bool]:
        state, inputs = self.readings, self.inputs
        for head in range(len(inputs)):
            inputs[head] = self.levels[head, choices[head]]
            self.miss[head] = inputs[head] + dot(self.gain[head], state)
        self.regret = quadratic(self.curvature, self.miss)
        reward = -quadratic(self.cost, state) - self.effort * dot(inputs, inputs)
        for row in range(len(state)):
            shock = random.normal_pair()[0]
            moved = dot(self.drift[row], state) + dot(self.drive[row], inputs)
            jumped = random.fraction() < self.jumps[row]
            self.following[row] = shock if jumped else moved + self.noise[row] * shock
        copy(self.following, state)
        return reward, False


@kernel
def dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for index in range(len(first)):
        total += first[index] * second[index]
    return total


@kernel
def quadratic(matrix: Floats, vector: Floats) -> float:
    total = 0.0
    for row in range(len(vector)):
        total += vector[row] * dot(matrix[row], vector)
    return total


def regulate(drift, drive, errors, effort, noise, jumps, actions):
    """The problem of keeping `errors @ x` small in a stable plant.

    The best controller has no steps or limits, so stepped actuators fall about 1% short of it.
    """
    drift, drive, errors, noise, jumps = (
        np.array(values, float) for values in (drift, drive, errors, noise, jumps)
    )
    cost, efforts = errors.T @ errors, effort * np.eye(drive.shape[1])
    mean_drift = (1 - jumps[:, None]) * drift
    shocks = np.diag(noise**2 + 1 - (1 - jumps) ** 2)
    to_go = solve_discrete_are(mean_drift, drive, cost, efforts)
    curvature = efforts + drive.T @ to_go @ drive
    gain = np.linalg.solve(curvature, drive.T @ to_go @ mean_drift)

    spread = solve_discrete_lyapunov(mean_drift - drive @ gain, shocks)
    limits = REACH * np.sqrt(np.diag(gain @ spread @ gain.T))
    levels = np.outer(limits, np.linspace(-1, 1, Actions(actions).sizes[0]))
    dither = np.diag(levels.var(axis=1))
    random_spread = solve_discrete_lyapunov(mean_drift, shocks + drive @ dither @ drive.T)
    plant = Plant(
        readings=np.zeros(len(drift)),
        drift=drift,
        drive=drive,
        cost=cost,
        effort=effort,
        noise=noise,
        jumps=jumps,
        levels=levels,
        gain=np.ascontiguousarray(gain),
        curvature=curvature,
        inputs=np.zeros(len(gain)),
        miss=np.zeros(len(gain)),
        following=np.zeros(len(drift)),
    )
    random = -np.trace(cost @ random_spread) - np.trace(efforts @ dither)
    return Problem(plant, actions, -np.trace(to_go @ shocks), random)

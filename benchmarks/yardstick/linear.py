"""Linear plants with quadratic costs, solved by the Riccati equations (LQR, and LQG).

Where sensors are missing or noisy, the best controller acts on a Kalman filter's estimate. Regret
is counted from that estimate, so no policy is blamed for what it could not have known.
"""

import numpy as np
from gymnasium.spaces import Box
from scipy.linalg import solve_discrete_are, solve_discrete_lyapunov

from benchmarks.yardstick.problems import Problem, Rules
from twinsense.jit import Floats, copy, kernel
from twinsense.random import Random

REACH = 2.5
"""An actuator's limit, in standard deviations of what the best controller asks of it."""
SHARES = (np.arange(2000) + 0.5) / 2000  # stand for all the values of a continuous action


class Plant(Rules):
    """x <- A x + B u + noise, at a cost of x'Qx + effort u'u. The readings are C x + noise.

    A state that `jumps` is a set point or a load: it stays until it is drawn anew from N(0, 1).
    """

    drift: Floats  # A
    drive: Floats  # B
    cost: Floats  # Q
    sensing: Floats  # C
    effort: float
    noise: Floats  # (states,), standard deviations
    blur: Floats  # (sensors,), standard deviations
    jumps: Floats  # (states,), chances a step
    lowest: Floats  # (inputs,): u is lowest + pace * action, within its limit
    pace: Floats  # (inputs,)
    limits: Floats  # (inputs,)
    gain: Floats  # K: the best u is -K estimate
    trust: Floats  # (states, sensors), the filter's gain
    curvature: Floats  # (inputs, inputs): missing the best u by d has a regret of d' curvature d
    state: Floats
    estimate: Floats
    inputs: Floats  # (inputs,), scratch
    miss: Floats  # (inputs,), scratch
    following: Floats  # (states,), scratch
    surprise: Floats  # (sensors,), scratch

    @kernel
    def reset(self, random: Random) -> None:
        for row in range(len(self.state)):
            self.state[row] = random.normal_pair()[0] if self.jumps[row] else 0.0
            self.estimate[row] = 0.0
        self.sense(random)

    @kernel
    def step(self, action: Floats, random: Random) -> tuple[float, bool]:
        state, inputs = self.state, self.inputs
        for head in range(len(inputs)):
            asked = self.lowest[head] + self.pace[head] * action[head]
            inputs[head] = min(max(asked, -self.limits[head]), self.limits[head])
            self.miss[head] = inputs[head] + dot(self.gain[head], self.estimate)
        self.regret = quadratic(self.curvature, self.miss)
        reward = -quadratic(self.cost, state) - self.effort * dot(inputs, inputs)
        for row in range(len(state)):
            shock = random.normal_pair()[0]
            jumped = random.fraction() < self.jumps[row]
            moved = self.moved(state, row) + self.noise[row] * shock
            self.following[row] = shock if jumped else moved
        copy(self.following, state)
        for row in range(len(state)):
            self.following[row] = (1.0 - self.jumps[row]) * self.moved(self.estimate, row)
        copy(self.following, self.estimate)
        self.sense(random)
        return reward, False

    @kernel
    def moved(self, state: Floats, row: int) -> float:
        return dot(self.drift[row], state) + dot(self.drive[row], self.inputs)

    @kernel
    def sense(self, random: Random) -> None:
        for sensor in range(len(self.readings)):
            error = self.blur[sensor] * random.normal_pair()[0]
            self.readings[sensor] = dot(self.sensing[sensor], self.state) + error
            self.surprise[sensor] = self.readings[sensor] - dot(self.sensing[sensor], self.estimate)
        for row in range(len(self.estimate)):
            self.estimate[row] += dot(self.trust[row], self.surprise)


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


def regulate(
    drift, drive, errors, effort, noise, jumps, actions, *, seen=None, blur=0.0, window=(0.0, 1.0)
):
    """The problem of keeping `errors @ x` small in a stable plant.

    `actions` is a float `Box` or a `Discrete`, and the actuators go from one limit to the other
    within its `window`. Only the states in `seen` have a sensor; one that jumps needs an exact one.
    The best controller has no steps or limits, so real actuators fall about 1% short of it.
    """
    drift, drive, errors, noise, jumps = (
        np.array(values, float, order="C") for values in (drift, drive, errors, noise, jumps)
    )
    states, heads = drive.shape
    sensing = np.eye(states) if seen is None else np.eye(states)[seen]
    blur = np.full(len(sensing), blur, float)
    cost, efforts = errors.T @ errors, effort * np.eye(heads)
    mean_drift = (1 - jumps[:, None]) * drift
    shocks = np.diag(noise**2 + 1 - (1 - jumps) ** 2)
    to_go = solve_discrete_are(mean_drift, drive, cost, efforts)
    curvature = efforts + drive.T @ to_go @ drive
    gain = np.linalg.solve(curvature, drive.T @ to_go @ mean_drift)
    trust, news, doubt = _kalman_filter(mean_drift, shocks, sensing, blur)
    best = -np.trace(to_go @ shocks) - np.trace(gain.T @ curvature @ gain @ doubt)

    spread = solve_discrete_lyapunov(mean_drift - drive @ gain, news)
    limits = REACH * np.sqrt(np.diag(gain @ spread @ gain.T))
    values, top = (SHARES, 1) if isinstance(actions, Box) else (np.arange(actions.n), actions.n - 1)
    span = 2 * limits / (window[1] - window[0])
    lowest, pace = -limits - span * window[0], span / top
    at_random = np.clip(lowest + np.outer(values, pace), -limits, limits)
    plant = Plant(
        readings=np.zeros(len(sensing)),
        drift=drift,
        drive=drive,
        cost=cost,
        sensing=sensing,
        effort=effort,
        noise=noise,
        blur=blur,
        jumps=jumps,
        lowest=lowest,
        pace=pace,
        limits=limits,
        gain=np.ascontiguousarray(gain),
        trust=np.ascontiguousarray(trust),
        curvature=curvature,
        state=np.zeros(states),
        estimate=np.zeros(states),
        inputs=np.zeros(heads),
        miss=np.zeros(heads),
        following=np.zeros(states),
        surprise=np.zeros(len(sensing)),
    )
    dither = drive @ np.diag(at_random.var(axis=0)) @ drive.T
    bias = np.linalg.solve(np.eye(states) - mean_drift, drive @ at_random.mean(axis=0))
    moments = solve_discrete_lyapunov(mean_drift, shocks + dither) + np.outer(bias, bias)
    random = -np.trace(cost @ moments) - effort * np.mean(at_random**2, axis=0).sum()
    return Problem(plant, actions, best, random)


def _kalman_filter(drift, shocks, sensing, blur):
    """Its settled gain, and the covariances of its corrections and of its error after them."""
    errors = np.diag(blur**2 + 1e-12)  # the solver needs some noise everywhere
    before = solve_discrete_are(drift.T, sensing.T, shocks + 1e-9 * np.eye(len(drift)), errors)
    trust = np.linalg.solve(sensing @ before @ sensing.T + errors, sensing @ before).T
    news = trust @ sensing @ before
    return trust, news, before - news

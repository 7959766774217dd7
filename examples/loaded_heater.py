"""Start from a plant's log, then from its controller, and see which of 43 sensors matter."""

import numpy as np
from gymnasium.spaces import Box

import twinsense as ts

NAMES = ["temperature", "goal", "load", *(f"spare {number}" for number in range(40))]


class Heater:
    """The load is a draught that changes now and then. The spare sensors only drift."""

    def __init__(self, seed):
        self.rng, self.element, self.power = np.random.default_rng(seed), 45.0, 40.0
        self.reading = np.r_[45.0, 45.0, 0.0, np.zeros(40)]

    def step(self, power):
        (temperature, goal, load), spare = self.reading[:3], self.reading[3:]
        self.element += (21 - load + 0.6 * power - self.element) / 8
        temperature += (self.element - temperature) / 2 + self.rng.normal(0, 0.03)
        cost, self.power = abs(temperature - goal) + 0.02 * abs(power - self.power), power
        goal = self.rng.uniform(40, 55) if self.rng.random() < 1 / 300 else goal
        load = self.rng.uniform(-12, 12) if self.rng.random() < 1 / 30 else load
        self.reading = np.r_[temperature, goal, load, 0.98 * spare + self.rng.normal(0, 0.2, 40)]
        return -cost


class PI:
    """It knows nothing of the load."""

    bias = 40.0

    def __call__(self, reading):
        power = np.clip(self.bias + 3 * (reading[1] - reading[0]), 0, 100)
        self.bias += (power - self.bias) / 8
        return [power]


def run(control, steps, seed):
    """Each step's reading, action and reward."""
    heater, rows = Heater(seed), []
    for _ in range(steps):
        reading, action = heater.reading, control(heater.reading)
        rows.append((reading, action, heater.step(action[0])))
    return [np.array(column) for column in zip(*rows, strict=True)]


def compared(control):
    """Its cost as a multiple of the PI's, on the same disturbances."""
    return run(control, 3000, seed=9)[2].sum() / run(PI(), 3000, seed=9)[2].sum()


agent = ts.make_agent("default", Box(-np.inf, np.inf, (43,)), Box(0, 100, (1,)), seed=0)
agent.sensor_names, agent.action_names = NAMES, ["power"]

agent.learn_from(ts.Log(*run(PI(), 3000, seed=1)))
print(f"From the log alone, it costs {compared(agent.best_action):.2f} of the PI")

heater, pi = Heater(seed=2), PI()
agent.end_episode()
for _ in range(20_000):
    power = agent.act(heater.reading, guide=pi(heater.reading))
    reward = heater.step(power[0])
    agent.observe(heater.reading, reward, False, False)

for share, name in sorted(zip(agent.relevance, NAMES, strict=True), reverse=True)[:4]:
    print(f"{share:.2f}  {name}")
pi = PI()
agent.end_episode()
trimmed = compared(lambda reading: agent.best_action(reading, guide=pi(reading)))
print(f"Guided by the PI, its cost as a multiple of the PI's is {trimmed:.2f}")

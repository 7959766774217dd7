"""Your own control loop: a safety override, a sensor that drops out, and a checkpoint."""

import numpy as np
from gymnasium.spaces import Box, Discrete

import twinsense as ts

TARGET, LIMIT = 60.0, 70.0  # degrees
weather = np.random.default_rng(0)


def measure(degrees):
    return [np.nan if weather.random() < 0.002 else degrees]


agent = ts.make_agent("default", Box(-np.inf, np.inf, (1,)), Discrete(3), seed=0)  # off, low, high
degrees, misses = 20.0, []
reading = [degrees]
for _ in range(6000):
    try:
        proposed = agent.act(reading)
    except ts.DataError:
        proposed = 0  # with no reading, the heater stays off
    power = 0 if degrees > LIMIT else proposed  # the safety layer has the last word

    degrees += 0.03 * (20 - degrees) + 1.1 * power + weather.normal(0, 0.1)
    reading = measure(degrees)
    misses.append(abs(degrees - TARGET))
    try:
        agent.observe(reading, -misses[-1], False, False, applied=power)
    except ts.DataError:
        agent.end_episode()  # drop this step; nothing was learned from it

agent.save("boiler.safetensors")
print(f"Mean miss over the last 1,000 steps: {np.mean(misses[-1000:]):.2f}")

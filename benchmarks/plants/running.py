"""Running a controller or an agent on a plant. A seed fixes the disturbances, whoever acts."""

import numpy as np
from gymnasium.wrappers import TimeLimit

import twinsense as ts

TRIAL_STEPS, TRIAL_SEED = 4500, 777  # of the run on which a frozen controller is judged


def recorded(env, controller, steps, seed):
    """The columns of a `Log` of this controller's steps."""
    rows, (observation, _) = [], env.reset(seed=seed)
    for _ in range(steps):
        action = controller(observation)
        following, reward, terminated, truncated, _ = env.step(action)
        rows.append((observation, action, reward, terminated, truncated))
        observation = env.reset()[0] if terminated or truncated else following
    names = "observations", "actions", "rewards", "terminated", "truncated"
    return dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True))


def controller_cost(env, controller, steps=TRIAL_STEPS, seed=TRIAL_SEED):
    """The mean cost of a step."""
    return -recorded(env, controller, steps, seed)["rewards"].mean()


def frozen_cost(env, agent, **options):
    """The same for an agent's most likely actions. `options` go to `evaluate`."""
    history = ts.evaluate(agent, TimeLimit(env, TRIAL_STEPS), 1, seed=TRIAL_SEED, **options)
    return -history.returns[0] / TRIAL_STEPS

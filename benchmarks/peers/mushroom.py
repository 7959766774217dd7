"""MushroomRL's true online Sarsa(lambda), on tiles."""

import numpy as np
from mushroom_rl.algorithms.value import TrueOnlineSARSALambda
from mushroom_rl.core import MDPInfo
from mushroom_rl.features import Features
from mushroom_rl.features.tiles import Tiles
from mushroom_rl.policy import EpsGreedy
from mushroom_rl.utils import spaces
from mushroom_rl.utils.parameters import Parameter

from benchmarks.peers.runs import Stopwatch, serve

TILINGS, STEP_SIZE, LAMBDA = 8, 0.5, 0.9
TILES = {2: 8, 6: 4}  # a side, by the number of sensors; its traces are dense


def learner_for(env):
    low, high = env.observation_space.low.astype(float), env.observation_space.high + 1e-6
    actions = int(env.action_space.n)
    tiles = Features(tilings=Tiles.generate(TILINGS, [TILES[len(low)]] * len(low), low, high))
    problem = MDPInfo(spaces.Box(low, high), spaces.Discrete(actions), 1.0, np.inf)
    shapes = {"input_shape": (tiles.size,), "output_shape": (actions,), "n_actions": actions}
    return TrueOnlineSARSALambda(
        problem, EpsGreedy(0.0), Parameter(STEP_SIZE / TILINGS), LAMBDA, tiles, shapes
    )


def run(task, seed, algorithm, most_steps):
    """It does not speak Gymnasium, so the loop is ours."""
    np.random.seed(seed)
    env = task.trial().make_env()
    env.reset(seed=seed)
    agent, steps, watch = learner_for(env), 0, Stopwatch(task)
    while steps < most_steps and not watch.solved:
        agent.episode_start()
        agent.next_action = None
        state, total, over = env.reset()[0], 0.0, False
        while not over:
            action = agent.draw_action(state)
            following, reward, terminated, truncated, _ = env.step(action.item())
            over = terminated or truncated
            agent.fit([(state, action, reward, following, terminated, over)])
            state, total, steps = following, total + reward, steps + 1
        watch.episode(total, steps)
    return watch.result()


serve(run)

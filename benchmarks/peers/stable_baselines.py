"""Stable-Baselines3, with the RL Zoo's settings where it has any for the task."""

import timeit

import stable_baselines3 as sb3
import torch
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from benchmarks.peers.runs import Stopwatch, serve

DQN = {
    "batch_size": 128,
    "buffer_size": 50_000,
    "exploration_final_eps": 0.1,
    "gradient_steps": -1,
    "learning_rate": 6.3e-4,
    "learning_starts": 0,
    "policy_kwargs": {"net_arch": [256, 256]},
    "target_update_interval": 250,
}
DQN_EXPLORES_FOR = 12_000  # steps
SETTINGS = {
    ("DQN", "Acrobot-v1"): DQN,
    ("DQN", "LunarLander-v3"): DQN,
    ("PPO", "Acrobot-v1"): {"gae_lambda": 0.94, "n_epochs": 4, "n_steps": 256},
    ("PPO", "CartPole-v1"): {
        "batch_size": 256,
        "clip_range": lambda remaining: 0.2 * remaining,
        "gae_lambda": 0.8,
        "gamma": 0.98,
        "learning_rate": lambda remaining: 1e-3 * remaining,
        "n_epochs": 20,
        "n_steps": 32,
    },
    ("SAC", "Pendulum-v1"): {"learning_rate": 1e-3},
    ("A2C", "twinsense/MazeBits-v0"): {"ent_coef": 0.01, "gamma": 0.95},
}
COPIES = {("PPO", "Acrobot-v1"): 16, ("PPO", "CartPole-v1"): 8}


def run(task, seed, algorithm, most_steps):
    case = algorithm, task.id
    env = make_vec_env(task.trial().make_env, COPIES.get(case, 1), seed=100 * seed)
    if case == ("PPO", "Acrobot-v1"):
        env = VecNormalize(env)
    settings = SETTINGS.get(case, {})
    if algorithm == "DQN":
        settings = settings | {"exploration_fraction": DQN_EXPLORES_FOR / most_steps}
    model = getattr(sb3, algorithm)("MlpPolicy", env, seed=seed, **settings)

    def after_step(variables, _):
        returns = [info["episode"]["r"] for info in variables["infos"] if "episode" in info]
        return all(watch.episode(total, model.num_timesteps) for total in returns)

    watch = Stopwatch(task)
    model.learn(most_steps, after_step)
    watch.steps = model.num_timesteps
    result, observation = watch.result(), env.observation_space.sample()
    predictions = timeit.repeat(lambda: model.predict(observation, deterministic=True), number=50)
    return result | {"predict_seconds": min(predictions) / 50}


torch.set_num_threads(1)
serve(run)

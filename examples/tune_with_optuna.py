"""Tune a paper's agent with Optuna on some seeds, and report on others."""

import gymnasium as gym
import numpy as np
import optuna

import twinsense as ts

env = gym.make("twinsense/MazeBits-v0")


def mean_length(settings, seeds):
    lengths = []
    for seed in seeds:
        agent = ts.make_agent("twin-net", env.observation_space, env.action_space, seed, **settings)
        lengths.append(ts.train(agent, env, episodes=300, seed=seed).lengths.mean())
    return np.mean(lengths)


def objective(trial):
    trial.suggest_float("actor_step", 0.003, 0.5, log=True)
    trial.suggest_float("critic_step", 0.02, 1, log=True)
    return mean_length(trial.params, seeds=range(100, 103))


optuna.logging.set_verbosity(optuna.logging.WARNING)
study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
study.optimize(objective, n_trials=20)
print(study.best_params)
tuned, usual = (mean_length(settings, seeds=range(5)) for settings in (study.best_params, {}))
print(f"Steps, as a share of those with the paper's settings: {tuned / usual:.2f}")

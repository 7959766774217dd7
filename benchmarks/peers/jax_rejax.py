"""Rejax on gymnax's Acrobot, with the settings that Rejax publishes for it."""

import functools

import gymnax
import jax
import jax.numpy as jnp
import numpy as np
import rejax

from benchmarks.peers.runs import Stopwatch, serve

SETTINGS = {
    "PPO": {
        "agent_kwargs": {"activation": "tanh"},
        "clip_eps": 0.2,
        "ent_coef": 0.01,
        "gae_lambda": 0.95,
        "learning_rate": 7.5e-4,
        "max_grad_norm": 0.5,
        "normalize_observations": True,
        "num_envs": 5,
        "num_minibatches": 5,
        "num_steps": 100,
        "vf_coef": 0.5,
    },
    "PQN": {
        "eps_end": 0.05,
        "eps_start": 1.0,
        "exploration_fraction": 0.5,
        "learning_rate": 3e-4,
        "max_grad_norm": 10,
        "num_envs": 16,
        "num_minibatches": 16,
        "num_steps": 128,
        "td_lambda": 0.9,
        "total_timesteps": 2**19,
    },
}
RECENT = 3  # episodes; no copy of the environment finishes more in one iteration


class Acrobot:
    """Adds noise sensors, and carries the end and the return of recent episodes in its state."""

    def __init__(self, noise):
        self.inner, self.default_params = gymnax.make("Acrobot-v1")
        self.action_space, self.noise = self.inner.action_space, noise

    def observation_space(self, params):
        return gymnax.environments.spaces.Box(-np.inf, np.inf, (6 + self.noise,))

    def reset(self, key, params):
        observation, state = self.inner.reset(key, params)
        return self.noisy(key, observation), (state, jnp.zeros(2), jnp.zeros((RECENT, 2)))

    def step(self, key, carried, action, params):
        state, running, recent = carried  # running: steps in all, and this episode's return
        observation, state, reward, *endings, _ = self.inner.step(key, state, action, params)
        over, running = endings[0] | endings[1], running + jnp.array([1.0, reward])
        recent = jnp.where(over, jnp.vstack([recent[1:], running]), recent)
        carried = state, running * jnp.array([1.0, 1.0 - over]), recent
        return self.noisy(key, observation), carried, reward, over, {}

    def noisy(self, key, observation):
        noise = jax.random.uniform(jax.random.fold_in(key, 7), (self.noise,), minval=-1.0)
        return jnp.append(observation, noise)


@functools.cache
def compiled(algorithm, noise):
    """The learner, and one iteration on its state's leaves: each state is of a new class."""
    env, settings = Acrobot(noise), SETTINGS[algorithm] | {"gamma": 0.99, "num_epochs": 5}
    learner = getattr(rejax, algorithm).create(env=env, env_params=env.default_params, **settings)
    structure = jax.tree.structure(learner.init_state(jax.random.PRNGKey(0)))

    def iterate(leaves):
        state = learner.train_iteration(jax.tree.unflatten(structure, leaves))
        return jax.tree.leaves(state), state.env_state[2]

    return learner, jax.jit(iterate).lower(first_leaves(learner, 0)).compile()


def first_leaves(learner, seed):
    leaves = jax.tree.leaves(learner.init_state(jax.random.PRNGKey(seed)))
    return [jnp.array(np.array(leaf)) for leaf in leaves]  # NumPy strips weak types


def run(task, seed, algorithm, most_steps):
    learner, iterate = compiled(algorithm, task.noise)
    leaves, watch = first_leaves(learner, seed), Stopwatch(task)
    for start in range(0, most_steps // learner.num_envs, learner.num_steps):
        leaves, recent = iterate(leaves)
        for end, total in sorted(np.asarray(recent).reshape(-1, 2).tolist()):
            if end > start:
                watch.episode(total, end * learner.num_envs)
        if watch.solved:
            break
    return watch.result()


serve(run)

"""What the agents learn, in steps. Nothing here is timed, so it uses every core."""

import dataclasses

import gymnasium as gym
import joblib
import numpy as np

import twinsense as ts
from benchmarks import tasks
from benchmarks.measuring import met
from twinsense.envs.maze import SHORTEST_PATH
from twinsense.envs.swing_up import SECONDS_A_STEP
from twinsense.experiments.markdown import code, table
from twinsense.training.trial import Trial


def over_seeds(measure, seeds, *arguments):
    jobs = (joblib.delayed(measure)(seed, *arguments) for seed in range(seeds))
    return np.array(joblib.Parallel(-1)(jobs), float)


def trained(trial, **limits):
    env = trial.make_env()
    agent = trial.make_agent(env)
    return agent, env, ts.train(agent, env, seed=trial.seed, **limits)


def score(seed, task):
    """Steps to the threshold, given three times the target; or the final return."""
    trial = task.trial(seed)
    if task.fixed:
        return tasks.final_return(trained(trial, steps=task.steps)[2].returns)
    return trained(trial, steps=3 * task.steps, stop_at=task.threshold)[2].steps_to(task.threshold)


def holds(seed, task, steps):
    return trained(task.trial(seed), steps=steps)[2].returns[-20:].mean() >= task.threshold


def greedy_length(seed):
    agent, env, _ = trained(tasks.MAZE.trial(seed), steps=50_000)
    return ts.evaluate(agent, env, 1).lengths[0]


def steps():
    rows = []
    for task in tasks.TARGETS:
        scores = over_seeds(score, task.seeds, task)
        median, solved = np.median(scores), np.isfinite(scores)
        row = {"Task": task.label, "Measure": f"return after {task.steps:,} steps"}
        row |= {"Median": f"{median:.1f}", "Target": f"{task.threshold}", "Solved": ""}
        row |= {"Met": met(median >= task.threshold), "Holds": ""}
        if not task.fixed:
            held = over_seeds(holds, task.seeds, task, 10 * int(min(median, task.steps)))
            row |= {
                "Measure": f"steps to {task.threshold}",
                "Median": f"{median:,.0f}",
                "Target": f"{task.steps:,}",
                "Solved": f"{solved.sum()} of {task.seeds}",
                "Met": met(median <= task.steps and solved.mean() >= 0.9),
                "Holds": f"{held.sum():.0f} of {task.seeds}",
            }
        rows.append(row)
    lengths = over_seeds(greedy_length, 20)
    return (
        f"{table(rows)}\n\nAfter 50,000 steps on MazeBits, the greedy path is the "
        f"{SHORTEST_PATH}-step one in {np.sum(lengths == SHORTEST_PATH)} seeds of 20. "
        f"Its median is {np.median(lengths):g} steps."
    )


def greedy_return(seed, task, steps):
    agent, env, _ = trained(Trial(task=task, seed=seed), steps=steps)
    return ts.evaluate(agent, env, 300, seed=1000 + seed, max_steps=1000).returns.mean()


def best_return(task):
    """By dynamic programming over the task's own transition table, for its time limit."""
    env = gym.make(task)
    model, values = env.unwrapped.P, np.zeros(env.observation_space.n)
    for _ in range(env.spec.max_episode_steps or 200):
        values = np.array(
            [
                max(
                    sum(p * (reward + (not end) * values[to]) for p, to, reward, end in outcomes)
                    for outcomes in model[state].values()
                )
                for state in range(len(values))
            ]
        )
    return env.unwrapped.initial_state_distrib @ values


def toy_text():
    taxi = next(task for task in gym.registry if task.startswith("Taxi"))
    rows = []
    for task in ("FrozenLake-v1", "FrozenLake8x8-v1", "CliffWalking-v1", taxi, "Blackjack-v1"):
        row = {"Task": task}
        for budget in (20_000, 200_000):
            returns = over_seeds(greedy_return, 5, task, budget)
            row[f"After {budget:,} steps"] = f"{np.median(returns):.3g}"
        solvable = hasattr(gym.make(task).unwrapped, "P")
        rows.append(row | {"Best possible": f"{best_return(task):.3g}" if solvable else ""})
    return table(rows)


def final_length(seed, trial, episodes):
    return trained(dataclasses.replace(trial, seed=seed), episodes=episodes)[2].lengths[-20:].mean()


def steps_to(seed, trial, threshold):
    history = trained(dataclasses.replace(trial, seed=seed), steps=90_000, stop_at=threshold)[2]
    return history.steps_to(threshold)


def paper_agents():
    swing = Trial(task="twinsense/SwingUp-v0", agent="sdnn-q", settings={"cyclic": [0, 1]}, noise=2)
    maze = Trial(task="twinsense/MazeBits-v0", agent="twin-net")
    acrobot = Trial(task="Acrobot-v1", agent="sdnn-q", settings={"value_range": [-100, 0]})
    seconds = over_seeds(final_length, 10, swing, 100) * SECONDS_A_STEP
    measured = [
        (swing, "seconds an episode, after 100", seconds, 23),
        (maze, "steps an episode, after 300", over_seeds(final_length, 10, maze, 300), 17),
        (acrobot, "steps to -120", over_seeds(steps_to, 10, acrobot, -120), 30_000),
    ]
    rows = [
        {
            "Task": trial.task_label,
            "Agent": code(trial.agent_label),
            "Measure": measure,
            "Median": f"{np.median(values):,.1f}".removesuffix(".0"),
            "Target": f"{target:,}",
            "Met": met(np.median(values) <= target),
        }
        for trial, measure, values, target in measured
    ]
    return table(rows)

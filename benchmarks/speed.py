"""Each speed and memory target, beside its baseline."""

import dataclasses
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from threadpoolctl import threadpool_limits

import twinsense as ts
from benchmarks import race, tasks
from benchmarks.measuring import child, cpu_seconds, met, one_core, peer
from twinsense.experiments.markdown import table
from twinsense.training.trial import Trial

COMMAND = sys.executable, "-m", "twinsense"
MEMORY = """
import twinsense as ts
from benchmarks.interfaces import Switchboard
from benchmarks.measuring import peak_bytes
def grow(env, steps, agent=None):
    agent = agent or ts.make_agent("default", env.observation_space, env.action_space, seed=0)
    ts.train(agent, env, steps, seed=0)
    return agent, peak_bytes() / 1e6
import gymnasium as gym
agent, early = grow(env := gym.make("twinsense/CartPole-v1"), 100_000)
late = grow(env, 10_000_000, agent)[1]
print(late - early, grow(Switchboard(1000, 64), 10_000)[1] - early)
"""


def row(what, ours, baseline, ratio, target, at_least=True):
    return {
        "What": what,
        "Ours": ours,
        "Baseline": baseline,
        "Ratio": f"{ratio:,.2f}" if baseline else "",
        "Target": f"{'at least' if at_least else 'at most'} {target:,}",
        "Met": met(ratio >= target if at_least else ratio <= target),
    }


def rates(what, ours, baseline, name, target):
    return row(what, f"{ours:,.0f} steps/s", f"{name}: {baseline:,.0f}", ours / baseline, target)


def steps_a_second(trial, steps):
    env = trial.make_env()
    ts.train(trial.make_agent(env), env, 1)
    agents = [trial.make_agent(env) for _ in range(3)]
    return steps / cpu_seconds(lambda: ts.train(agents.pop(), env, steps, seed=0), 3)


def dense_steps_a_second(variables):
    """The paper's network as float32 matrices: one product and a five-unit correction."""
    source = np.random.default_rng(0)
    weights = source.integers(-5, 6, (1200, 200 * variables * (variables - 1))).astype(np.float32)
    inputs = source.integers(-1, 2, (500, weights.shape[1])).astype(np.float32)

    def run():
        for activity in inputs:
            weights[np.abs(weights @ activity).argpartition(5)[:5]] += activity

    with threadpool_limits(1):
        return len(inputs) / cpu_seconds(run, 3)


def bare_steps_a_second(env, steps=20_000):
    def run():
        env.reset(seed=0)
        for step in range(steps):
            if any(env.step(step % 3)[2:4]):
                env.reset()

    return steps / cpu_seconds(run, 3)


def act_and_observe_seconds(steps=20_000):
    """A new agent goes through the steps that its twin took, without the environment."""
    trial, tape = tasks.COMPILED_ACROBOT.trial(), []
    agent = trial.make_agent(env := trial.make_env())
    observation = env.reset(seed=0)[0]
    for _ in range(steps):
        outcome = env.step(agent.act(observation))[:4]
        agent.observe(*outcome)
        tape.append((observation, outcome))
        observation = env.reset()[0] if any(outcome[2:]) else outcome[0]
    twins = [trial.make_agent(env) for _ in range(3)]

    def run():
        twin = twins.pop()
        for observation, outcome in tape:
            twin.act(observation)
            twin.observe(*outcome)

    return cpu_seconds(run, 3) / steps


def rival(task, entrant, run=race.theirs):
    return run(task, *next(entry for entry in race.FIELD[task] if entry[0] == entrant))


def solving_side_by_side():
    """The two share one core, so that they meet the machine at the same speed."""
    task, times = tasks.COMPILED_ACROBOT, []
    with one_core(), ThreadPoolExecutor(1) as pool:
        ppo = pool.submit(rival, tasks.ACROBOT, "Rejax PPO", race.theirs.__wrapped__)
        while not ppo.done():
            times.append(race.ours.__wrapped__(task, tasks.ACROBOT.seeds).median("seconds"))
    ratio = ppo.result().median("seconds") / np.median(times)
    return row("Solving compiled Acrobot, sharing a core", "", "Rejax PPO", ratio, 25)


def loops():
    for noise in (0, 2):
        trial = Trial(task="twinsense/SwingUp-v0", agent="sdnn-q", settings={"cyclic": [0, 1]})
        ours = steps_a_second(dataclasses.replace(trial, noise=noise), 20_000)
        what = f"`sdnn-q` on SwingUp, {4 + noise} sensors"
        yield rates(what, ours, dense_steps_a_second(4 + noise), "dense NumPy", 8)
    ours = steps_a_second(tasks.MAZE.trial(agent="twin-net"), 500_000)
    a2c = rival(tasks.MAZE, "SB3 A2C").steps_a_second
    yield rates("`twin-net` on MazeBits", ours, a2c, "SB3 A2C", 1000)
    ours, bare = tasks.ACROBOT.trial(), bare_steps_a_second(tasks.ACROBOT.trial().make_env())
    what = "`default` on Gymnasium's Acrobot"
    yield rates(what, steps_a_second(ours, 20_000), bare, "no agent", 0.7)
    ours = steps_a_second(tasks.COMPILED_ACROBOT.trial(), 200_000)
    fastest = max(rival(tasks.ACROBOT, f"Rejax {name}").steps_a_second for name in ("PPO", "PQN"))
    yield rates("`default` on compiled Acrobot, 200,000 steps", ours, fastest, "Rejax", 2)

    yield solving_side_by_side()
    ours = 1e6 * act_and_observe_seconds()
    dqn = 1e6 * min(run["predict_seconds"] for run in rival(tasks.ACROBOT, "SB3 DQN").runs)
    yield row(
        "`act` + `observe`", f"{ours:.1f} us", f"SB3 DQN `predict`: {dqn:.0f}", dqn / ours, 10
    )


def processes(folder):
    request = {"task": dataclasses.asdict(tasks.ACROBOT), "algorithm": "PPO", "most_steps": 200_000}
    ppo = np.median([peer("stable_baselines", seeds=[seed], **request)[1] for seed in range(3)])
    train = *COMMAND, "train", "Acrobot-v1", "--stop-at", -100, "--overwrite", "--out", folder
    cold = child(*train, NUMBA_CACHE_DIR=folder)[0]
    runs = [child(*train, "--seed", seed, NUMBA_CACHE_DIR=folder) for seed in range(5)]
    warm, baseline = np.median([seconds for seconds, _ in runs]), f"SB3 PPO: {ppo:.1f}"
    what = "`twinsense train Acrobot-v1 --stop-at -100`"
    yield row(what, f"{warm:.2f} s", baseline, warm / ppo, 0.2, at_least=False)
    yield row("The same, first run", f"{cold:.1f} s", baseline, cold / ppo, 1, at_least=False)
    compiled = sum("Compiling" in result.stderr for _, result in runs)
    yield row("Later runs that compile", f"{compiled} of 5", "", compiled, 0, at_least=False)
    seconds = min(child(*COMMAND, "--help")[0] for _ in range(5))
    yield row("`twinsense --help`", f"{seconds:.2f} s", "", seconds, 0.3, at_least=False)

    compare = *COMMAND, "compare", "twinsense/Acrobot-v1", "--seeds", 40, "--steps", 400_000
    child(*compare[:5], "--seeds", 1, "--steps", 1, "--out", f"{folder}/warm")
    one, two = (
        child(*compare, "--jobs", jobs, "--out", f"{folder}/{jobs}", cores=2)[0] for jobs in (1, 2)
    )
    yield row("`compare`, 40 runs, 2 cores", f"{two:.1f} s", f"1 core: {one:.1f}", one / two, 1.8)

    growth, large = map(float, child(sys.executable, "-c", MEMORY)[1].stdout.split())
    yield row("Growth over 10 million steps", f"{growth:.1f} MB", "", growth, 5, at_least=False)
    yield row("1,000 sensors and 64 switches", f"{large:.0f} MB", "", large, 200, at_least=False)


def report():
    with tempfile.TemporaryDirectory() as folder:
        return table([*loops(), *processes(folder)])

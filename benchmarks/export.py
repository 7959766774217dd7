"""The size and speed of exported policies, and how faithfully each language follows the agent."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import gymnasium as gym
import numpy as np

import twinsense as ts
from benchmarks.measuring import ROOT, met
from twinsense.experiments.markdown import table

STEPS = 10_000
CORTEX_M4 = ["-mcpu=cortex-m4", "-mthumb", "-mfpu=fpv4-sp-d16", "-mfloat-abi=hard"]
TIMER = """
#include <stdio.h>
#include <time.h>
#define POLICY_DECLARATIONS_ONLY
#include "policy.c"
static float rows[STEPS][WIDTH];
int main(void) {
    policy_state state;
    float action[8];
    double acting = 1e9, judging = 1e9;
    if (fread(rows, sizeof rows, 1, stdin) != 1) return 1;
    policy_reset(&state);
    for (int repeat = 0; repeat < 9; repeat++) {
        clock_t start = clock();
        for (int step = 0; step < STEPS; step++) policy_act(&state, rows[step], action);
        clock_t middle = clock();
        for (int step = 0; step < STEPS; step++) policy_familiarity(rows[step]);
        acting = fmin(acting, middle - start), judging = fmin(judging, clock() - middle);
    }
    printf("%g %g", acting / CLOCKS_PER_SEC / STEPS, judging / CLOCKS_PER_SEC / STEPS);
}
"""


def trained(env, steps):
    agent = ts.make_agent("default", env.observation_space, env.action_space, seed=0)
    ts.train(agent, env, steps, seed=0)
    return agent, env


def acrobot(steps=30_000):
    return trained(ts.AddNoise(gym.make("twinsense/Acrobot-v1"), 64), steps)


def footprint(path):
    """Bytes of flash and of RAM on a Cortex-M4, with every entry point and what it needs of libm.

    RAM is the state, any static data, and all the stack frames at once but the self-test's.
    """
    probe, image = path.with_name("probe.c"), path.with_suffix(".elf")
    probe.write_text(f'#include "{path.name}"\n{path.stem}_state state;\n')
    flags = ["-std=c99", "-O2", "-Wall", "-Wextra", "-Werror", "-fstack-usage"]
    link = ["-nostartfiles", "--specs=nano.specs", f"-Wl,--entry={path.stem}_act", "-lm"]
    subprocess.run(["arm-none-eabi-gcc", *CORTEX_M4, *flags, probe, "-o", image, *link], check=True)
    sizes = subprocess.check_output(["arm-none-eabi-size", image], text=True).splitlines()[1]
    code, data, zeroed = map(int, sizes.split()[:3])
    usage = "".join(each.read_text() for each in path.parent.glob("*probe.su"))
    frames = re.findall(r"(\w+)\S*\t(\d+)", usage)
    stack = sum(int(size) for name, size in frames if not name.endswith("self_test"))
    return code + data, data + zeroed + stack


def seconds(path, observations):
    """For one action, and for one familiarity."""
    (timer := path.with_name("timer.c")).write_text(TIMER)
    sizes = [f"-DSTEPS={len(observations)}", f"-DWIDTH={observations.shape[1]}"]
    program = timer.with_suffix("")
    subprocess.run(["gcc", "-O2", *sizes, timer, path, "-o", program, "-lm"], check=True)
    rows = observations.astype(np.float32).tobytes()
    return map(float, subprocess.check_output([program], input=rows).split())


def closed_loop(env, reset, act):
    """The observations, actions and total reward of `STEPS` steps."""
    observations, actions, total, ended = [], [], 0.0, True
    for step in range(STEPS):
        if ended:
            observation, _ = env.reset(seed=step)
            reset()
        observations.append(observation)
        actions.append(np.reshape(act(observation), env.action_space.shape))
        observation, reward, *ends, _ = env.step(actions[-1].astype(env.action_space.dtype)[()])
        total, ended = total + reward, any(ends)
    return np.array(observations), np.array(actions), total


def fidelity(agent, env, controller):
    """How many of its actions are not the agent's, and its total reward."""
    ours = []

    def reset():
        agent.end_episode()
        controller.reset()

    def act(observation):
        ours.append(agent.best_action(observation))
        return controller(observation).action

    _, theirs, total = closed_loop(env, reset, act)
    return f"{np.count_nonzero(np.abs(theirs - ours) > 1e-3)} differ, {total:,.0f}"


def report():
    sys.path.append(str(ROOT / "tests"))
    from controllers import LOADERS

    tasks = {
        "Acrobot, 64 useless sensors": acrobot(),
        "Pendulum": trained(gym.make("Pendulum-v1"), 8000),
    }
    costs, checks, verdicts = [], [], []
    for task, (agent, env) in tasks.items():
        with tempfile.TemporaryDirectory() as folder:
            observations, _, total = closed_loop(env, agent.end_episode, agent.best_action)
            checks.append({f"Over {STEPS:,} steps": task, "The agent's reward": f"{total:,.0f}"})
            for suffix, load in LOADERS.items():
                ts.export(agent, path := Path(folder, f"policy{suffix}"))
                checks[-1][f"`{suffix}`"] = fidelity(agent, env, load(path))
            flash, ram = footprint(path := Path(folder, "policy.c"))
            acting, judging = seconds(path, observations)
        verdicts.append(flash <= 64_000 and ram <= 1000 and acting < 1e-6)
        costs.append(
            {
                "Policy": task,
                "Flash": f"{flash / 1000:.1f} kB",
                "RAM": f"{ram:,} B",
                "An action": f"{1e6 * acting:.2f} us",
                "A familiarity": f"{1e6 * judging:.1f} us",
            }
        )
    verdict = f"Acrobot is within 64 kB, 1 kB and 1 us: {met(verdicts[0])}."
    return "\n\n".join([table(costs), verdict, table(checks)])

"""Reading a large CSV file, and learning from a log."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

import twinsense as ts
from benchmarks.interfaces import Switchboard, new
from benchmarks.measuring import child, cpu_seconds, met
from twinsense.experiments.markdown import table

ROWS, SENSORS, STEPS = 1_000_000, 50, 20_000
LOAD = """
import json, sys, time
import pandas
from benchmarks.measuring import peak_bytes
from twinsense import Log

before, start = peak_bytes(), time.process_time()
Log.from_csv(sys.argv[1], "valve", "profit")
print(json.dumps([time.process_time() - start, peak_bytes() - before]))
"""


def write(path):
    """As a historian does: time stamps, four decimals, and the word Bad here and there."""
    source = np.random.default_rng(0)
    names = [*(f"tag{number}" for number in range(SENSORS)), "valve", "profit"]
    values = source.normal(50, 10, (ROWS, len(names)))
    values.flat[source.integers(values.size, size=5000)] = np.nan
    times = pd.date_range("2024-01-01", periods=ROWS, freq="10s").to_numpy()
    frame = pl.DataFrame(values, names).fill_nan(None).with_columns(time=times)
    frame.write_csv(path, float_precision=4, null_value="Bad", datetime_format="%F %T")
    return values.nbytes


def loading():
    with tempfile.TemporaryDirectory() as folder:
        size = write(path := Path(folder, "log.csv"))
        seconds, memory = json.loads(child(sys.executable, "-c", LOAD, path)[1].stdout)
    return [
        (f"Load {ROWS:,} rows of {SENSORS} sensors, s", seconds, 10),
        (f"Memory for that, in arrays of {size / 1e6:.0f} MB", memory / size, 3),
    ]


def learning():
    env, rows = Switchboard(SENSORS, 1), []
    agent, observation = new("default", env), env.reset()[0]

    def live():
        nonlocal observation
        for _ in range(STEPS):
            action = agent.act(observation)
            outcome = env.step(action)[:4]
            agent.observe(*outcome)
            rows.append((observation, action, *outcome[1:]))
            observation = outcome[0]

    idle = cpu_seconds(lambda: [env.step(np.zeros(1, np.int8)) for _ in range(STEPS)], 5)
    step = 1e6 * (cpu_seconds(live, 5) - idle) / STEPS
    new("default", env).learn_from(ts.Log(*zip(*rows[:2000], strict=True)))
    columns = (np.concatenate([each] * (ROWS // len(rows))) for each in zip(*rows, strict=True))
    agent, log = new("default", env), ts.Log(*columns)
    row = 1e6 * cpu_seconds(lambda: agent.learn_from(log, progress=False)) / len(log)
    return [("Learn from one of as many rows, us (the target is act + observe)", row, step)]


def report():
    return table(
        [
            {"": what, "Measured": f"{x:.1f}", "Target": f"{most:.3g}", "Met": met(x <= most)}
            for what, x, most in loading() + learning()
        ]
    )

"""Learning curves against steps: one panel for each task, and one line for each agent."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter

from twinsense.errors import TwinsenseError
from twinsense.experiments.figures import band, panels
from twinsense.experiments.statistics import bootstrap, interquartile_mean
from twinsense.jit import Floats
from twinsense.training import tables
from twinsense.training.history import WINDOW, History, running_mean
from twinsense.training.ownership import is_our_picture, refuse_foreign, unless_held_open
from twinsense.training.trial import Trial

POINTS = 150

Series = Mapping[Trial, Floats]  # rows of steps and a value


def redraw(folder: Path) -> list[Path]:
    """Draw from a folder's CSV files."""
    if not (folder / tables.EPISODES).exists():
        raise TwinsenseError(f"{folder} has no {tables.EPISODES}; give a folder of results")
    evaluations, windows = (
        tables.read(folder, table) if (folder / table).exists() else {}
        for table in (tables.EVALUATIONS, tables.WINDOWS)
    )
    histories = tables.read_episodes(folder)
    if not (histories or evaluations or windows):
        raise TwinsenseError(f"{folder} holds no finished episode to draw; train for longer")
    return draw(folder, histories, evaluations, windows)


def draw(
    folder: Path, histories: Mapping[Trial, History], evaluations: Series, windows: Series
) -> list[Path]:
    """Draw whichever of these has any data. Returns the paths of the pictures that it drew."""
    returns = {trial: smoothed(history) for trial, history in histories.items()}
    pictures = {
        folder / "curves.png": (_by_task(returns), f"return, mean of the last {WINDOW} episodes"),
        folder / "evaluations.png": (_by_task(evaluations), "greedy return"),
        folder / "windows.png": (_by_task(windows), "reward a step"),
    }
    refuse_foreign([path for path, (tasks, _) in pictures.items() if tasks], is_our_picture)
    drawn = []
    for path, (tasks, meaning) in pictures.items():
        with unless_held_open():
            if tasks:
                with panels(path, len(tasks)) as all_axes:
                    for axes, (task, agents) in zip(all_axes, tasks.items(), strict=True):
                        _draw_task(axes, agents)
                        axes.set(title=task, xlabel="steps", ylabel=meaning)
                drawn.append(path)
            elif is_our_picture(path):
                path.unlink()
    return drawn


def smoothed(history: History) -> Floats:
    """At each episode's end, the steps so far and the mean of up to 20 latest returns."""
    return np.column_stack([history.ends, running_mean(history.returns)])


def _by_task(series: Series) -> dict[str, dict[str, list[Floats]]]:
    """For each task and agent, each seed's rows."""
    tasks: dict[str, dict[str, list[Floats]]] = defaultdict(lambda: defaultdict(list))
    for trial, rows in series.items():
        if len(rows):
            tasks[trial.task_label][trial.agent_label].append(rows)
    return tasks


def _draw_task(axes: Axes, agents: Mapping[str, list[Floats]]) -> None:
    """Interquartile means with 95% bands. A seed that ended early keeps its last value."""
    for agent, seeds in agents.items():
        first, last = min(rows[0, 0] for rows in seeds), max(rows[-1, 0] for rows in seeds)
        steps = np.linspace(first, last, POINTS)
        values = np.column_stack([np.interp(steps, *rows.T) for rows in seeds])
        estimates = np.array([bootstrap(interquartile_mean, row) for row in values])
        label = f"{agent} ({len(seeds)} seeds)" if len(seeds) > 1 else agent
        band(axes, steps, *estimates.T, label=label, marker="o" if first == last else "")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(alpha=0.25)
    axes.legend()

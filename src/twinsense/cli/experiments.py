"""The commands for many runs: compare, reproduce and plot."""

import sys
from collections import defaultdict
from pathlib import Path
from typing import Any, Literal

from twinsense.cli.arguments import Assignments, allow_local_modules, assignment
from twinsense.errors import TwinsenseError
from twinsense.progress import progress_bar


def compare(
    *envs: str,
    agent: list[str] | None = None,
    settings: Assignments = None,
    noise: list[int] | None = None,
    correlation: float | None = None,
    seeds: int | None = None,
    first_seed: int | None = None,
    steps: int | None = None,
    episodes: int | None = None,
    stop_at: float | None = None,
    threshold: float | None = None,
    evaluate_every: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    out: Path | None = None,
) -> None:
    """Compare agents over many seeds. Run it again to do only what is missing.

    Args:
        envs: Gymnasium IDs, or one .toml file that describes the grid. Flags override the file.
        agent: May be repeated. By default, default.
        settings: key=value for every agent that has the key, or agent.key=value for one.
            Repeat a key to try each of its values.
        noise: A number of useless sensors. May be repeated.
        correlation: Make them drift, with this correlation from step to step.
        seeds: How many. By default 10.
        first_seed: By default 0.
        steps: For each run. With no limit given: 100,000, or a million with --stop-at.
        episodes: For each run.
        stop_at: End a run once the mean of its last 20 returns reaches this.
        threshold: Count the steps to this mean. By default --stop-at, or the environment's own.
        evaluate_every: Add a greedy evaluation after each this many steps.
        jobs: How many processes. By default one for each core.
        scheduler: Run on the Dask cluster at this address.
        out: The folder for results. By default runs/compare.
    """
    flags = dict(locals())
    from twinsense.experiments import comparison
    from twinsense.experiments.grid import Grid, read_grid_file

    options: dict[str, Any] = {"out": "runs/compare"}
    if len(envs) == 1 and envs[0].lower().endswith(".toml"):
        options |= read_grid_file(Path(flags.pop("envs")[0]))
    elif not envs:
        raise TwinsenseError("compare needs at least one environment, or a .toml file")
    flags["agents"] = flags.pop("agent")
    _add_to_sweep(options, flags.pop("settings") or [])
    options |= {key: value for key, value in flags.items() if value is not None}
    allow_local_modules(*Grid.of(**options).envs)
    with progress_bar("runs") as show:
        result = comparison.compare(**options, progress=show)
    print(f"{result}\nSaved in {options['out']}")
    if result.failures:
        sys.exit(f"twinsense: {len(result.failures)} of the runs failed; the summary says why")


def reproduce(
    paper: Literal["twin-net", "sdnn"],
    /,
    *,
    seeds: int = 10,
    first_seed: int = 0,
    search: bool = False,
    jobs: int | None = None,
    out: Path | None = None,
) -> None:
    """Run a paper's experiments, and judge each of its claims.

    Args:
        paper: Which one.
        seeds: How many runs of each method.
        first_seed: Where their seeds start.
        search: For twin-net, repeat the paper's search for step sizes instead of using its result.
        jobs: How many processes. By default one for each core.
        out: The folder for results. By default runs/reproduce-PAPER.
    """
    from twinsense.experiments.papers import sdnn, twin_net
    from twinsense.experiments.papers.study import Study

    if search and paper == "sdnn":
        raise TwinsenseError("--search is for twin-net; sdnn always tunes its two networks")
    out = out or Path("runs", f"reproduce-{paper}")
    with progress_bar("runs") as show:
        study = Study(out, seeds, first_seed, jobs, show)
        text = sdnn.reproduce(study) if paper == "sdnn" else twin_net.reproduce(study, search)
    print(f"{text}\nSaved in {out}. Reused {study.reused:,} stored runs.")


def plot(folder: Path, /) -> None:
    """Draw the curves again from a folder's CSV files.

    Args:
        folder: One that train, compare or reproduce wrote.
    """
    from twinsense.experiments.curves import redraw

    if not (pictures := redraw(folder)):
        raise TwinsenseError(f"no picture in {folder} could be written")
    print("Drew", *pictures)


def _add_to_sweep(options: dict[str, Any], assignments: list[str]) -> None:
    """A flag for every agent also overrides what the file says of one."""
    sweep = options.setdefault("sweep", {})
    tables = [table for table in (options.get("settings"), sweep) if isinstance(table, dict)]
    agents_own = [own for table in tables for own in table.values() if isinstance(own, dict)]
    values: dict[str, list[Any]] = defaultdict(list)
    for key, value in map(assignment, assignments):
        values[key].append(value)
        for own in agents_own:
            own.pop(key, None)
    for key, tried in values.items():
        agent, _, setting = key.rpartition(".")
        (sweep.setdefault(agent, {}) if agent else sweep)[setting] = tried

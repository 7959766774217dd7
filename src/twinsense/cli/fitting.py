"""The command that starts a run from a log."""

import dataclasses
from pathlib import Path
from typing import Annotated, Literal, TypeAlias

from cyclopts import Parameter

from twinsense.cli.arguments import Assignments, allow_local_modules, assignment
from twinsense.cli.terminal import compile_notice
from twinsense.errors import TwinsenseError

Names: TypeAlias = Annotated[list[str], Parameter(json_list=False)]


def fit(
    log: Path,
    /,
    *,
    action: Names,
    reward: str,
    sensor: Names | None = None,
    time: Names | None = None,
    terminated: str | None = None,
    truncated: str | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str | None = None,
    env: str | None = None,
    ranges: Annotated[list[str] | None, Parameter(name="--range", json_list=False)] = None,
    agent: str = "default",
    settings: Assignments = None,
    seed: int = 0,
    out: Path | None = None,
    overwrite: bool = False,
) -> None:
    """Learn from a log, and make a run that train --from goes on with.

    Args:
        log: A CSV file. A row holds the sensors, the action taken, and the reward that followed.
        action: A column, or name=column to rename it. May be repeated.
        reward: A column. More is better.
        sensor: As --action. By default all other columns that hold numbers.
        time: A column, or twice: date and clock. By default it is looked for; '' is none.
        terminated: A column that is 1 where an episode ended. By default one of this name.
        truncated: A column that is 1 where an episode was cut. By default one of this name.
        decimal: The decimal mark, if the numbers leave it open.
        encoding: The file's, if it is not UTF-8, UTF-16 or Windows-1252.
        env: Take the spaces of this environment. By default they are guessed from the log.
        ranges: Without --env, an action's limits, as valve=0:100. May be repeated.
        agent: default, sdnn-q, rbf-q, twin-net, energy-ac or cacla.
        settings: An agent's setting, as key=value in TOML. May be repeated.
        seed: For the agent.
        out: The run's folder. By default a new one under runs/.
        overwrite: Replace the run in that folder.
    """
    import twinsense as ts
    from twinsense.training.folder import AGENT, Bookmark, RunFolder, usual_path
    from twinsense.training.kept_log import KEPT_LOG, keep
    from twinsense.training.trial import Trial

    if env and ranges:
        raise TwinsenseError("--env gives the actions' limits already; leave out --range")
    limits, changed = dict(map(_range, ranges or [])), dict(map(assignment, settings or []))
    trial = Trial(task=env or "", agent=agent, settings=changed, seed=seed)
    path = out or usual_path(dataclasses.replace(trial, task=log.stem), overwrite)
    folder = RunFolder(path, None, overwrite)
    steps = ts.Log.from_csv(
        log,
        _columns(action),
        reward,
        _columns(sensor) if sensor else None,
        time,
        terminated=terminated,
        truncated=truncated,
        decimal=decimal,
        encoding=encoding,
    )
    print(steps, flush=True)
    with compile_notice():
        if env:
            allow_local_modules(env)
            with trial.make_env() as environment:
                learner = trial.make_agent(environment)
        else:
            spaces = steps.observation_space, steps.action_space_within(limits)
            learner = ts.make_agent(agent, *spaces, seed=seed, **changed)
        learner.learn_from(steps)
    bookmark = Bookmark(
        trial=trial, episodes=0, mid_episode=False, generators={}, inherited=learner.steps
    )
    with folder:
        if not env:
            keep(steps, path / KEPT_LOG)
        folder.save(learner, bookmark, keep_episode_end=False)
    print(learner)
    print(f"Saved in {path}: {AGENT}{'' if env else f', {KEPT_LOG}'}")
    print(f"Go on with: twinsense train {env or 'ENV'} --from {path}")


def _columns(given: list[str]) -> dict[str, str]:
    """From the name to use to the column.

    >>> _columns(["valve", "heat=TIC101.OP"])
    {'valve': 'valve', 'heat': 'TIC101.OP'}
    """
    columns = {text.split("=", 1)[0]: text.split("=", 1)[-1] for text in given}
    if len(columns) < len(given):
        raise TwinsenseError(f"a name comes twice among {', '.join(given)}; give each once")
    return columns


def _range(text: str) -> tuple[str, tuple[float, float]]:
    name, _, limits = text.rpartition("=")
    try:
        low, high = map(float, limits.split(":") if name else [])
    except ValueError:
        raise TwinsenseError(f"--range {text!r} is not name=low:high, as valve=0:100") from None
    return name, (low, high)

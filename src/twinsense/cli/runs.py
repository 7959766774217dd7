"""The commands for one agent: train, evaluate and inspect."""

import contextlib
import dataclasses
import sys
import warnings
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from twinsense.cli.arguments import Assignments, allow_local_modules, assignment
from twinsense.cli.terminal import compile_notice
from twinsense.errors import TwinsenseError

MOST_LISTED = 30


def train(
    env: str,
    /,
    *,
    agent: str | None = None,
    origin: Annotated[Path | None, Parameter(name="--from")] = None,
    steps: int | None = None,
    episodes: int | None = None,
    stop_at: float | None = None,
    seed: int = 0,
    envs: int = 1,
    noise: int = 0,
    correlation: float = 0.0,
    settings: Assignments = None,
    out: Path | None = None,
    resume: bool = False,
    overwrite: bool = False,
    window: int = 1000,
    tensorboard: bool = False,
) -> None:
    """Train an agent, saving as it goes.

    Args:
        env: A Gymnasium ID, or module:ID to import the module first.
        agent: default, which is the default, sdnn-q, rbf-q, twin-net, energy-ac or cacla.
        origin: Start with the agent of this run or file, which stays as it is.
        steps: Stop after this many. With no limit given: 100,000, or a million with --stop-at.
        episodes: Stop after this many.
        stop_at: Stop once the mean of the last 20 returns reaches this.
        seed: For the agent and the environment.
        envs: Step this many copies of the environment together. Limits count all of them.
        noise: Append this many useless sensors.
        correlation: Make them drift, with this correlation from step to step.
        settings: An agent's setting, as key=value in TOML. May be repeated.
        out: The run's folder. By default a new one under runs/.
        resume: Go on with the run in that folder.
        overwrite: Replace the run in that folder.
        window: In an endless episode, report the reward over each this many steps.
        tensorboard: Also log to the folder's tensorboard/.
    """
    from twinsense.cli.training import follow
    from twinsense.training.course import Limits
    from twinsense.training.folder import RunFolder, usual_path
    from twinsense.training.origin import Origin
    from twinsense.training.run import Run
    from twinsense.training.tensorboard import writer_class
    from twinsense.training.trial import Trial

    if tensorboard:
        writer_class()
    allow_local_modules(env)
    changed = dict(map(assignment, settings or []))
    trial = Trial(
        task=env,
        agent=agent or "default",
        settings=changed,
        noise=noise,
        correlation=correlation,
        seed=seed,
    )
    limits = Limits(steps, episodes, stop_at).or_usual()
    with compile_notice(), contextlib.closing(trial.make_envs(envs)) as environment:
        earlier = Origin(origin) if origin else None
        trial = earlier.trial(trial, agent) if earlier else trial
        path = out or usual_path(trial, resume or overwrite)
        if earlier:
            earlier.spare(path)
        folder = RunFolder(path, resume, overwrite)
        make_agent = earlier.agent_for if earlier else trial.make_agent
        run = Run(trial, environment, limits, window, folder, make_agent)
        with folder:
            run.open()
            if stop_signal := follow(run, tensorboard):
                sys.exit(128 + stop_signal)


def evaluate(
    run: Path,
    /,
    *,
    episodes: int = 20,
    seed: int = 1,
    env: str | None = None,
    max_steps: int | None = None,
    video: Path | None = None,
) -> None:
    """Run a trained agent's most likely actions, without learning.

    Args:
        run: A folder that train wrote, or an agent's file.
        episodes: How many to run.
        seed: For the environment.
        env: Use this environment instead of the one that it was trained on.
        max_steps: Cut an episode here. By default the time limit, or 10,000 if there is none.
        video: Also record one episode to this .gif file.
    """
    import twinsense as ts
    from twinsense.training.folder import checkpoint_in, read_bookmark
    from twinsense.training.origin import Origin
    from twinsense.training.trial import Trial
    from twinsense.training.video import record

    if episodes < 1:
        raise TwinsenseError(f"episodes must be 1 or more, not {episodes}")
    path = checkpoint_in(run)
    bookmark = read_bookmark(path)
    trial = bookmark.trial if bookmark else None
    if env:
        allow_local_modules(env)
        trial = dataclasses.replace(trial, task=env) if trial else Trial(task=env)
    if trial is None or not trial.task:
        raise TwinsenseError(f"{path} does not record its environment; name it with --env")
    try:
        environment = trial.make_env()
    except TwinsenseError as error:
        raise TwinsenseError(f"{error} (name the environment with --env)") from None
    with compile_notice(), environment, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* episodes had not ended")
        agent = Origin(path).agent_for(environment)
        frames = record(agent, trial, video, seed) if video else 0
        history = ts.evaluate(agent, environment, episodes, seed=seed, max_steps=max_steps)
    returns = history.returns
    print(f"{agent.name} on {trial.task_label}, {episodes:,} greedy episodes")
    print(
        f"Mean return {returns.mean():.6g} (deviation {returns.std():.3g}, from "
        f"{returns.min():.6g} to {returns.max():.6g}), mean length {history.lengths.mean():.6g}"
    )
    if history.cut:
        print(f"{history.cut} had not ended and were cut; raise --max-steps to let them run on")
    if frames:
        print(f"Recorded {frames} frames in {video}")


def inspect(run: Path, /) -> None:
    """Show an agent's settings, which sensors and what past it uses, and draw its control law.

    Args:
        run: A folder that train wrote, or an agent's file.
    """
    import twinsense as ts
    from twinsense.experiments.figures import draw_relevance
    from twinsense.experiments.law_picture import draw_control_law
    from twinsense.training.folder import PORTRAITS, checkpoint_in
    from twinsense.training.ownership import is_our_picture, refuse_foreign

    with compile_notice():
        agent = ts.load(checkpoint_in(run))
        relevance = getattr(agent, "relevance", None)
    bars, law = (run / name if run.is_dir() else run.with_suffix(f".{name}") for name in PORTRAITS)
    if relevance is not None:
        refuse_foreign([bars, law], is_our_picture)
    print(agent, agent.settings, sep="\n")
    if relevance is None:
        print("It does not measure which sensors matter; the agent 'default' does.")
        return
    names = agent.sensor_names
    ranked = sorted(zip(relevance.tolist(), names, strict=True), key=lambda pair: -pair[0])
    listed = [(share, name) for share, name in ranked if share or len(names) <= MOST_LISTED]
    width = max(len(name) for name in ["sensor", *names])
    print(f"\n{'sensor':{width}}  relevance")
    for share, name in listed:
        print(_bar(name, width, share))
    if len(listed) < len(names):
        print(f"It ignores the other {len(names) - len(listed):,} sensors.")
    if past := agent.past:
        width = max(map(len, past))
        print(f"\n{'past':{width}}  relevance")
        for words, share in sorted(past.items(), key=lambda pair: -pair[1]):
            print(_bar(words, width, share))
    draw_relevance(bars, names, relevance)
    law.unlink(missing_ok=True)
    print(f"Drew {bars}" + f" and {law}" * draw_control_law(law, agent))


def _bar(name: str, width: int, share: float) -> str:
    return f"{name:{width}}  {share:9.2f}  {'#' * round(30 * share)}".rstrip()

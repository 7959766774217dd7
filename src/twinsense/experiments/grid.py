"""A grid of runs, from keywords or a TOML file, checked before any of it runs."""

import dataclasses
import itertools
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import numpy as np
from msgspec import Meta

from twinsense.agents.parsing import parse
from twinsense.agents.registry import recipe_for
from twinsense.agents.settings import Count, Finite
from twinsense.errors import TwinsenseError, unknown
from twinsense.experiments.jobs import Job
from twinsense.training.course import Limits
from twinsense.training.trial import Trial

MOST_RUNS = 1_000_000
LISTS = ("envs", "agents", "noise")

Natural: TypeAlias = Annotated[int, Meta(ge=0)]
Names: TypeAlias = Annotated[tuple[str, ...], Meta(min_length=1)]


@dataclass(frozen=True, kw_only=True)
class Grid:
    """Environments x noise counts x agents x swept settings x seeds.

    A key of `settings` or `sweep` is a setting, for every agent that has it, or an agent's name
    with a table of settings for that agent alone. `sweep` gives each a list of values to try.
    """

    envs: Names
    agents: Names = ("default",)
    settings: dict[str, Any] = field(default_factory=dict)
    sweep: dict[str, Any] = field(default_factory=dict)
    noise: Annotated[tuple[Natural, ...], Meta(min_length=1)] = (0,)
    correlation: float = 0.0
    seeds: Count = 10
    first_seed: Natural = 0
    steps: Count | None = None
    episodes: Count | None = None
    stop_at: Finite | None = None
    threshold: Finite | None = None  # otherwise stop_at, or each environment's own
    evaluate_every: Count | None = None
    jobs: Count | None = None
    scheduler: str | None = None
    out: str | None = None

    @classmethod
    def of(cls, **values: Any) -> "Grid":
        """A lone name or count is as good as a list of one, and 1e5 as good as 100_000."""
        for key, value in values.items():
            if key in LISTS and isinstance(value, str | int | np.integer):
                values[key] = [value]
            elif isinstance(value, float) and value.is_integer():
                values[key] = int(value)
            elif isinstance(value, Path):
                values[key] = str(value)
        return parse(cls, values, "key")

    def plan(self) -> tuple[list[Job], dict[str, float | None]]:
        """Every run, and each environment's threshold. Raises if any run could not start."""
        self._check_keys()
        variants = [(agent, each) for agent in self.agents for each in self._variants(agent)]
        if (count := len(self.envs) * len(self.noise) * len(variants) * self.seeds) > MOST_RUNS:
            raise TwinsenseError(f"this grid has {count:,} runs; split it into {MOST_RUNS:,} each")
        limits = Limits(self.steps, self.episodes, self.stop_at).or_usual()
        jobs: dict[Job, None] = {}
        thresholds = {}
        for task, noise in itertools.product(self.envs, self.noise):
            place = Trial(task=task, noise=noise, correlation=self.correlation)
            with place.make_env() as env:
                choices = self.threshold, self.stop_at, getattr(env.spec, "reward_threshold", None)
            thresholds[task] = next((choice for choice in choices if choice is not None), None)
            for agent, settings in variants:
                for seed in range(self.first_seed, self.first_seed + self.seeds):
                    trial = dataclasses.replace(place, agent=agent, settings=settings, seed=seed)
                    jobs[Job(trial, limits, self.evaluate_every)] = None
        return list(jobs), thresholds

    def _check_keys(self) -> None:
        names = {name for agent in self.agents for name in _setting_names(agent)}
        for key, value in (*self.settings.items(), *self.sweep.items()):
            if isinstance(value, dict) and key not in self.agents:
                raise unknown("agent of this grid", key, self.agents)
            if not isinstance(value, dict) and key not in names:
                if key in {grid_key.name for grid_key in dataclasses.fields(self)}:
                    raise TwinsenseError(f"{key} is no setting; put it above the first [table]")
                raise unknown("setting", key, names)

    def _variants(self, agent: str) -> Iterator[dict[str, Any]]:
        options: dict[str, Any] = {}
        for own in (False, True):  # what is said of one agent wins
            fixed, swept = (_part(table, agent, own) for table in (self.settings, self.sweep))
            options |= {key: [value] for key, value in fixed.items()} | swept
        for key, values in options.items():
            if not isinstance(values, list | tuple) or not values:
                raise TwinsenseError(f"sweep.{key} must be a list of values to try, not {values!r}")
        for values in itertools.product(*options.values()):
            settings = dict(zip(options, values, strict=True))
            parse(recipe_for(agent), settings)
            yield settings


def read_grid_file(path: Path) -> dict[str, Any]:
    """The keys of a TOML file. A hyphen in one, as in a flag, is as good as an underscore."""
    try:
        values = tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise TwinsenseError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise TwinsenseError(f"{path} is not valid TOML: {error}") from None
    return {key.replace("-", "_"): value for key, value in values.items()}


def _setting_names(agent: str) -> set[str]:
    return {setting.name for setting in dataclasses.fields(recipe_for(agent))}


def _part(table: dict[str, Any], agent: str, own: bool) -> dict[str, Any]:
    if own:
        return dict(table.get(agent, {}))
    return {key: value for key, value in table.items() if key in _setting_names(agent)}

"""`Origin`: an earlier run, whose agent goes on in an environment."""

import dataclasses
from pathlib import Path

from twinsense.agents.agent import Agent
from twinsense.agents.parsing import plain
from twinsense.agents.registry import make_agent
from twinsense.checkpoint import load
from twinsense.errors import DataError, TwinsenseError
from twinsense.training.drivers import Env, Vector, fits, unit_spaces
from twinsense.training.folder import checkpoint_in, read_bookmark
from twinsense.training.kept_log import KEPT_LOG, read_kept
from twinsense.training.trial import Trial


class Origin:
    """A run's folder or an agent's file. It is only ever read."""

    def __init__(self, path: Path) -> None:
        self.file = checkpoint_in(path)
        self.agent = load(self.file)
        self.agent.end_episode()
        self._bookmark = read_bookmark(self.file)

    def trial(self, trial: Trial, agent: str | None) -> Trial:
        """That trial with this agent and its settings. Whatever was asked for must agree."""
        settings = self.agent.settings
        own = plain(settings)
        if agent not in (None, self.agent.name) or own | trial.settings != own:
            raise TwinsenseError(
                f"the agent in {self.file} is {self.agent.name!r}, and keeps its settings; "
                "with --from, leave out --agent and --set"
            )
        changed = {name: own[name] for name in settings.changed()}
        return dataclasses.replace(trial, agent=self.agent.name, settings=changed)

    def spare(self, folder: Path) -> None:
        """Refuse to write a run where this one is."""
        if folder.exists() and folder.samefile(self.file.resolve().parent) and self._bookmark:
            raise TwinsenseError(
                f"{folder} holds the run that --from starts from, which stays as it is; "
                "choose another --out"
            )

    def agent_for(self, env: Env | Vector) -> Agent:
        """Its agent. One whose spaces were guessed from a log learns it again, in the true ones."""
        agent, kept = self.agent, self.file.with_name(KEPT_LOG)
        observations, actions = unit_spaces(env)
        task = self._bookmark and self._bookmark.trial.task_label
        if fits(agent, env):
            return agent
        if task != "" or not kept.exists():
            raise TwinsenseError(
                f"the agent in {self.file}{f', trained on {task},' if task else ''} has "
                f"observations {agent.observation_space} and actions {agent.action_space}, but "
                f"the environment has {observations} and {actions}; give it one like its own, or "
                "if it was fitted to a log, fit again with --env"
            )
        fitted = make_agent(agent.name, observations, actions, agent.seed, **plain(agent.settings))
        try:
            fitted.learn_from(read_kept(kept))
        except DataError as error:
            raise DataError(
                f"the log of {self.file.parent} does not suit the environment, so fit it again: "
                f"{error}"
            ) from None
        return fitted

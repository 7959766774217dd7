"""`Run`: training that saves as it goes, and can be resumed."""

import time
from collections.abc import Generator
from dataclasses import dataclass

from twinsense.errors import DivergenceError, TwinsenseError
from twinsense.training import generators, tables
from twinsense.training.drivers import NO_LIMIT, Env, driver_for, time_limit
from twinsense.training.folder import AGENT, EPISODE_END, Bookmark, RunFolder
from twinsense.training.loops import Course, Limits
from twinsense.training.trial import Trial

SAVE_EVERY = 1.0  # seconds; then the run saves at the next end of an episode
LONGEST_WAIT = 5.0  # seconds, for that end
ENDLESS = 10_000  # steps; a longer time limit is as good as none


@dataclass
class Windows:
    """The mean reward over each `length` steps that lie within one episode."""

    length: int
    rows: list[tuple[int, float]]
    reward_before: float = 0.0

    def room(self, steps: int) -> int:
        """The steps that are left in the present window."""
        return self.length - steps % self.length

    def update(self, course: Course) -> None:
        """Call after each slice. None may cross the end of a window."""
        tally = course.driver.tally
        if tally.steps % self.length == 0:
            if tally.episode_length >= self.length:
                self.rows.append((tally.steps, (tally.reward - self.reward_before) / self.length))
            self.reward_before = tally.reward


class Run:
    """A trial on its way to its limits, in a folder."""

    def __init__(
        self, trial: Trial, env: Env, limits: Limits, window: int, folder: RunFolder
    ) -> None:
        """Whatever is wrong with the arguments is raised here, before anything is written."""
        if window < 1:
            raise TwinsenseError(f"window must be 1 step or more, not {window}")
        self.trial, self.env, self.limits, self.folder = trial, env, limits, folder
        self.course = Course(driver_for(trial.make_agent(env), env, trial.seed, True), limits)
        limit = time_limit(env) or NO_LIMIT
        self._time_limit = limit if limit <= ENDLESS else 0
        self.windows = Windows(NO_LIMIT if self._time_limit else window, [])
        self._episodes_written = 0
        self._end_due = time.monotonic() + SAVE_EVERY
        self._save_due = self._end_due + LONGEST_WAIT

    def open(self) -> None:
        """Begin, or go on from the last end of an episode. An endless one just resets."""
        path = self.folder.path
        if not (path / AGENT).exists():
            tables.write(path, tables.EPISODES, {})
            self._save(at_end=True)
            return
        self._reopen(AGENT)
        if not self.course.over and (path / EPISODE_END).exists():
            self._reopen(EPISODE_END)
        rows = tables.episode_rows(self.course.returns, self.course.lengths)
        tables.write(path, tables.EPISODES, {self.trial: rows})

    def slices(self) -> Generator[None, None, None]:
        """Train, yielding about ten times a second.

        It also saves if it is closed early or meets an error, unless the agent has diverged.
        """
        course = self.course
        try:
            while not course.over:
                end_is_due = time.monotonic() > self._end_due
                course.advance(self.windows.room(course.steps), 1 if end_is_due else NO_LIMIT)
                self.windows.update(course)
                at_end = not course.driver.tally.episode_length
                if course.over or (end_is_due and at_end) or time.monotonic() > self._save_due:
                    self._save(at_end)
                yield
        except DivergenceError:
            raise
        except BaseException:
            self._save(at_end=False)  # the environment may have reset already
            raise

    def _save(self, at_end: bool) -> None:
        start, first, course = time.monotonic(), self._episodes_written, self.course
        rows = tables.episode_rows(course.returns[first:], course.lengths[first:], first)
        self.folder.append_episodes(tables.as_text(self.trial, rows))
        self._episodes_written = len(course.returns)
        if self.windows.rows:
            tables.write(self.folder.path, tables.WINDOWS, {self.trial: self.windows.rows})
        bookmark = Bookmark(
            trial=self.trial,
            episodes=len(course.returns),
            mid_episode=not at_end,
            generators=generators.snapshot(self.env),
        )
        # An episode of ordinary length is worth running again, to get the same results.
        ordinary = max(self._time_limit, 10 * max(course.lengths[-1000:], default=0))
        repeatable = not at_end and course.driver.tally.episode_length <= ordinary
        self.folder.save(course.driver.agent, bookmark, keep_episode_end=repeatable)
        pause = max(SAVE_EVERY, 20 * (time.monotonic() - start))
        self._save_due = start + pause + LONGEST_WAIT
        if at_end:
            self._end_due = start + pause

    def _reopen(self, name: str) -> None:
        agent, bookmark = self.folder.reopen(name, self.trial)
        agent.end_episode()
        if agent.steps:
            self.env.reset(seed=self.trial.seed)
            generators.restore(self.env, bookmark.generators)
        seed = None if agent.steps else self.trial.seed
        self.course = course = Course(driver_for(agent, self.env, seed, True), self.limits)
        course.driver.tally.steps = agent.steps
        self._episodes_written = bookmark.episodes
        if bookmark.episodes:
            history = tables.read_episodes(self.folder.path, bookmark.episodes).get(self.trial)
            if history is None or len(history.returns) < bookmark.episodes:
                raise TwinsenseError(
                    f"{self.folder.path / tables.EPISODES} has lost some of this run's "
                    f"{bookmark.episodes:,} episodes; restore it, or start again with --overwrite"
                )
            course.record(history.returns, history.lengths)
        if (self.folder.path / tables.WINDOWS).exists():
            rows = tables.read(self.folder.path, tables.WINDOWS)[self.trial].tolist()
            self.windows.rows = [(int(end), mean) for end, mean in rows if end <= agent.steps]

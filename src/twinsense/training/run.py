"""`Run`: training that saves as it goes, and can be resumed."""

import time
from collections.abc import Callable, Generator

import numpy as np
from gymnasium.vector import VectorEnv

from twinsense.agents.agent import Agent
from twinsense.checkpoint import load
from twinsense.errors import DivergenceError, TwinsenseError
from twinsense.formats import read_checkpoint
from twinsense.jit import Floats
from twinsense.training import generators, tables
from twinsense.training.course import Course, Limits
from twinsense.training.drivers import NO_LIMIT, Env, Vector, driver_for, time_limit
from twinsense.training.folder import AGENT, EPISODE_END, Bookmark, RunFolder
from twinsense.training.ledger import Ledger
from twinsense.training.ownership import unless_held_open
from twinsense.training.trial import Trial
from twinsense.training.windows import Windows

SAVE_EVERY = 1.0  # seconds; then the run saves at the next end of an episode
LONGEST_WAIT = 5.0  # seconds, for that end
SAVING_SHARE = 0.05  # of the time, at most
ENDLESS = 10_000  # steps; a longer time limit is as good as none


class _LostEpisodesError(TwinsenseError):
    """The table lacks episodes that a checkpoint counts."""


class Run:
    """A trial on its way to its limits, in a folder.

    Whenever it is killed, the checkpoint and the tables agree: a table gains rows before the
    checkpoint that counts them, and loses none that the checkpoint on disk still counts.
    """

    def __init__(
        self,
        trial: Trial,
        env: Env | Vector,
        limits: Limits,
        window: int,
        folder: RunFolder,
        make_agent: Callable[[Env | Vector], Agent] | None = None,
    ) -> None:
        """Whatever is wrong with the arguments is raised here, before anything is written."""
        if window < 1:
            raise TwinsenseError(f"window must be 1 step or more, not {window}")
        self.trial, self.env, self.limits, self.folder = trial, env, limits, folder
        self._envs = env.num_envs if isinstance(env, VectorEnv) else 1
        if not folder.resumes:  # or else `open` loads the agent
            agent = (make_agent or trial.make_agent)(env)
            self._inherited = agent.steps
            self.course = Course(driver_for(agent, env, trial.seed, True), limits)
        limit = time_limit(env) or NO_LIMIT
        self._time_limit = limit if limit <= ENDLESS else 0
        self.windows = Windows(NO_LIMIT if self._time_limit else window, [])
        self._episodes = Ledger(folder.path / tables.EPISODES, trial, self._episode_rows)
        self._windows = Ledger(folder.path / tables.WINDOWS, trial, self._window_rows)
        self._repeats_until = 0  # the step of a saved agent that this run has gone back behind
        self._end_due = time.monotonic() + SAVE_EVERY
        self._save_due = self._end_due + LONGEST_WAIT

    def open(self) -> None:
        """Begin, or go on from the last end of an episode.

        An endless episode has no such end, and many units share none, so those just reset.
        """
        if not self.folder.resumes:
            self._save(at_end=True)
            return
        latest = self.folder.bookmark(AGENT, self.trial, self._envs)
        for ledger in (self._episodes, self._windows):
            tables.refuse_additions(ledger.path, self.trial)
        episode_end = self.folder.path / EPISODE_END
        earlier = None
        if latest.mid_episode and episode_end.exists():
            earlier = self.folder.bookmark(EPISODE_END, self.trial, self._envs)
        try:
            episodes = self._recorded_episodes(latest)
        except _LostEpisodesError:  # as a failed resume left the table in release 0.1.0
            if not earlier:
                raise
            self._reopen(EPISODE_END, earlier, self._recorded_episodes(earlier))
        else:
            self._reopen(AGENT, latest, episodes)
            if earlier and "experience" in read_checkpoint(episode_end)[0]:
                episode_end.unlink()  # its learner is gone, so its episodes cannot be repeated
            elif earlier and not self.course.over:
                self._repeats_until = self.course.steps
                self._reopen(EPISODE_END, earlier, episodes)
        self._recall_windows(latest)

    def slices(self) -> Generator[None, None, None]:
        """Train, yielding about ten times a second.

        It also saves if it is closed early or meets an error, unless the agent has diverged.
        """
        course = self.course
        if course.over:
            self._update_tables()
        try:
            while not course.over:
                end_is_due = time.monotonic() > self._end_due
                course.advance(self.windows.room(course.steps), 1 if end_is_due else NO_LIMIT)
                self.windows.update(course)
                at_end = not course.driver.tally.episode_length
                if course.over:
                    self._save(at_end)
                elif (end_is_due and self._can_stop(at_end)) or time.monotonic() > self._save_due:
                    with unless_held_open():
                        self._save(at_end)
                yield
        except DivergenceError:
            raise
        except BaseException:
            self._save(at_end=False)  # the environment may have reset already
            raise

    def _save(self, at_end: bool) -> None:
        start = time.monotonic()
        try:
            if self._repeats_until:
                if self.course.steps < self._repeats_until and not self.course.over:
                    return  # what is on disk has got further
                self._save_agent(at_end)  # first, since the rows that were repeated may differ
                self._repeats_until = 0
            self._update_tables()
            self._save_agent(at_end)
        finally:
            pause = max(SAVE_EVERY, (time.monotonic() - start) / SAVING_SHARE)
            self._save_due = start + pause + LONGEST_WAIT
            if self._can_stop(at_end):
                self._end_due = start + pause

    def _can_stop(self, at_end: bool) -> bool:
        """Whether there is no better moment to wait for."""
        return at_end or self._envs > 1

    def _update_tables(self) -> None:
        self._episodes.update()
        if self.windows.rows:
            self._windows.update()

    def _save_agent(self, at_end: bool) -> None:
        course = self.course
        bookmark = Bookmark(
            trial=self.trial,
            episodes=len(course.returns),
            mid_episode=not at_end,
            envs=self._envs,
            inherited=self._inherited,
            generators=generators.snapshot(self.env),
            owed={ledger.path.name: ledger.owed() for ledger in (self._episodes, self._windows)},
        )
        # An episode of ordinary length is worth running again, to get the same results.
        ordinary = max(self._time_limit, 10 * max(course.lengths[-1000:], default=0))
        repeatable = not at_end and course.driver.tally.episode_length <= ordinary
        self.folder.save(course.driver.agent, bookmark, repeatable and self._envs == 1)

    def _episode_rows(self, first: int) -> tables.Rows:
        return tables.episode_rows(self.course.returns[first:], self.course.lengths[first:], first)

    def _window_rows(self, first: int) -> tables.Rows:
        return self.windows.rows[first:]

    def _reopen(self, name: str, bookmark: Bookmark, episodes: Floats) -> None:
        agent = load(self.folder.path / name)
        agent.end_episode()
        self._inherited = bookmark.inherited
        if steps := agent.steps - bookmark.inherited:
            self.env.reset(seed=self.trial.seed)
            generators.restore(self.env, bookmark.generators)
        seed = None if steps else self.trial.seed
        self.course = course = Course(driver_for(agent, self.env, seed, True), self.limits)
        course.driver.tally.steps = steps
        _, returns, lengths = episodes[: bookmark.episodes].T
        course.record(returns, lengths.astype(np.int64), np.cumsum(lengths, dtype=np.int64))
        self._episodes.written = min(self._episodes.written, bookmark.episodes)

    def _recorded_episodes(self, bookmark: Bookmark) -> Floats:
        """The rows of all the episodes that a checkpoint counts."""
        owed = np.reshape(bookmark.owed.get(tables.EPISODES, []), (-1, 3))
        self._episodes.written = written = bookmark.episodes - len(owed)
        rows = np.concatenate([self._episodes.read(written), owed])
        if not np.array_equal(rows[:, 0], np.arange(bookmark.episodes)):
            raise _LostEpisodesError(
                f"{self._episodes.path} has lost some of this run's {bookmark.episodes:,} "
                "episodes; restore it, or start again with --overwrite"
            )
        return rows

    def _recall_windows(self, bookmark: Bookmark) -> None:
        owed, steps = bookmark.owed.get(tables.WINDOWS, []), self.course.steps
        last = min([steps, *(end - 1 for end, _ in owed)])
        written = [row for row in self._windows.read().tolist() if row[0] <= last]
        self._windows.written = len(written)
        self.windows.rows = [(int(end), mean) for end, mean in written + owed if end <= steps]

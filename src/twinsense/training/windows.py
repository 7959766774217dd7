"""`Windows`: what a run reports in place of returns, while an episode does not end."""

from dataclasses import dataclass

from twinsense.training.course import Course


@dataclass
class Windows:
    """The mean reward over each `length` steps, once the units' open episodes are that long."""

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

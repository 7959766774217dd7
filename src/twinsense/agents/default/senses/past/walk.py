"""Going forward through remembered steps, one episode of one stream after another."""

from twinsense.agents.default.memory import Memory
from twinsense.agents.transition import NONE
from twinsense.jit import State, kernel


class Walk(State):
    """Over the steps from `first` up to `end`. An older episode seems to begin there."""

    first: int = 0
    end: int = 0
    searched: int = 0  # every episode that begins before this step has been entered
    coming: int = NONE  # the next step of the present episode
    begins: bool = False  # whether the latest step was its episode's first

    @kernel
    def cover(self, first: int, end: int) -> None:
        self.first, self.end, self.searched, self.coming = first, end, first, NONE

    @kernel
    def step(self, memory: Memory) -> int:
        """The number of the next step, or NONE at the end."""
        number = self.coming
        self.begins = not self.first <= number < self.end
        if self.begins:
            number = self.searched
            while number < self.end and memory.earlier[number % memory.ring] >= self.first:
                number += 1
            self.searched = number + 1
            if number >= self.end:
                return NONE
        self.coming = memory.later[number % memory.ring]
        return number

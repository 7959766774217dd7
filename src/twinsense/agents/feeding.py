"""Feeding a log's steps to an agent, through a stream of their own."""

import time
from collections.abc import Iterator

from twinsense.agents.place import Place
from twinsense.agents.stream import Stream
from twinsense.jit import Bools, Floats, Ints, State, kernel
from twinsense.logs.reading import Reading
from twinsense.progress import FIRST_SLICE, next_slice

MOST_CELLS = 2**19  # in the readings of a slice


class Feeder(State):
    """A place, and the loop that takes it through logged steps."""

    place: Place

    @kernel
    def run(
        self,
        readings: Floats,
        choices: Ints,
        rewards: Floats,
        terminated: Bools,
        truncated: Bools,
        outcomes: Floats,
    ) -> None:
        """Each has a row for each step."""
        place, no_mask = self.place, self.place.port.heads.no_mask
        for row in range(len(rewards)):
            place.follow(readings[row], choices[row])
            ends, is_cut = terminated[row], truncated[row]
            place.observe(outcomes[row], rewards[row], ends, is_cut, no_mask, choices[row])


def feed(stream: Stream, reading: Reading) -> Iterator[int]:
    """Teach every step, yielding how many are done about ten times a second."""
    feeder, done, size = Feeder(place=stream.place), 0, FIRST_SLICE
    most = MOST_CELLS // (stream.sensors.count + len(stream.actions.sizes)) + 1
    while done < len(reading):
        start, block = time.monotonic(), reading.block(slice(done, done + size))
        feeder.run(*block)
        done += len(block.rewards)
        yield done
        size = min(next_slice(size, size, time.monotonic() - start), most)

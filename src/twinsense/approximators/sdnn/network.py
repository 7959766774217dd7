"""The output layer: a value is the number of threshold units that are on."""

import numpy as np

from twinsense.approximators.base import Approximator, RecentReadings
from twinsense.approximators.sdnn.coding import MiddleLayer
from twinsense.approximators.sdnn.synapses import Synapses
from twinsense.jit import Floats, Ints, Unsaved, Words, kernel


class Sdnn(Approximator):
    """With y of its units on, an output is lowest + y resolution: the paper's (y - 300) / 30."""

    layer: MiddleLayer
    synapses: Synapses
    units: Unsaved[int]  # for each output
    lowest: Unsaved[float]
    resolution: Unsaved[float]
    recent: Unsaved[RecentReadings]
    activities: Unsaved[Words]  # (2, 2, words), for each recent input
    potentials: Unsaved[Ints]  # (2, outputs * units)
    caught_up: Unsaved[Ints]  # (2,), the journal's length when those were right
    chosen: Unsaved[Ints]  # (outputs * units,)
    directions: Unsaved[Ints]  # (outputs * units,)

    @kernel
    def evaluate(self, readings: Floats, outputs: Floats) -> None:
        self.read_out(self.potentials[self.activate(readings)], outputs)

    @kernel
    def adjust(self, readings: Floats, change: Floats) -> None:
        """Error correction: w +-= x, for as many units as the count is off by."""
        slot = self.activate(readings)
        count = self.plan_corrections(self.potentials[slot], change)
        if count:
            units, directions = self.chosen[:count], self.directions[:count]
            self.synapses.correct(self.layer, self.activities[slot], units, directions)

    @kernel
    def read_out(self, potentials: Ints, outputs: Floats) -> None:
        for output in range(len(outputs)):
            own, units_on = potentials[output * self.units : (output + 1) * self.units], 0
            for unit in range(len(own)):
                units_on += own[unit] > 0
            outputs[output] = self.lowest + units_on * self.resolution

    @kernel
    def plan_corrections(self, potentials: Ints, change: Floats) -> int:
        """Fill `chosen` and `directions`. Returns how many units they list."""
        count = 0
        for output in range(len(change)):
            wanted = int(min(abs(change[output]) / self.resolution + 0.5, self.units))
            if wanted:
                direction = 1 if change[output] > 0 else -1
                chosen = self.chosen[count : count + wanted]
                found = self.choose(potentials, output, direction, chosen)
                self.directions[count : count + found] = direction
                count += found
        return count

    @kernel
    def choose(self, potentials: Ints, output: int, direction: int, chosen: Ints) -> int:
        """Fill `chosen` with the wrong-side units nearest 0, lowest first on a tie."""
        found, farthest = 0, np.uint64(2**62)
        for unit in range(output * self.units, (output + 1) * self.units):
            # Negative, and so huge when unsigned, for a unit that is already on the right side.
            distance = np.uint64(-potentials[unit] if direction > 0 else potentials[unit] - 1)
            if distance >= farthest:
                continue
            found = min(found + 1, len(chosen))
            place = found - 1
            while place and abs(potentials[chosen[place - 1]]) > abs(potentials[unit]):
                chosen[place] = chosen[place - 1]
                place -= 1
            chosen[place] = unit
            if found == len(chosen):
                farthest = np.uint64(abs(potentials[chosen[-1]]) - (direction < 0))
        return found

    @kernel
    def activate(self, readings: Floats) -> int:
        """The slot that holds the activity and the potentials at `readings`."""
        if self.synapses.make_room():
            self.recent.forget()
        slot, is_new = self.recent.slot_for(readings)
        activity, potentials = self.activities[slot], self.potentials[slot]
        if is_new:
            self.layer.encode(readings, activity)
            self.synapses.multiply(self.layer, activity, potentials)
        else:
            self.synapses.catch_up(activity, potentials, self.caught_up[slot])
        self.caught_up[slot] = self.synapses.journal_length
        return slot

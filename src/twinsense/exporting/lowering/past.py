"""What an exported policy keeps from step to step: its last good readings, and its slots' lines."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from twinsense.exporting.lowering.heads import Heads
from twinsense.exporting.lowering.readings import Readings
from twinsense.exporting.values import Axis, Input, Value, counter, join, literal, table, where
from twinsense.formats.past import Slot
from twinsense.formats.records import Array


class Past:
    """The state is a flag for having begun, then the readings, then all lines end to end."""

    def __init__(self, slots: list[Slot], readings: Readings, typical: Array) -> None:
        self.slots, self.readings = slots, readings
        lengths = np.array([slot.stages for slot in slots], int)
        self.slot, self.stage = Axis("slot", len(slots)), Axis("stage", int(lengths.sum()))
        self._owner = table("slot_of", np.repeat(np.arange(len(slots)), lengths), self.stage)
        self._ends = np.cumsum(lengths)
        self._flag, sensor = Axis("flag_of_past", 1), readings.axis
        # `join` names the next state's axis, and the two must be the same.
        pieces = [(literal(0.0), axis) for axis in (self._flag, sensor, self.stage)]
        along = join("next_past", *pieces)[1]
        self.state = Input(name="past", axes=(along,))

        begun = self.state.at(along, 0) > 0
        held = self.state.at(along, counter(sensor) + 1)
        stand_ins = where(begun, held, readings.each("typical", typical))
        self.now = readings.mended(stand_ins).kept("now")
        places = [readings.in_use.index(s.sensor) if s.sensor is not None else 0 for s in slots]
        self._sensed = self.now.at(sensor, self._each("source_sensor", places, int))
        has_start, start = self._optional("start", [slot.start for slot in slots])
        first = where(has_start, start, self._sensed).at(self.slot, self._owner)
        stored = self.state.at(along, counter(self.stage) + (1 + sensor.size))
        self._lines = where(begun, stored, first).kept("lines")
        last = self._lines.at(self.stage, self._each("last_stage", self._ends - 1, int))
        relative = self._each("relative", [slot.relative for slot in slots], bool)
        recalled = where(relative, self._sensed - last, last)
        self._seen = join("seen", (self.now, sensor), (recalled, self.slot))

    def pick(self, wanted: list[int], used: Axis) -> Value:
        """These readings, whether a sensor's or a slot's."""
        both, along = self._seen
        order = self.readings.in_use + [slot.reading for slot in self.slots]
        places = np.array([order.index(reading) for reading in wanted], int)
        return both.at(along, table(f"{used.name}_at", places, used))

    def after(self, shares: Value, heads: Heads) -> Value:
        """The next state, once these shares of the heads' ranges have been applied."""
        slots, stage, lines = self.slots, self.stage, self._lines
        of_a_head, head = self._optional("source_head", [slot.head for slot in slots], int)
        sources = where(of_a_head, shares.at(heads.axis, head), self._sensed).kept("sources")
        skips, skipped = self._optional("skipped", [slot.skipped for slot in slots])
        rates = self._each("rate", [slot.rate for slot in slots], float)
        rate = where(skips & sources.equals(skipped), 0.0, rates).at(self.slot, self._owner)
        leads = table("leads", np.isin(np.arange(stage.size), [0, *self._ends]), stage)
        before = lines.at(stage, (counter(stage) - 1).clip(0))
        inflow, rate = where(leads, sources.at(self.slot, self._owner), before), rate.called("pace")
        moved = (1 - rate) * lines + rate * inflow
        pieces = (literal(1.0), self._flag), (self.now, self.readings.axis), (moved, stage)
        return join("next_past", *pieces)[0]

    def _each(self, name: str, values: ArrayLike, kind: type) -> Value:
        return table(name, np.array(values, kind), self.slot)

    def _optional(
        self, name: str, values: Sequence[float | None], kind: type = float
    ) -> tuple[Value, Value]:
        """Which slots have one, and its value."""
        has = self._each(f"has_{name}", [each is not None for each in values], bool)
        return has, self._each(name, [each or 0 for each in values], kind)

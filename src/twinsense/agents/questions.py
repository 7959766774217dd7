"""Which past a question is asked against. None of them has any effect on training."""

import contextlib
from typing import Any

import numpy as np

from twinsense.agents.place import Place
from twinsense.errors import DataError
from twinsense.jit import Floats, bind


class Pasts:
    """Each method gives an array with a past for each row of a question, or one for all."""

    def __init__(self, place: Place) -> None:
        self._place, self._slots = place, place.port.slots
        self._freeze = bind(place.freeze)
        self.blank = self._slots.new_past(1)
        self.forget()

    def forget(self) -> None:
        """The next batch begins an episode in every row."""
        self._batch, self._batch_at = self.blank[:0], 0

    def to_ask_about(self, is_batch: bool) -> Floats:
        """One observation is the stream's next. Those of a batch each begin an episode."""
        place = self._place
        return self.blank if is_batch else (place.frozen if place.is_frozen else place.past)[None]

    def to_act_on(self, rows: int, is_batch: bool, state: Any, episode_start: Any) -> Floats:
        """For `predict`. A batch with no state goes on from the last, unless there was learning."""
        if not self._slots.end:
            return self.blank
        if state is not None:
            pasts = self._from_state(state, rows)
        elif is_batch:
            steps = int(self._place.port.steps[0])
            if (len(self._batch), self._batch_at) != (rows, steps):
                self._batch, self._batch_at = self._slots.new_past(rows), steps
            pasts = self._batch
        else:
            self._freeze()
            pasts = self._place.frozen[None]
        if episode_start is not None:
            starts = np.ravel(episode_start).astype(bool)
            if len(starts) not in (1, rows):
                raise DataError(f"episode_start needs a flag for each of {rows} observations")
            pasts[np.broadcast_to(starts, rows)] = 0
        return pasts

    def as_state(self, pasts: Floats) -> tuple[Floats] | None:
        """In Stable-Baselines3's form."""
        return None if pasts is self.blank else (pasts.copy(),)

    def _from_state(self, state: Any, rows: int) -> Floats:
        with contextlib.suppress(TypeError, ValueError):
            pasts = np.array(state, float, order="C")
            if pasts.shape == (1, rows, *self.blank.shape[1:]) and np.isfinite(pasts).all():
                return np.asarray(pasts[0])
        raise DataError(
            f"state is not what predict returned for {rows} observation{'s' * (rows != 1)}; "
            "pass that, or None"
        )

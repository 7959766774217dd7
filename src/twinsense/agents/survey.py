"""An agent's landmarks, chosen when somebody asks for them, so that learning pays nothing."""

from twinsense.agents.landmarks import choose_landmarks
from twinsense.agents.learner import Learner
from twinsense.formats.familiarity import Landmarks
from twinsense.jit import Ints

STALEST = 512  # steps, or a sixteenth of all so far if that is less


class Survey:
    """Keeps the latest landmarks, and the count of steps at which they were chosen."""

    def __init__(self, learner: Learner, categories: Ints) -> None:
        self.learner, self.categories = learner, categories
        self.landmarks: Landmarks | None = None
        self.steps = 0

    def recent(self, steps: int) -> Landmarks | None:
        """Ones that may be a few steps old, or None if the learner remembers no steps."""
        is_fresh = 0 <= steps - self.steps <= min(steps // 16, STALEST)
        return self.landmarks if self.landmarks and is_fresh else self.present(steps)

    def present(self, steps: int) -> Landmarks | None:
        """Ones that follow from the learner's state alone, whenever else they were asked for."""
        if not (self.landmarks and steps == self.steps) and (known := self.learner.recollection()):
            self.adopt(choose_landmarks(known.readings, known.sensors, self.categories), steps)
        return self.landmarks

    def adopt(self, landmarks: Landmarks | None, steps: int) -> None:
        """Take these as chosen at this step."""
        self.landmarks, self.steps = landmarks, steps

"""The tasks on which `default` has a target. Its constants were tuned on seeds from 1,000 up."""

from dataclasses import dataclass

import numpy as np

from twinsense.training.trial import Trial


@dataclass(frozen=True)
class Task:
    """Reach `threshold` within `steps`. If `fixed`, run for `steps` and see the final return."""

    id: str
    threshold: float
    steps: int
    noise: int = 0
    correlation: float = 0.0
    seeds: int = 20
    fixed: bool = False

    def trial(self, seed=0, **agent):
        return Trial(
            task=self.id, noise=self.noise, correlation=self.correlation, seed=seed, **agent
        )

    @property
    def label(self):
        return self.trial().task_label.rpartition(":")[2]


def final_return(returns):
    """Over the last 20 episodes, or the last fiftieth of them if that is more."""
    return float(np.mean(returns[-max(20, len(returns) // 50) :]))


ACROBOT = Task("Acrobot-v1", -100, 5000)
COMPILED_ACROBOT = Task("twinsense/Acrobot-v1", -100, 5000)
NOISY_ACROBOT = Task("Acrobot-v1", -100, 7000, noise=64)
COMPILED_NOISY_ACROBOT = Task("twinsense/Acrobot-v1", -100, 7000, noise=64)
CART_POLE = Task("CartPole-v1", 475, 14_000)
MOUNTAIN_CAR = Task("MountainCar-v0", -130, 6000)
LANDER = Task("LunarLander-v3", 200, 50_000, seeds=10)
PENDULUM = Task("Pendulum-v1", -250, 30_000, seeds=5)
HOPPER = Task("Hopper-v5", 2000, 50_000, seeds=3, fixed=True)
MAZE = Task("twinsense/MazeBits-v0", -20, 8000)
KEY_MATCH = Task("twinsense/KeyMatch-v0", 36, 50_000, fixed=True)
MOBILE = Task("mobile_env:mobile-small-central-v0", -8, 20_000, seeds=5, fixed=True)

TARGETS = [
    ACROBOT,
    NOISY_ACROBOT,
    Task("Acrobot-v1", -100, 10_000, noise=64, correlation=0.98),
    Task("Acrobot-v1", -100, 10_000, noise=256),
    CART_POLE,
    MOUNTAIN_CAR,
    Task("MountainCar-v0", -130, 15_000, noise=16),
    LANDER,
    MAZE,
    KEY_MATCH,
    MOBILE,
]

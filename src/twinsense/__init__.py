"""Online reinforcement learning on a CPU, for many sensors and many switches."""

import importlib
from typing import TYPE_CHECKING, Any

from twinsense import envs as envs  # registers the environments
from twinsense.errors import CheckpointError, DataError, DivergenceError, TwinsenseError

if TYPE_CHECKING:
    from twinsense.agents.agent import Agent
    from twinsense.agents.registry import make_agent, register_agent
    from twinsense.agents.settings import Settings
    from twinsense.agents.stream import Stream
    from twinsense.checkpoint import load
    from twinsense.envs.noise import AddNoise
    from twinsense.experiments.comparison import compare
    from twinsense.exporting import export
    from twinsense.logs import Log
    from twinsense.training.history import Episode, History
    from twinsense.training.loops import evaluate, train

__version__ = "0.2.0.dev0"
__all__ = [
    "AddNoise",
    "Agent",
    "CheckpointError",
    "DataError",
    "DivergenceError",
    "Episode",
    "History",
    "Log",
    "Settings",
    "Stream",
    "TwinsenseError",
    "compare",
    "evaluate",
    "export",
    "load",
    "make_agent",
    "register_agent",
    "train",
]

# Imported on first use, so that `twinsense --help` does not wait for Numba.
_HOMES = {
    "AddNoise": "envs.noise",
    "Agent": "agents.agent",
    "Episode": "training.history",
    "History": "training.history",
    "Log": "logs",
    "Settings": "agents.settings",
    "Stream": "agents.stream",
    "compare": "experiments.comparison",
    "evaluate": "training.loops",
    "export": "exporting",
    "load": "checkpoint",
    "make_agent": "agents.registry",
    "register_agent": "agents.registry",
    "train": "training.loops",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

"""Agents by name."""

import re
from typing import Any

from twinsense.agents import presets
from twinsense.agents.agent import Agent
from twinsense.agents.default import Default
from twinsense.agents.parsing import parse
from twinsense.agents.settings import Settings
from twinsense.errors import TwinsenseError, unknown
from twinsense.spaces.actions import check_bounded
from twinsense.spaces.leaves import Space
from twinsense.spaces.masks import check_observed

BUILT_IN: dict[str, type[Settings]] = {
    "default": Default,
    "sdnn-q": presets.SdnnQ,
    "rbf-q": presets.RbfQ,
    "twin-net": presets.TwinNet,
    "energy-ac": presets.EnergyAc,
    "cacla": presets.Cacla,
}
_recipes = dict(BUILT_IN)


def register_agent(name: str, recipe: type[Settings]) -> None:
    """Make a frozen dataclass that extends `Settings` known to `make_agent`, `compare`, `load`."""
    if BUILT_IN.get(name, recipe) is not recipe:
        raise TwinsenseError(f"{name!r} is a built-in agent; choose another name")
    if not re.fullmatch(r"[A-Za-z][\w-]*", name):
        raise TwinsenseError(f"{name!r} must be a letter, then letters, digits, - or _")
    if not (isinstance(recipe, type) and issubclass(recipe, Settings)):
        raise TwinsenseError(f"an agent is registered by its subclass of Settings, not {recipe!r}")
    _recipes[name] = recipe


def recipe_for(name: str) -> type[Settings]:
    """The settings class that is registered under `name`."""
    if name not in _recipes:
        raise unknown("agent", str(name), _recipes)
    return _recipes[name]


def make_agent(
    name: str,
    observation_space: Space,
    action_space: Space,
    seed: int | None = None,
    **settings: Any,
) -> Agent:
    """A new agent, compiled and ready to act. Keywords override its default settings.

    >>> from gymnasium.spaces import Discrete, MultiBinary
    >>> make_agent("twin-net", Discrete(47), MultiBinary(4), seed=0, hidden=50)
    <Agent 'twin-net' (hidden=50): 1 sensor, actions MultiBinary(4), 0 steps>
    """
    recipe = parse(recipe_for(name), settings)
    check_bounded(action_space)
    check_observed(observation_space, action_space)
    return Agent(name, recipe, observation_space, action_space, seed)

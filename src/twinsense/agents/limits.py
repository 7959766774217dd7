"""Refusing a model that is too large, before any of it is allocated."""

from twinsense.agents.settings import Settings
from twinsense.errors import TwinsenseError, in_units
from twinsense.spaces.actions import Actions
from twinsense.spaces.sensors import Sensors

MOST_SENSORS = 100_000


def check_size(name: str, settings: Settings, sensors: Sensors, actions: Actions) -> None:
    """Raise unless the agent can serve these spaces within `max_bytes`."""
    needed = settings.nbytes(sensors, actions)
    problem = f"{name!r} on {sensors.count:,} sensors would need {in_units(needed)}"
    if sensors.count > MOST_SENSORS:
        raise TwinsenseError(
            f"{problem}, and whatever max_bytes is, no agent takes over {MOST_SENSORS:,} sensors. "
            "Reduce them and use the agent 'default'; for images, use a deep RL library"
        )
    if needed > settings.max_bytes:
        instead = "fewer sensors or actions" if name == "default" else "the agent 'default'"
        raise TwinsenseError(
            f"{problem}, over max_bytes ({in_units(settings.max_bytes)}); "
            f"use {instead}, or raise max_bytes"
        )

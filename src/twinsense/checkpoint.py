"""Turning a checkpoint file back into an agent. `Agent.save` writes one."""

from typing import Any

import numpy as np

from twinsense.agents.agent import Agent
from twinsense.agents.default import Default
from twinsense.agents.registry import recipe_for
from twinsense.agents.settings import parse
from twinsense.agents.transition import NONE
from twinsense.errors import CheckpointError
from twinsense.spaces.actions import BOX_LEVELS
from twinsense.spaces.description import rebuild
from twinsense.storage import Arrays, PathLike, read_checkpoint


def load(path: PathLike) -> Agent:
    """The saved agent, which continues exactly as the original would have.

    Loading runs no code from the file. An agent of your own must be registered first.
    """
    header, arrays = read_checkpoint(path)
    try:
        spaces = rebuild(header["observation_space"]), rebuild(header["action_space"])
        recipe, settings = recipe_for(header["agent"]), header["settings"]
        before_streams = "previous" not in arrays
        if before_streams and issubclass(recipe, Default):
            settings |= {"levels": BOX_LEVELS}
        # Not `make_agent`, which refuses some spaces that an agent of 0.1.0 can have.
        agent = Agent(header["agent"], parse(recipe, settings), *spaces, header["seed"])
        agent.restore(arrays | _stream_of_0_1_0(agent, arrays) if before_streams else arrays)
    except (ValueError, KeyError, TypeError, AssertionError) as error:
        raise CheckpointError(f"cannot load {path}: {error}") from None
    return agent


def _stream_of_0_1_0(agent: Agent, arrays: Arrays) -> dict[str, Any]:
    """What that release did not store of an agent's own stream."""
    return {
        "previous": np.array([NONE]),
        "step.mask": agent.port.heads.no_mask,
        "step.probabilities": arrays["step.assessment.probabilities"],
        "step.assessed_at": arrays["steps"],
        "step.next_readings": arrays["step.readings"],
    }

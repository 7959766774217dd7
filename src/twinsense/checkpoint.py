"""Turning a checkpoint file back into an agent. `Agent.save` writes one."""

from twinsense.agents.agent import Agent
from twinsense.agents.parsing import parse
from twinsense.agents.registry import recipe_for
from twinsense.agents.saving import unpack
from twinsense.errors import CheckpointError
from twinsense.formats import read_checkpoint
from twinsense.spaces.description import rebuild
from twinsense.storage import PathLike


def load(path: PathLike) -> Agent:
    """The saved agent, which continues exactly as the original would have.

    Loading runs no code from the file. An agent of your own must be registered first.
    """
    header, arrays = read_checkpoint(path)
    try:
        spaces = rebuild(header["observation_space"]), rebuild(header["action_space"])
        settings = parse(recipe_for(header["agent"]), header["settings"])
        # Not `make_agent`, which refuses some spaces that an agent of 0.1.0 can have.
        agent = Agent(header["agent"], settings, *spaces, header["seed"])
        unpack(agent, header, arrays)
    except (ValueError, LookupError, TypeError, AssertionError) as error:
        raise CheckpointError(f"cannot load {path}: {error}") from None
    return agent

"""Turning a checkpoint file back into an agent. `Agent.save` writes one."""

from twinsense.agents.agent import Agent
from twinsense.agents.registry import make_agent
from twinsense.errors import CheckpointError
from twinsense.spaces.description import rebuild
from twinsense.storage import PathLike, read_checkpoint


def load(path: PathLike) -> Agent:
    """The saved agent, which continues exactly as the original would have.

    Loading runs no code from the file. An agent of your own must be registered first.
    """
    header, arrays = read_checkpoint(path)
    try:
        spaces = rebuild(header["observation_space"]), rebuild(header["action_space"])
        agent = make_agent(header["agent"], *spaces, seed=header["seed"], **header["settings"])
        agent.restore(arrays)
    except (ValueError, KeyError, TypeError, AssertionError) as error:
        raise CheckpointError(f"cannot load {path}: {error}") from None
    return agent

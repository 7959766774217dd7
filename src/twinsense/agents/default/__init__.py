"""The agent `default`: an actor-critic on pairwise tables, or on networks for continuous actions.

docs/default-agent.md explains the method, and how its constants were chosen.
"""

from twinsense.agents.default.settings import Default

__all__ = ["Default"]

"""The agent `default`: an energy-based actor-critic on pairwise features.

docs/default-agent.md explains the method, and how its constants were chosen.
"""

from twinsense.agents.default.settings import Default

__all__ = ["Default"]

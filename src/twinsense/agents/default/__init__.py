"""The agent `default`: an energy-based actor-critic on pairwise features (docs/default-agent.md)."""

from twinsense.agents.default.settings import Default

__all__ = ["Default"]

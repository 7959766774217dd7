"""The settings to subclass for an agent that runs a paper's learner on your own approximator."""

from twinsense.agents.papers.settings import Cacla, EnergyAc, QSettings, RbfQ, SdnnQ, TwinNet

__all__ = ["Cacla", "EnergyAc", "QSettings", "RbfQ", "SdnnQ", "TwinNet"]

"""The selective desensitization neural network (SDNN) of Shimbo, Yamane, Tanaka and Morita."""

from twinsense.approximators.sdnn.network import Sdnn
from twinsense.approximators.sdnn.plans import SdnnPlan, WanderingSdnnPlan

__all__ = ["Sdnn", "SdnnPlan", "WanderingSdnnPlan"]

"""The selective desensitization neural network (SDNN) of Shimbo, Yamane, Tanaka and Morita."""

from twinsense.approximators.sdnn.network import Sdnn, SdnnPlan, WanderingSdnnPlan

__all__ = ["Sdnn", "SdnnPlan", "WanderingSdnnPlan"]

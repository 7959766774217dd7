"""The selective desensitization neural network (SDNN) of Shimbo, Yamane, Tanaka and Morita."""

from twinsense.approximators.sdnn.network import Sdnn, SdnnPlan

__all__ = ["Sdnn", "SdnnPlan"]

"""Learned functions from sensor readings to a vector of outputs."""

"""Functions from sensor readings to a vector of outputs, which learn from one example at a time."""

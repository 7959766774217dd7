"""The two papers' experiments, each ending in a verdict on every claim."""

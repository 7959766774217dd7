"""Running an agent in an environment: `train`, `evaluate`, and runs that keep a folder."""

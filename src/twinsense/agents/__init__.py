"""The `Agent` that users hold: its streams, its policy, and the learners that can train it."""

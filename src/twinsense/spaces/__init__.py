"""Gymnasium spaces as flat arrays. Every input to an agent is checked here."""

"""Fitting a habit to a log, in one batch, before its steps are learned from."""

"""Regressors and searches that the scorers are built from."""

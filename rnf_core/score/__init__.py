"""Scorers: each turns a `Problem` into a `Scoring`."""

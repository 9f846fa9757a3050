"""Scorers, shared causes, repeated measures and the choice of γ."""

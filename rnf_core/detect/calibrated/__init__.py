"""The calibrated detector: the probability that each label is wrong."""

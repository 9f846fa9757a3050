"""What the probabilities add up to: the number of errors, and the noise from which γ is chosen."""

import numpy as np

from rnf_core.detect.selection import noise_levels, objective

_NINETY_PERCENT = 1.645
# Set on the hard suite. `explain/detectability.py` widens the interval further.
_ALLOWANCE_PER_VARIANCE, _ALLOWANCE_PER_ERROR = 0.5, 0.3
_LARGEST_SIZE = 3.0  # in label standard deviations: one wild label must not hide all the other noise
_LEAST_NOISE = 0.5  # of the right labels' variance


def error_interval(probability: np.ndarray, rival_gaps: np.ndarray) -> tuple[float, float]:
    """The rivals' counts, widened by chance (which rows are wrong, and what share of rows is) and by an
    allowance for errors too small to see."""
    expected, variance = probability.sum(), probability @ (1 - probability)
    known_share = max(0.1, 1 - variance / max(expected * (1 - probability.mean()), 1e-9))
    chance = _NINETY_PERCENT * np.sqrt(variance / known_share)
    allowance = _ALLOWANCE_PER_VARIANCE * variance + _ALLOWANCE_PER_ERROR * expected
    low = expected + min(0, rival_gaps.min()) - chance - allowance / 3
    high = expected + max(0, rival_gaps.max()) + chance + allowance
    return max(0.0, float(low)), min(float(len(probability)), float(high))


def expected_noise(probability: np.ndarray, miss: np.ndarray, scatter: float) -> np.ndarray:
    """The root of each label's expected squared error, all in label standard deviations.

    The objective sees only proportions, so on clean data it would make much of a trace of noise. Where the
    noise is small beside the `scatter` of right labels, every row gets an equal share of the difference.
    """
    squares = probability * np.minimum(miss**2 + scatter**2, _LARGEST_SIZE**2)
    return np.sqrt(squares + max(0.0, _LEAST_NOISE * scatter**2 - squares.mean()))


def removal_count(score: np.ndarray, noise: np.ndarray) -> int:
    """The peak of the objective along the ranking. Rows with equal scores go together."""
    order = np.argsort(-score, kind="stable")
    gaps = objective(np.arange(len(order)) / len(order), noise_levels(noise[order]))
    between_ties = np.r_[True, np.diff(score[order]) < 0]
    return int(np.argmax(np.where(between_ties, gaps.round(12), -np.inf)))

"""Facts about a column of labels: their spread and their precision."""

import numpy as np
import pandas as pd

_STEPS = [multiple * 10.0**power for power in range(6, -13, -1) for multiple in (5, 1)]
PLACES = range(-9, 10)  # the powers of ten at which a number's last digit may stand
_NEAR_AN_END, _CROWD = 0.15, 0.015  # in standard deviations, and as a share of the labels


def robust_spread(values: np.ndarray) -> float:
    """The standard deviation of a normal with the same 10–90% range, widening where that is 0."""
    for tail in (0.1, 0.02, 0.0):
        low, high = np.quantile(values, [tail, 1 - tail])
        if high > low:
            return float(high - low) / 2.563
    return 1.0


def ranked(values: np.ndarray) -> np.ndarray:
    """From 1, with ties at their mean. `scipy.stats` would add a second to every start."""
    return pd.Series(values).rank().to_numpy(copy=True)


def distinct_values(values: np.ndarray) -> int:
    return len(np.unique(values[~np.isnan(values)]))


def precision(labels: np.ndarray, share: float = 0.9) -> float:
    """The coarsest round step of which this share of the labels are multiples, or 0."""
    sample = labels[labels != 0][:: max(1, len(labels) // 5_000)]
    for step in _STEPS if sample.size else ():
        if np.mean(is_multiple(sample, step) & (np.abs(sample) > step / 2)) >= share:
            return step if step <= np.ptp(labels) else min(step, 1.0)
    return 0.0


def round_to(values: np.ndarray, step: float) -> np.ndarray:
    if not step:
        return values
    return np.round(np.round(values / step) * step, max(0, int(np.ceil(-np.log10(step))))) + 0.0


def is_multiple(values: np.ndarray, step: float) -> np.ndarray:
    multiples = values / step
    return np.abs(multiples - np.round(multiples)) < 1e-6 + 1e-15 * np.abs(multiples)


def last_place(values: np.ndarray) -> np.ndarray:
    """Where each number's last digit other than 0 stands, as a position in `PLACES`."""
    sizes = np.abs(values)
    return np.sum([is_multiple(sizes, 10.0**p) & (sizes > 10.0**p / 2) for p in PLACES[1:]], axis=0)


def bounds(labels: np.ndarray) -> tuple[float, float]:
    """An end is a bound if labels crowd up to it, and labels that are never negative stay so."""
    least, most, near = float(labels.min()), float(labels.max()), _NEAR_AN_END * robust_spread(labels)
    crowd = max(3, _CROWD * len(labels))
    lower = least if np.sum(labels <= least + near) >= crowd else 0.0 if least >= 0 else -np.inf
    return lower, most if np.sum(labels >= most - near) >= crowd else np.inf


def rank_agreement(labels: np.ndarray, predicted: np.ndarray) -> float:
    """Spearman's correlation, or 0 if either is constant."""
    ranks = [ranked(each) - (len(labels) + 1) / 2 for each in (labels, predicted)]
    return float(ranks[0] @ ranks[1] / (np.linalg.norm(ranks[0]) * np.linalg.norm(ranks[1]) + 1e-12))

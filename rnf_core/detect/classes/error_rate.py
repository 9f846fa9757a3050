"""How often labels are wrong where the class is clear. docs/method.md gives the reasoning."""

import numpy as np
from scipy.special import expit, ndtri

from rnf_core.base.labels import ranked

MOST_RATE = 0.45
_RATES = np.geomspace(0.001, MOST_RATE, 60)
_USUAL_RATE, _RATE_SPREAD = 0.05, 1.2  # a log-normal prior
_BANDS, _CLEAR = 40, 0.5
_CLARITY = ndtri(0.5 + (np.arange(_BANDS) + 0.5) / _BANDS / 2) ** 1.25
# Each line is one way in which a model's own mistakes may die away as the rows get clearer.
# All start at a boundary, where it is wrong about half the time or more.
_OVERLAPS = expit(
    np.linspace(-0.4, 3, 12)[:, None, None] - np.geomspace(0.1, 1_000, 45)[:, None] * _CLARITY
).reshape(-1, _BANDS)


def error_rate(chances: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Its 5th, 50th and 95th percentiles. It is the floor that the disagreement with the labels falls to."""
    second, first = np.partition(chances, -2, axis=1)[:, -2:].T
    bands = (ranked(first - second) / (len(classes) + 1) * _BANDS).astype(int)
    differs = chances.argmax(axis=1) != classes
    misses, hits = (np.bincount(bands, each, _BANDS) for each in (differs, ~differs))
    expected = _RATES[:, None, None] + (1 - _RATES[:, None, None]) * _OVERLAPS
    # No curve fits exactly, so a large table counts for no more than a few thousand rows.
    fit = (np.log(expected) @ misses + np.log1p(-expected) @ hits) * min(1, 3_000 / len(classes))
    weights = np.exp(fit - fit.max()).sum(axis=1) * np.exp(
        -((np.log(_RATES / _USUAL_RATE) / _RATE_SPREAD) ** 2) / 2
    )
    rates = np.interp([0.05, 0.5, 0.95], (weights.cumsum() - weights / 2) / weights.sum(), _RATES)
    rates[:2] *= max(0.01, min(1, _contrast(chances) / _CLEAR)) ** 2
    return rates


def _contrast(chances: np.ndarray) -> float:
    """How far the clearest rows of the second clearest class stand out, from 0 to 1.

    Features that tell nothing also disagree with the labels at an even rate, and that is no error.
    """
    shares, falling = chances.mean(axis=0), -np.sort(-chances, axis=0)
    clearest = falling[(0.1 * shares * len(chances)).astype(int), np.arange(len(shares))]
    return float(np.sort((clearest - shares) / (1 - shares))[-2])

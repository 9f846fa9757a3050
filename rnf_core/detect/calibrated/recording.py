"""How the labels were written down: their precision, their grades, and which of them are round."""

from dataclasses import dataclass, field

import numpy as np
from scipy.stats import spearmanr

from rnf_core.base.labels import is_multiple, precision

_MOST_GRADES = 20
_BANDS_PER_DECADE = 2
_ROUND_PRIOR_ROWS = 2
_MOST_REPEATS = 0.1  # more of them above chance are the nature of the data


@dataclass(frozen=True)
class Recording:
    """With only a `step`, nothing else is known of the labels."""

    step: float = 0.0  # the precision of most labels
    finest_step: float = 0.0  # and of nearly all
    labels: np.ndarray = field(default_factory=lambda: np.empty(0))  # a sample
    has_grades: bool = False

    @classmethod
    def of(cls, labels: np.ndarray) -> "Recording":
        step, has_grades = precision(labels, share=0.55), False
        if step:
            on_scale = is_multiple(labels, step / 2)
            is_short = np.ptp(np.quantile(labels[on_scale], [0.01, 0.99])) <= _MOST_GRADES * step
            # Fractions that recur, such as averages or converted units, show that there are no fixed grades.
            has_grades = bool(
                is_short and np.isin(labels[~on_scale], _recurring(labels)).sum() < 0.01 * len(labels)
            )
        return cls(step, precision(labels), labels, has_grades)

    def between_grades(self, labels: np.ndarray) -> np.ndarray:
        """On a short scale of grades, the one-off labels that are neither a grade nor half a grade."""
        if not self.has_grades:
            return np.zeros(len(labels), dtype=bool)
        return ~is_multiple(labels, self.step / 2) & ~np.isin(labels, _recurring(self.labels))

    def round_by(self, labels: np.ndarray, factor: float) -> np.ndarray:
        """A label times 100 ends in two more zeros. This is 0 for labels that do not, and for those that
        do, one over the share of such among labels of their size: people also like round numbers."""
        if not self.finest_step:
            return np.ones(len(labels))
        unit, known = self.finest_step * factor, _band(self.labels)
        bands = _band(labels).clip(known.min() - 1, known.max() + 1) - known.min() + 1
        rounds, totals = (
            np.bincount(known - known.min() + 1, weights, np.ptp(known) + 3)
            for weights in (is_multiple(self.labels, unit), None)
        )
        shares = (rounds + _ROUND_PRIOR_ROWS / factor) / (totals + _ROUND_PRIOR_ROWS)
        return is_multiple(labels, unit) / shares[bands]


def repeat_surprise(labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For a label that equals the one above it, one over the chance of that; else 0.

    All 0 where the order of the rows means something, since neighbours then agree for good reasons.
    """
    _, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    repeats = np.r_[False, (labels[1:] == labels[:-1]) & (groups[1:] != groups[:-1])]
    changes = labels[np.r_[True, labels[1:] != labels[:-1]]][:5_000]
    excess = repeats.mean() - np.square(counts / len(labels)).sum()
    if len(np.unique(changes)) < 10 or excess > _MOST_REPEATS:
        return np.zeros(len(labels))
    if abs(spearmanr(changes[1:], changes[:-1]).statistic) > max(0.1, 3 / np.sqrt(len(changes))):
        return np.zeros(len(labels))
    # The pair itself is left out of the count, and half the chance that any two labels agree is added.
    pairs = np.sum(counts * (counts - 1)) / 2 - repeats.sum()
    others = counts[codes] - 2 + (1 + pairs) / len(labels)
    return repeats * len(labels) / np.where(repeats, others, 1)


def _recurring(labels: np.ndarray) -> np.ndarray:
    values, counts = np.unique(labels, return_counts=True)
    return values[counts >= 3]


def _band(labels: np.ndarray) -> np.ndarray:
    return np.floor(_BANDS_PER_DECADE * np.log10(np.maximum(np.abs(labels), 1e-12))).astype(int)

"""What a subject's other rows say about each of its rows."""

import numpy as np
import pandas as pd

_SHRINKAGES = (0.02, 0.1, 0.3, 1.0, 3.0, 10.0, 1e6)  # noise variance over the variance between subjects
_ROUNDS = 4


def robust_weights(residuals: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """Near 1 within two deviations of the counted rows, and falling fast beyond."""
    sizes = np.abs(residuals[counted])
    usual = max(float(np.quantile(sizes, 0.68)), 0.2 * float(sizes.mean()), 1e-12)
    return counted / (1 + np.minimum(np.abs(residuals) / (2.5 * usual), 1e6) ** 4)


def others_level(
    values: np.ndarray, counted: np.ndarray, subjects: np.ndarray, apart: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's subject's robust mean, shrunk to 0, and how widely a value falls round it, in noise widths.

    Rows with the same code in `apart`, the row itself among them, have no say in it.
    """
    counted = counted & (subjects >= 0)
    if not counted.any():
        return np.zeros(len(values)), np.ones(len(values))
    subject, values = subjects.astype(np.int64) + 1, np.where(counted, values, 0)
    own = pd.factorize(subject * (apart.max() + 2) + apart + 1)[0]
    middle = pd.Series(values).where(counted).groupby(subject).transform("median").fillna(0).to_numpy()
    weights = np.maximum(robust_weights(values - middle, counted), 0.05 * counted)
    for _ in range(_ROUNDS):
        total, mass = (
            np.bincount(subject, each)[subject] - np.bincount(own, each)[own]
            for each in (weights * values, weights)
        )
        misses = [weights @ np.abs(values - total / (mass + each)) for each in _SHRINKAGES]
        mass = np.maximum(mass, 0) + _SHRINKAGES[int(np.argmin(misses))]
        level, width = total / mass, np.sqrt(1 + 1 / mass)
        weights = robust_weights((values - level) / width, counted)
    return level, width

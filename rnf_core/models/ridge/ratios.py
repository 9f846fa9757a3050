"""A plain basis for predicting ratios: each number column as a logarithm, and blanks as the others imply."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from rnf_core.base.labels import robust_spread

_SAMPLE_ROWS, _MOST_COLUMNS, _FURTHEST = 2_000, 30, 5.0
_FEWEST_PAIRS, _LEAST_EIGENVALUE, _SWEEPS = 10, 0.03, 12


class RatioBasis:
    """It extends in straight lines, so it can predict rows that are unlike all that it has learnt from.
    `indicators` are the columns of the categories."""

    def __init__(self, numbers: Mapping[str, np.ndarray], indicators: np.ndarray, labels: np.ndarray) -> None:
        sample = slice(None, None, 1 + len(labels) // _SAMPLE_ROWS)
        cells = pd.DataFrame({name: values[sample] for name, values in numbers.items()})
        cells = cells.loc[:, cells.nunique() > 1]
        closeness = cells.rank().corrwith(pd.Series(labels[sample]).rank()).abs().fillna(0)
        self._names = closeness.nlargest(min(_MOST_COLUMNS, len(labels) // 5)).index.tolist()
        self._columns = np.empty((len(labels), len(self._names)), np.float32, order="F")
        for column, name in zip(self._columns.T, self._names, strict=True):
            column[:] = _standardised(numbers[name], cells[name].dropna().to_numpy())
        self._sample, self._indicators = sample, indicators

    def columns(self, hidden: Sequence[str] = (), rows: np.ndarray | slice = slice(0)) -> np.ndarray:
        """The intercept first. Columns that most of these `rows` lack are left out, so that the others stand
        in for them with their full weight."""
        columns = self._columns[:, [name not in hidden for name in self._names]]
        filled = _filled(columns, columns[self._sample]) if np.isnan(columns).any() else columns
        is_known = np.isnan(columns[rows]).sum(axis=0) <= len(columns[rows]) / 2
        return np.hstack([np.ones((len(filled), 1), np.float32), filled[:, is_known], self._indicators])


def _standardised(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    if np.mean(known < 0) < 0.05 and (known > 0).any():
        knee = np.quantile(known[known > 0], 0.02)
        values, known = np.log(np.maximum(values / knee, 0) + 0.5), np.log(np.maximum(known / knee, 0) + 0.5)
    return ((values - np.median(known)) / robust_spread(known)).clip(-_FURTHEST, _FURTHEST)


def _filled(columns: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """Each blank at its mean given the row's other cells, in a joint normal model."""
    frame = pd.DataFrame(sample)
    correlation = frame.corr(min_periods=_FEWEST_PAIRS).fillna(0).to_numpy()
    values, vectors = np.linalg.eigh(correlation)
    precision = (vectors / np.maximum(values, _LEAST_EIGENVALUE)) @ vectors.T
    mean, deviation = frame.mean().to_numpy(), frame.std().fillna(0).to_numpy() + 1e-3
    rows = np.flatnonzero(np.isnan(columns).any(axis=1))
    blank, scores = np.isnan(columns[rows]), np.nan_to_num((columns[rows] - mean) / deviation)
    # Conjugate gradients, for all rows at once.
    residual = direction = -(scores @ precision) * blank
    for _ in range(min(_SWEEPS, blank.sum(axis=1).max())):
        pushed, size = direction @ precision * blank, (residual**2).sum(axis=1, keepdims=True)
        step = size / ((direction * pushed).sum(axis=1, keepdims=True) + 1e-12)
        scores, residual = scores + step * direction, residual - step * pushed
        direction = residual + (residual**2).sum(axis=1, keepdims=True) / (size + 1e-12) * direction
    filled = columns.copy()
    filled[rows] = (scores * deviation + mean).clip(-_FURTHEST, _FURTHEST)
    return filled

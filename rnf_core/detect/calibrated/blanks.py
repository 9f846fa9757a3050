"""How much less a prediction can be trusted when one of the row's features is blank."""

import numpy as np

from rnf_core.detect.contract import Problem

_SAMPLE_ROWS, _BINS = 2_000, 10
_PRIOR_ROWS = 5
_MEDIAN_SQUARE = 0.455  # of a standard normal


class BlankVariance:
    """For each column, the variance of the predictions that it accounts for. Where the column has many
    blanks, what those rows really miss by takes over."""

    def __init__(self, problem: Problem, mean: np.ndarray, miss: np.ndarray, weights: np.ndarray) -> None:
        self._names, self._most = list(problem.numbers), 2 * float(mean.var())
        rows = slice(None, None, max(1, len(mean) // _SAMPLE_ROWS))
        numbers = [problem.numbers[name][rows] for name in self._names]
        levels = [*map(_binned, numbers), *problem.features.categories[rows].T]
        self._variances = np.array([_between_levels(mean[rows], codes) for codes in levels])
        if numbers:  # two columns that matter by their difference say little one by one
            linear = self._variances[: len(numbers)]
            np.maximum(linear, _linear_parts(mean[rows], numbers), out=linear)
        usual = np.median(miss[rows] ** 2)
        for column, blank in enumerate(self._blanks(problem)):
            if count := weights[blank].sum():
                seen = max(0, np.median(miss[blank] ** 2) - usual) / _MEDIAN_SQUARE
                self._variances[column] += (seen - self._variances[column]) * count / (count + _PRIOR_ROWS)

    def __call__(self, problem: Problem) -> np.ndarray:
        total = np.zeros(len(problem.labels))
        for variance, blank in zip(self._variances, self._blanks(problem), strict=True):
            total[blank] += variance
        return np.minimum(total, self._most)

    def _blanks(self, problem: Problem) -> list[np.ndarray]:
        known = np.zeros(len(problem.labels), dtype=bool)
        numbers = (
            np.isnan(problem.numbers[name]) if name in problem.numbers else known for name in self._names
        )
        return [*numbers, *(problem.features.categories.T < 0)]


def _binned(values: np.ndarray) -> np.ndarray:
    known = np.sort(values[~np.isnan(values)])
    return np.where(np.isnan(values), -1, np.searchsorted(known, values) * _BINS // max(1, len(known)))


def _between_levels(mean: np.ndarray, codes: np.ndarray) -> float:
    """The variance of the levels' means, less what chance would give."""
    mean, codes = mean[codes >= 0], codes[codes >= 0]
    levels = len(np.unique(codes))
    if levels >= len(codes):
        return 0.0
    within = mean - (np.bincount(codes, mean) / np.maximum(np.bincount(codes), 1))[codes]
    return max(0.0, float(mean.var() - within @ within / (len(codes) - levels)))


def _linear_parts(mean: np.ndarray, numbers: list[np.ndarray]) -> np.ndarray:
    """The squared coefficients of a ridge regression on the standardised columns."""
    columns = np.zeros((len(numbers), len(mean)))
    for column, values in zip(columns, numbers, strict=True):
        if (known := ~np.isnan(values)).any():
            low, high = np.quantile(values[known], [0.01, 0.99])
            clipped = (values[known].clip(low, high) - low) / (high - low or 1)
            column[known] = (clipped - clipped.mean()) / (clipped.std() or 1)
    gram = columns @ columns.T + 0.01 * len(mean) * np.eye(len(columns))
    return np.square(np.linalg.solve(gram, columns @ (mean - mean.mean())))

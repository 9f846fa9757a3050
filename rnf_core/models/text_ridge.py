"""A ridge regression on a text's many components, which predicts each row as if its group were left out."""

from collections.abc import Callable

import numpy as np
import pandas as pd

_PENALTIES = 2.0 ** np.arange(-6, 7, 1.5)  # times a row's mean squared length


class TextRidge:
    """It is decomposed once, so that each later fit costs two products."""

    def __init__(self, words: np.ndarray, groups: np.ndarray) -> None:
        self._mean = words.mean(axis=0)
        centred = words - self._mean
        sizes, self._directions = np.linalg.eigh(centred.T @ centred)
        self._sizes, self._turned = np.maximum(sizes, 0), centred @ self._directions
        self._penalties = _PENALTIES * self._sizes.sum() / len(words) + 1e-6
        self._leverages = self._turned**2 @ (1 / (self._sizes[:, None] + self._penalties)).astype(np.float32)
        self._leverages = (self._leverages + 1 / len(words)).clip(max=1 - 1e-4)
        self._groups = [rows for rows in pd.Series(groups).groupby(groups).indices.values() if len(rows) > 1]
        self._last: np.ndarray | None = None

    def fit(
        self, target: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
        """Each row's left-out prediction, and a function that predicts other rows.

        A label that is distrusted gives way to its last prediction, which acts much as a weight would.
        """
        trust = np.minimum(weights / np.quantile(weights, 0.75), 1)
        middle = np.average(target, weights=weights)
        taught = trust * target + (1 - trust) * (
            middle if self._last is None else self._last.clip(target.min(), target.max())
        )
        middle = taught.mean()
        moments = self._turned.T @ (taught - middle).astype(np.float32)
        coefficients = (moments[:, None] / (self._sizes[:, None] + self._penalties)).astype(np.float32)
        residuals = (taught - middle)[:, None] - self._turned @ coefficients
        left_out = residuals / (1 - self._leverages)
        for rows in self._groups:
            left_out[rows] = self._without(rows, residuals[rows])
        best = int((weights @ np.square(target[:, None] - taught[:, None] + left_out)).argmin())
        self._last, slopes = taught - left_out[:, best], self._directions @ coefficients[:, best]
        return self._last, lambda words: middle + (words - self._mean) @ slopes

    def _without(self, rows: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        """A group's residuals once all of it is left out, with a column for each penalty."""
        part, columns = self._turned[rows].astype(float), []
        for penalty, residual in zip(self._penalties, residuals.T, strict=True):
            scaled = np.column_stack(
                [part / np.sqrt(self._sizes + penalty), np.full(len(rows), len(self._turned) ** -0.5)]
            )
            if len(rows) <= scaled.shape[1]:
                columns.append(np.linalg.solve((1 + 1e-4) * np.eye(len(rows)) - scaled @ scaled.T, residual))
            else:
                inner = (1 + 1e-4) * np.eye(scaled.shape[1]) - scaled.T @ scaled
                columns.append(residual + scaled @ np.linalg.solve(inner, scaled.T @ residual))
        return np.column_stack(columns)

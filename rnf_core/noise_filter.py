"""The audit as a step in an imbalanced-learn pipeline."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator

from rnf_core.api import audit


class NoiseFilter(BaseEstimator):
    """Drops the rows that γ removes, and those with no usable label. The options are those of `audit`.

    After fitting, `result_` is the audit and `sample_indices_` the positions of the kept rows.
    """

    def __init__(
        self,
        method: str = "auto",
        *,
        random_state: int | None = 0,
        gamma: float | None = None,
        model: Any = None,
        parts: int = 5,
        neighbours: int | None = None,
        rounds: int | None = None,
        threshold: float | None = None,
        grid: Mapping[str, Sequence[Any]] | None = None,
    ) -> None:
        self.method = method
        self.random_state = random_state
        self.gamma = gamma
        self.model = model
        self.parts = parts
        self.neighbours = neighbours
        self.rounds = rounds
        self.threshold = threshold
        self.grid = grid

    def fit(self, X: Any, y: Any, groups: Any = None) -> "NoiseFilter":
        self.result_ = audit(X, y, groups=groups, **self.get_params(deep=False))
        self.sample_indices_ = np.flatnonzero(~self.result_.removed & ~np.isnan(self.result_.scores))
        return self

    def fit_resample(self, X: Any, y: Any, groups: Any = None) -> tuple[Any, Any]:
        """The kept rows of X and y, in their own types: frames stay frames."""
        kept = self.fit(X, y, groups).sample_indices_
        return _take(X, kept), _take(y, kept)


def _take(data: Any, rows: np.ndarray) -> Any:
    if isinstance(data, list | tuple):
        return [data[row] for row in rows]
    if issparse(data):
        return data.tocsr()[rows]
    return getattr(data, "iloc", data)[rows]

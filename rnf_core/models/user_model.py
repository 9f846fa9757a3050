"""Running a scikit-learn model that the user brought."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from rnf_core.base.errors import InputError


@dataclass(frozen=True)
class ModelRows:
    """Some rows, both encoded as numbers and in the user's own columns."""

    values: np.ndarray
    cells: pd.DataFrame | None

    def __getitem__(self, rows: np.ndarray) -> "ModelRows":
        return ModelRows(self.values[rows], None if self.cells is None else self.cells.iloc[rows])


def fitted_copy(
    model: Any, rows: ModelRows, labels: np.ndarray, seed: int, method: str = "predict"
) -> Callable[[ModelRows], np.ndarray]:
    """Fits a copy, and returns its way to predict.

    It gets the encoded numbers, which any model can take. One that refuses them, as a pipeline that
    picks columns by name does, gets the user's own columns.
    """
    if not all(hasattr(model, name) for name in ("fit", "predict", "get_params")):
        raise InputError(
            "model must be a scikit-learn regressor, such as Ridge(), or for classes a classifier."
        )
    copy, takes_cells = _seeded(model, seed), False
    try:
        copy.fit(rows.values, labels)
    except (AttributeError, LookupError, TypeError, ValueError):
        if rows.cells is None:
            raise
        copy, takes_cells = _seeded(model, seed), True
        copy.fit(rows.cells, labels)

    def predict(queries: ModelRows) -> np.ndarray:
        predictions = np.asarray(getattr(copy, method)(queries.cells if takes_cells else queries.values))
        if not np.isfinite(predictions).all():
            raise InputError("The model predicted values that are not finite. Use another model.")
        return predictions.ravel() if method == "predict" else predictions

    return predict


def class_scorer(
    model: Any, rows: ModelRows, classes: np.ndarray, size: int, seed: int
) -> Callable[[ModelRows], np.ndarray]:
    """Fits a copy, and returns its score for each of `size` classes. A regressor is fitted once a class."""
    from sklearn.base import is_classifier

    present, codes = np.unique(classes, return_inverse=True)
    indicators = np.eye(len(present))
    if len(present) < 2:
        parts, method = [lambda queries: np.ones(len(queries.values))], ""
    elif hasattr(model, "__sklearn_tags__") and is_classifier(model):
        method = next(
            name for name in ("predict_proba", "decision_function", "predict") if hasattr(model, name)
        )
        parts = [fitted_copy(model, rows, codes, seed, method)]
    else:
        parts, method = [fitted_copy(model, rows, marks[codes], seed) for marks in indicators], ""

    def scores(queries: ModelRows) -> np.ndarray:
        found = np.column_stack([part(queries) for part in parts])
        if method == "decision_function":
            found = softmax(np.c_[-found, found] if found.shape[1] == 1 else found, axis=1)
        every = np.zeros((len(found), size), np.float32)
        every[:, present] = indicators[found.ravel().astype(int)] if method == "predict" else found
        return every

    return scores


def _seeded(model: Any, seed: int) -> Any:
    """A copy, seeded wherever the user left `random_state` open."""
    from sklearn.base import clone

    copy = clone(model)
    open_seeds = [n for n, value in copy.get_params().items() if n.endswith("random_state") and value is None]
    copy.set_params(**dict.fromkeys(open_seeds, seed))
    return copy

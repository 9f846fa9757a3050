"""Running a scikit-learn regressor that the user brought."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rnf_core.base.errors import InputError


@dataclass(frozen=True)
class ModelRows:
    """Some rows, both encoded as numbers and in the user's own columns."""

    values: np.ndarray
    cells: pd.DataFrame | None

    def __getitem__(self, rows: np.ndarray) -> "ModelRows":
        return ModelRows(self.values[rows], None if self.cells is None else self.cells.iloc[rows])


def fitted_copy(
    model: Any, rows: ModelRows, labels: np.ndarray, seed: int
) -> Callable[[ModelRows], np.ndarray]:
    """Fits a copy, and returns its way to predict.

    It gets the encoded numbers, which any regressor can take. One that refuses them, as a pipeline that
    picks columns by name does, gets the user's own columns.
    """
    if not all(hasattr(model, method) for method in ("fit", "predict", "get_params")):
        raise InputError("model must be a scikit-learn regressor, such as Ridge().")
    copy, takes_cells = _seeded(model, seed), False
    try:
        copy.fit(rows.values, labels)
    except (AttributeError, LookupError, TypeError, ValueError):
        if rows.cells is None:
            raise
        copy, takes_cells = _seeded(model, seed), True
        copy.fit(rows.cells, labels)

    def predict(queries: ModelRows) -> np.ndarray:
        predictions = np.ravel(copy.predict(queries.cells if takes_cells else queries.values))
        if not np.isfinite(predictions).all():
            raise InputError("The model predicted values that are not finite. Use another model.")
        return predictions

    return predict


def _seeded(model: Any, seed: int) -> Any:
    """A copy, seeded wherever the user left `random_state` open."""
    from sklearn.base import clone

    copy = clone(model)
    open_seeds = [n for n, value in copy.get_params().items() if n.endswith("random_state") and value is None]
    copy.set_params(**dict.fromkeys(open_seeds, seed))
    return copy

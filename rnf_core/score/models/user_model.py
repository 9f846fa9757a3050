"""Running a scikit-learn regressor that the user brought."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rnf_core.base.errors import InputError


def fit_and_predict(
    model: Any, values: np.ndarray, labels: np.ndarray, queries: np.ndarray, seed: int
) -> np.ndarray:
    return fitted_copy(model, values, labels, seed)(queries)


def fitted_copy(
    model: Any, values: np.ndarray, labels: np.ndarray, seed: int
) -> Callable[[np.ndarray], np.ndarray]:
    """Fits a copy, seeded wherever the user left `random_state` open, and returns its way to predict."""
    from sklearn.base import clone

    if not all(hasattr(model, method) for method in ("fit", "predict", "get_params")):
        raise InputError("model must be a scikit-learn regressor, such as Ridge().")
    copy = clone(model)
    open_seeds = [n for n, value in copy.get_params().items() if n.endswith("random_state") and value is None]
    copy.set_params(**dict.fromkeys(open_seeds, seed))
    copy.fit(values, labels)

    def predict(queries: np.ndarray) -> np.ndarray:
        predictions = np.ravel(copy.predict(queries))
        if not np.isfinite(predictions).all():
            raise InputError("The model predicted values that are not finite. Use another model.")
        return predictions

    return predict

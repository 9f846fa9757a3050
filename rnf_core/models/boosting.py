"""Gradient-boosted trees, out of fold. They carry large tables, where the other models only sample."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

from rnf_core.base.parallel import run_tasks

_MOST_ROWS = 500_000  # so few trees learn no more from further rows
_LEARNING = 12.6  # the rate times the number of trees


def boosted(
    values: np.ndarray, target: np.ndarray, weights: np.ndarray, folds: np.ndarray, trees: int, seed: int
) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    """Each row's prediction, and the folds' mean prediction for other rows."""
    unseen = [folds == fold for fold in np.unique(folds)]
    # Passing weights would double the time, so a row takes part with a chance equal to its weight.
    share = min(1, _MOST_ROWS / len(target))
    taking_part = np.random.default_rng(seed).random(len(target)) < share * weights / weights.max()
    tasks = (
        (values[~rows & taking_part], target[~rows & taking_part], values[rows], trees, seed)
        for rows in unseen
    )
    results = run_tasks(_fit_fold, tasks)
    predictions = np.empty(len(target))
    for rows, (result, _) in zip(unseen, results, strict=True):
        predictions[rows] = result
    return predictions, lambda queries: np.mean([model.predict(queries) for _, model in results], axis=0)


def _fit_fold(
    values: np.ndarray, target: np.ndarray, queries: np.ndarray, trees: int, seed: int
) -> tuple[np.ndarray, Any]:
    if not len(target):
        values, target = np.zeros((2, values.shape[1])), np.zeros(2)
    model = HistGradientBoostingRegressor(
        learning_rate=_LEARNING / trees,
        max_iter=trees,
        min_samples_leaf=10,
        l2_regularization=2,
        early_stopping=False,
        random_state=seed,
    )
    # A fold to a core: threads inside one fit stall badly whenever anything else is running.
    with threadpool_limits(1, "openmp"):
        return model.fit(values, target).predict(queries), model

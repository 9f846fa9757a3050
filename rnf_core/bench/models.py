"""The paper's four test models, trained on what a filter kept."""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.ensemble import RandomForestRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVR

MODELS = {"knn": "kNN", "svr": "SVR", "gp": "Gaussian process", "forest": "Random forest"}
GP_ROWS = 1_000


def predict(
    model: str, values: np.ndarray, labels: np.ndarray, queries: np.ndarray, seed: int = 0
) -> np.ndarray:
    if model == "gp":
        rows = np.random.default_rng(seed).permutation(len(labels))[:GP_ROWS]
        return _gaussian_process(values[rows], labels[rows], queries)
    estimators: dict[str, Any] = {
        "knn": KNeighborsRegressor(min(5, len(labels))),
        "svr": SVR(),
        "forest": RandomForestRegressor(
            50, max_features=1.0 if values.shape[1] <= 50 else "sqrt", random_state=seed
        ),
    }
    return estimators[model].fit(values, labels).predict(queries)


def _gaussian_process(values: np.ndarray, labels: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """An RBF kernel whose length and noise maximise the marginal likelihood over a grid.

    One eigendecomposition serves every noise level, which makes it many times quicker than scikit-learn's.
    """
    squares = cdist(values, values, "sqeuclidean")
    centred, noises = labels - labels.mean(), np.logspace(-5, 2, 36)[:, None]
    fits = []
    for width in (squares.mean() or 1) * np.array([0.5, 2, 8]):
        spectrum, basis = np.linalg.eigh(np.exp(-squares / width))
        variances, projected = spectrum.clip(0) + noises, basis.T @ centred
        misfit = (projected**2 / variances).sum(axis=1) + 1e-300
        losses = len(labels) * np.log(misfit) + np.log(variances).sum(axis=1)
        fits.append((losses.min(), width, basis @ (projected / variances[losses.argmin()])))
    _, width, dual = min(fits, key=lambda fit: fit[0])
    return labels.mean() + np.exp(-cdist(queries, values, "sqeuclidean") / width) @ dual

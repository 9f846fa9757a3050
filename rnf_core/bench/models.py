"""The paper's four test models, trained on what a filter kept."""

from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack
from scipy.spatial.distance import cdist
from sklearn.ensemble import RandomForestRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVR

MODELS = {"knn": "kNN", "svr": "SVR", "gp": "Gaussian process", "forest": "Random forest"}
GP_ROWS = 1_000
GP_WIDTHS = np.array([0.5, 2, 8])  # in mean squared distances
GP_NOISES = np.logspace(-5, 2, 36)  # in signal variances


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
    """An RBF kernel whose length and noise maximise the marginal likelihood over a grid."""
    squares, centred = cdist(values, values, "sqeuclidean"), labels - labels.mean()
    _, noise, width = min(
        (*_likeliest_noise(np.exp(-squares / width), centred), width)
        for width in (squares.mean() or 1) * GP_WIDTHS
    )
    dual = cho_solve(cho_factor(np.exp(-squares / width) + noise * np.eye(len(labels))), centred)
    return labels.mean() + np.exp(-cdist(queries, values, "sqeuclidean") / width) @ dual


def _likeliest_noise(kernel: np.ndarray, centred: np.ndarray) -> tuple[float, float]:
    """The least loss (−2 log likelihood, constants aside) and its noise.

    Tridiagonalising the kernel bordered by the labels turns them onto the first axis. Each noise level then
    costs O(n): eliminating from the far end, the pivots give the determinant and the last one the misfit.
    """
    rows = len(centred)
    bordered = np.block([[np.zeros(1), centred], [centred[:, None], kernel]])
    work = int(lapack.dsytrd_lwork(rows + 1, lower=True)[0])
    _, diagonal, beside, _, _ = lapack.dsytrd(bordered, lower=True, lwork=work)
    pivots = diagonal[1:, None] + GP_NOISES
    for row in range(rows - 2, -1, -1):
        pivots[row] -= beside[row + 1] ** 2 / pivots[row + 1]
    losses = np.log(pivots).sum(axis=0) - rows * np.log(pivots[0])
    return losses.min(), GP_NOISES[losses.argmin()]

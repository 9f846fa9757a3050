"""What the ensemble tells the mixture about each row."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Prediction:
    """Out of fold, and on the modelling scale."""

    mean: np.ndarray
    covariates: np.ndarray  # the columns on which the log width is regressed
    extra_variance: np.ndarray  # for blank features and for extrapolation

    def __getitem__(self, rows: np.ndarray | slice) -> "Prediction":
        return Prediction(self.mean[rows], self.covariates[rows], self.extra_variance[rows])


class Spline:
    """A piecewise linear basis in the prediction."""

    def __init__(self, means: np.ndarray, quantiles: np.ndarray, least_gap: float) -> None:
        # Among rows with equal features, left-out predictions differ only by mirroring each row's own label.
        # Knots too close together would let a curve read that label back.
        self._knots = [means.min()]
        for candidate in np.quantile(means, quantiles):
            if candidate - self._knots[-1] >= least_gap:
                self._knots.append(candidate)
        self.size = len(self._knots)

    def basis(self, means: np.ndarray) -> np.ndarray:
        return np.column_stack([np.interp(means, self._knots, peak) for peak in np.eye(self.size)])

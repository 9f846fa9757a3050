"""How far off each prediction may be: the covariates of the width, and the variance added to it."""

from typing import NamedTuple

import numpy as np

from rnf_core.detect.calibrated.blanks import BlankVariance
from rnf_core.detect.calibrated.prediction import Prediction
from rnf_core.detect.contract import Problem
from rnf_core.models.forest import Forest

_LOG_OFFSET, _LARGEST_MISS = 0.3, 20  # in median misses, so that neither a hit nor an error dominates a log
_NO_CONSENSUS = 5.0  # the covariate's value, large so that the ridge hardly holds it back
_MOST_UNCERTAINTY = 0.5  # of the labels' variance
_USUAL_UNCERTAINTY = 0.98  # a quantile: the width's regression has too few rows beyond it


class Predictions(NamedTuple):
    """What the models say of some rows."""

    mean: np.ndarray  # within the range of the labels
    unbounded: np.ndarray
    members: list[np.ndarray]
    deviation: np.ndarray | None  # the Gaussian process's
    agreed: np.ndarray | None  # the consensus of repeated reports

    @property
    def uncertainty(self) -> np.ndarray:
        """The variance that comes from the models, and not from the labels."""
        return np.var(self.members, axis=0) + (0 if self.deviation is None else self.deviation**2)


class Uncertainty:
    def __init__(
        self, problem: Problem, own: Predictions, target: np.ndarray, weights: np.ndarray, forest: Forest
    ) -> None:
        miss = np.abs(target - own.mean)
        inliers = miss[weights >= 0.1 * weights.max()]
        usual = max(float(np.median(inliers)), 0.05 * float(np.average(miss, weights=weights)), 1e-6)
        self._offset, self._forest, self._weights = _LOG_OFFSET * usual, forest, weights
        log_miss = np.log(np.minimum(miss, _LARGEST_MISS * usual) + self._offset)
        self._quantities = np.array([log_miss, own.mean, own.mean**2])
        self._usual_uncertainty = np.quantile(own.uncertainty, _USUAL_UNCERTAINTY)
        # However odd its features, a right label is still one of the labels.
        self._most_uncertainty = _MOST_UNCERTAINTY * float(target.var())
        self._blanks = BlankVariance(problem, own.mean, miss, weights)

    def prediction(
        self, problem: Problem, spread: Predictions, new_values: np.ndarray | None = None
    ) -> Prediction:
        """Of the forest's own rows, or of those whose features are given."""
        extrapolation = (spread.uncertainty - self._usual_uncertainty).clip(0, self._most_uncertainty)
        extra = self._blanks(problem) + extrapolation + np.square(spread.unbounded - spread.mean)
        if spread.agreed is not None:
            # Among repeated reports a habit of missing marks a bad source, not a wide scatter.
            alone = np.isnan(spread.agreed)
            return Prediction(spread.mean, _NO_CONSENSUS * alone[:, None], extra * alone)
        local_miss, local_mean, local_square = (
            self._forest.smooth(self._quantities, self._weights)
            if new_values is None
            else self._forest.smooth_at(new_values, self._quantities, self._weights)
        )
        steepness = np.sqrt(np.maximum(local_square - local_mean**2, 0))
        covariates = [
            local_miss,
            *(np.log(each + self._offset) for each in (steepness, np.std(spread.members, axis=0))),
        ]
        if spread.deviation is not None:
            covariates.append(np.log(spread.deviation))
        return Prediction(spread.mean, np.column_stack(covariates), extra)

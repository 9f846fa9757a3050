"""How right labels fall around their predictions: a tilted Student-t with a learnt centre, width and tail."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, stdtrit

from rnf_core.detect.calibrated.label_scale import LabelScale
from rnf_core.detect.calibrated.marginal import Marginal
from rnf_core.detect.calibrated.prediction import Prediction, Spline

_NODES = (np.arange(16) + 0.5) / 16  # the quadrature that normalises the tilt
_KNOT_QUANTILES = np.array([0.1, 0.35, 0.65, 0.9, 1])
_STEP_FLOOR = 0.45  # in steps of the labels' precision: rounding alone scatters a label this much
# Ridge penalties, in rows' worth. Set on the development labels.
_WIDTH_PRIOR_ROWS, _CENTRE_PRIOR_ROWS = 10.0, 5.0
_PIVOT = 0.8  # the quantile that stays in place when the degrees of freedom change


class Design(NamedTuple):
    """What does not change while the parameters do."""

    mean: np.ndarray
    columns: np.ndarray  # a constant, the spline's basis, the covariates
    fixed_variance: np.ndarray


class Located(NamedTuple):
    """Each row's distribution under the present parameters."""

    design: Design
    centre: np.ndarray
    width: np.ndarray
    nodes: np.ndarray
    node_tilts: np.ndarray
    normaliser: np.ndarray


class ResidualModel:
    def __init__(
        self,
        scaled: np.ndarray,
        prediction: Prediction,
        scale: LabelScale,
        floors: tuple[float, float],
        marginal: Marginal,
        freedom: float,
    ) -> None:
        """The width has two `floors`: the labels' precision, and one on the modelling scale."""
        self._step, self._finest = floors
        self._scale, self._marginal, self.freedom = scale, marginal, freedom
        usual_miss = float(np.median(np.abs(scaled - prediction.mean))) + 1e-6
        self._spline = Spline(prediction.mean, _KNOT_QUANTILES, least_gap=usual_miss)
        self._usual_covariates = prediction.covariates.mean(axis=0)
        self._log_width = np.zeros(1 + self._spline.size + prediction.covariates.shape[1])
        self._log_width[0] = np.log(usual_miss / stdtrit(freedom, 0.75))
        self._shift = np.zeros(self._spline.size)

    def design(self, prediction: Prediction) -> Design:
        mean = prediction.mean
        columns = [
            np.ones(len(mean)),
            self._spline.basis(mean),
            prediction.covariates - self._usual_covariates,
        ]
        rounding = _STEP_FLOOR * self._step * self._scale.slope(self._scale.inverse(mean))
        return Design(
            mean, np.column_stack(columns), rounding**2 + self._finest**2 + prediction.extra_variance
        )

    def centre_and_width(self, design: Design) -> tuple[np.ndarray, np.ndarray]:
        learnt = np.exp(2 * (design.columns @ self._log_width).clip(-12, 5))
        return design.mean + self._basis(design) @ self._shift, np.sqrt(learnt + design.fixed_variance)

    def locate(self, design: Design) -> Located:
        centre, width = self.centre_and_width(design)
        nodes = centre[:, None] + width[:, None] * stdtrit(self.freedom, _NODES)
        tilts = self._marginal.tilt(nodes)
        return Located(design, centre, width, nodes, tilts, tilts.mean(axis=1))

    def density(self, scaled: np.ndarray, located: Located, blur: np.ndarray | None = None) -> np.ndarray:
        """`scaled` may hold several lines of values. `blur` is a further variance for each."""
        width = located.width if blur is None else np.sqrt(located.width**2 + blur)
        untilted = student((scaled - located.centre) / width, self.freedom) / width
        return untilted * self._marginal.tilt(scaled) / located.normaliser

    def set_freedom(self, freedom: float) -> None:
        self._log_width[0] += np.log(stdtrit(self.freedom, _PIVOT) / stdtrit(freedom, _PIVOT))
        self.freedom = freedom

    def update(self, scaled: np.ndarray, located: Located, weights: np.ndarray) -> None:
        """One Fisher scoring step each for the width, the centre and the tilt."""
        freedom, width, columns = self.freedom, located.width, located.design.columns
        node_weights = located.node_tilts / located.node_tilts.sum(axis=1, keepdims=True)
        residual, at_nodes = ((scaled - located.centre) / width).clip(-1e9, 1e9), stdtrit(freedom, _NODES)
        influence, node_influence = ((freedom + 1) * t / (freedom + t**2) for t in (residual, at_nodes))
        node_score = node_influence * at_nodes - np.mean(node_influence * at_nodes)
        learnt_share = 1 - located.design.fixed_variance / width**2

        ridge = np.r_[0, np.full(columns.shape[1] - 1, _WIDTH_PRIOR_ROWS)]
        score = columns.T @ (weights * learnt_share * (influence * residual - 1 - node_weights @ node_score))
        information = (columns.T * (weights * learnt_share**2)) @ columns * 2 * freedom / (freedom + 3)
        step = np.linalg.solve(information + np.diag(ridge + 0.5), score - ridge * self._log_width)
        self._log_width += step.clip(-1, 1)

        basis, stiffness = self._basis(located.design), _CENTRE_PRIOR_ROWS / np.median(width) ** 2
        score = basis.T @ (weights / width * (influence - node_weights @ node_influence))
        information = (basis.T * (weights / width**2)) @ basis + stiffness * np.eye(self._spline.size)
        self._shift += np.linalg.solve(information, score - stiffness * self._shift)
        self._marginal.update(weights, located.nodes, node_weights)

    def _basis(self, design: Design) -> np.ndarray:
        return design.columns[:, 1 : 1 + self._spline.size]


def student(residual: np.ndarray, freedom: float) -> np.ndarray:
    peak = np.exp(gammaln((freedom + 1) / 2) - gammaln(freedom / 2)) / np.sqrt(freedom * np.pi)
    return peak * (1 + np.square(residual.clip(-1e50, 1e50)) / freedom) ** (-(freedom + 1) / 2)

"""Right and wrong labels as a mixture, fitted by EM. docs/method.md gives the model."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from rnf_core.base.labels import robust_spread
from rnf_core.detect.calibrated.error_kinds import FACTORS, ROW_ABOVE, STRAYS, WILD, Miss
from rnf_core.detect.calibrated.label_scale import LabelScale
from rnf_core.detect.calibrated.marginal import Marginal
from rnf_core.detect.calibrated.point_masses import PointMasses
from rnf_core.detect.calibrated.prediction import Prediction
from rnf_core.detect.calibrated.recording import Recording
from rnf_core.detect.calibrated.residuals import Design, Located, ResidualModel

PRIOR = np.array([kind.prior for kind in STRAYS] + [kind.prior for kind in FACTORS])
PRIOR /= PRIOR.sum()
_IS_MODERATE = np.array([kind not in (ROW_ABOVE, WILD) for kind in STRAYS] + [False] * len(FACTORS))
_IS_BEYOND_MISFIT = np.array([kind is ROW_ABOVE for kind in STRAYS] + [kind.factor >= 10 for kind in FACTORS])
_FINEST_SCATTER = 0.005  # no model is trusted to finer than this share of the labels' spread
_RIGHT_BETWEEN_GRADES, _WRONG_BETWEEN_GRADES = 0.002, (0.002, 0.9)  # a share, and the limits of one
_TINY = 1e-300
# Set on the development labels and the hard suite.
_FREEDOM_LIMITS, _FREEDOM_PRIOR = (4.0, 40.0), (8.0, 0.35)  # a log-normal's median and deviation
_START_RATES = (0.1, 0.4)
_PRIOR_RATE, _MOST_PRIOR_ERRORS, _KINDS_PRIOR_ERRORS = 1 / 150, 5, 5
_UNRELATED_FROM = 0.3
_MOST_LIFT, _HALF_LIFT_RATE = 0.9, 0.03  # in log odds, and the rate of errors that earns half of it


@dataclass(frozen=True)
class Assumptions:
    """`unrelated` is the share of right labels that would owe nothing to the prediction, were the features
    useless. `misfit` is the share of rows that may look like moderate errors only because the model is
    imperfect. `freedom` fixes the Student-t's degrees of freedom, which are otherwise learnt."""

    unrelated: float = 0.2
    freedom: float | None = None
    iterations: int = 25
    misfit: float = 0.018
    repeats: bool = False  # the predictions are the consensus of repeated reports


class Observed(NamedTuple):
    labels: np.ndarray
    prediction: Prediction
    repeat_surprise: np.ndarray

    def take(self, rows: np.ndarray | slice, labels: np.ndarray | None = None) -> "Observed":
        """Some of the rows, with their own labels or with others in their place."""
        if labels is None:
            return Observed(self.labels[rows], self.prediction[rows], self.repeat_surprise[rows])
        return Observed(labels, self.prediction[rows], np.zeros(len(labels)))


class _Points(NamedTuple):
    """The labels as the densities need them. Densities are per unit of the label."""

    design: Design
    scaled: np.ndarray
    slope: np.ndarray
    mass: np.ndarray  # which point mass the label is, or −1


class _Errors(NamedTuple):
    """The parts of the wrong labels' densities that no parameter changes, with a line for each kind."""

    strays: np.ndarray
    undone: np.ndarray  # label / factor, on the modelling scale
    undone_blur: np.ndarray
    undone_weight: np.ndarray


def inlier_labels(labels: np.ndarray, trust: np.ndarray) -> np.ndarray:
    """Those more likely right than wrong, and never fewer than half."""
    return labels[trust >= min(0.5, np.median(trust))]


class Mixture:
    def __init__(
        self,
        observed: Observed,
        trust: np.ndarray,
        scale: LabelScale,
        recording: Recording,
        assumed: Assumptions,
    ) -> None:
        """`trust` is the starting belief in each label."""
        labels, prediction, _ = observed
        self.scale, self.recording = scale, recording
        inliers, scaled = inlier_labels(labels, trust), scale.forward(labels)
        self._spread = max(robust_spread(inliers), inliers.clip(*np.quantile(inliers, [0.005, 0.995])).std())
        self._has_ratios = bool(np.mean(inliers < 0) < 0.1)
        variance = trust @ np.square(scaled - np.average(scaled, weights=trust))
        unexplained = min(1.0, trust @ np.square(scaled - prediction.mean) / (variance + _TINY))
        self._unrelated = assumed.unrelated * max(0, unexplained - _UNRELATED_FROM) / (1 - _UNRELATED_FROM)

        finest, misses = _FINEST_SCATTER, np.abs(labels - scale.inverse(prediction.mean))
        if assumed.repeats and (misses := misses[misses > 1e-9 * self._spread]).size:
            # Among repeated reports a right label agrees exactly, and errors are on a scale of their own.
            finest, self._spread = 1e-6, 1.5 * float(np.median(misses))
        self._mass_width = recording.step or 1e-3 * self._spread
        self._masses = PointMasses(labels, prediction.mean, trust)
        smooth = self._masses.which(labels) < 0
        step = recording.step * float(np.median(scale.slope(labels[smooth])))
        self._marginal = Marginal(scaled, trust * smooth, step)
        freedom = assumed.freedom or _FREEDOM_PRIOR[0]
        floors = recording.step, finest
        self._residuals = ResidualModel(
            scaled[smooth], prediction[smooth], scale, floors, self._marginal, freedom
        )
        self._rate, self._kinds = float(np.clip(1 - trust.mean(), *_START_RATES)), PRIOR.copy()
        self.log_likelihood = self._fit(observed, assumed)

    def log_odds(self, observed: Observed) -> np.ndarray:
        """The posterior log odds that each label is wrong."""
        points, chances = self._points(observed), self._masses.chances(observed.prediction.mean)
        located = self._residuals.locate(points.design)
        right = np.add(*self._right(points, located, chances))
        wrong = self._kinds @ self._wrong(self._errors(observed, points), located, chances) + _TINY
        prior = self._prior_odds(self.recording.between_grades(observed.labels))
        return np.log(prior) + np.log(wrong) - np.log(right)

    def lifted(self, log_odds: np.ndarray) -> np.ndarray:
        """Where there are errors, the small ones pass for scatter and widen it, and doubtful rows look safe.
        The lift is for the result alone: fed to the next pass, it would change the order."""
        return log_odds + _MOST_LIFT * self._seen / (self._seen + _HALF_LIFT_RATE) * expit(-log_odds) ** 2

    def centre_and_width(self, prediction: Prediction) -> tuple[np.ndarray, np.ndarray]:
        return self._residuals.centre_and_width(self._residuals.design(prediction))

    def log_right(self, observed: Observed) -> np.ndarray:
        points, chances = self._points(observed), self._masses.chances(observed.prediction.mean)
        return np.log(np.add(*self._right(points, self._residuals.locate(points.design), chances)))

    def log_by_chance(self, observed: Observed) -> np.ndarray:
        """The density of a wrong label, were it none of the errors that have a name of their own."""
        kinds = self._kinds[: len(STRAYS)] * [kind is not ROW_ABOVE for kind in STRAYS]
        return np.log(kinds @ self._errors(observed, self._points(observed)).strays / kinds.sum() + _TINY)

    def _fit(self, observed: Observed, assumed: Assumptions) -> float:
        """EM. Returns the mean log likelihood."""
        points, rows = self._points(observed), len(observed.labels)
        errors, between = self._errors(observed, points), self.recording.between_grades(observed.labels)
        prior_errors = min(_MOST_PRIOR_ERRORS, 0.5 + rows * _PRIOR_RATE)
        self._wrong_between = float(np.clip(between.mean() / self._rate, *_WRONG_BETWEEN_GRADES))
        for iteration in range(assumed.iterations):
            located, chances = self._residuals.locate(points.design), self._masses.chances()
            if iteration % 3 == 0:  # the wrong labels' densities cost most, and change slowly
                kinds = self._wrong(errors, located, chances)
            modelled, unrelated = self._right(points, located, chances)
            right, wrong = modelled + unrelated, self._kinds @ kinds + _TINY
            weighed = self._prior_odds(between) * wrong
            is_wrong = weighed / (weighed + right)

            # Doubtful rows count for less where moderate errors are so few that the model's own misfit could
            # explain them.
            moderate = (self._kinds * _IS_MODERATE) @ (kinds @ (is_wrong / wrong)) + 1e-9
            penalty = (assumed.misfit * rows / moderate) ** 2
            counted = is_wrong * (1 - min(1, penalty) * (1 - is_wrong))
            # Misfit makes no label ten times too large, nor equal to the one above, so those count in full.
            counts = self._kinds * np.where(
                _IS_BEYOND_MISFIT, kinds @ (is_wrong / wrong), kinds @ (counted / wrong)
            )
            self._seen = (
                counts.sum() / rows
            )  # the rate without its prior, which is most of it in a clean table
            self._rate = min(0.49, (counts.sum() + prior_errors) / (rows + 10))
            counts += _KINDS_PRIOR_ERRORS * PRIOR
            self._kinds = counts / counts.sum()
            self._wrong_between = float(
                np.clip(is_wrong @ between / (is_wrong.sum() + 1e-9), *_WRONG_BETWEEN_GRADES)
            )
            self._masses.update(1 - is_wrong)
            self._residuals.update(
                points.scaled, located, (points.mass < 0) * (1 - is_wrong) * modelled / right
            )
            if assumed.freedom is None and iteration % 3 == 2 and iteration < assumed.iterations - 2:
                self._choose_freedom(points, chances, weighed + unrelated)
        return float(np.log((1 - self._rate) * right + self._rate * wrong).mean())

    def _choose_freedom(self, points: _Points, chances: np.ndarray, other_densities: np.ndarray) -> None:
        """One step up or down, if it raises the posterior."""

        def log_posterior(freedom: float) -> float:
            self._residuals.set_freedom(freedom)
            modelled = self._right(points, self._residuals.locate(points.design), chances)[0]
            distance = np.log(freedom / _FREEDOM_PRIOR[0]) / _FREEDOM_PRIOR[1]
            return float(np.log(modelled + other_densities).sum() - distance**2 / 2)

        candidates = (self._residuals.freedom * np.array([1, 0.75, 1 / 0.75])).clip(*_FREEDOM_LIMITS)
        self._residuals.set_freedom(max(candidates, key=log_posterior))

    def _points(self, observed: Observed) -> _Points:
        labels, design = observed.labels, self._residuals.design(observed.prediction)
        return _Points(
            design, self.scale.forward(labels), self.scale.slope(labels), self._masses.which(labels)
        )

    def _errors(self, observed: Observed, points: _Points) -> _Errors:
        (labels, prediction, repeat_surprise), scale, recording = observed, self.scale, self.recording
        marginal = self._masses.shares[points.mass] * np.where(
            points.mass < 0, self._marginal.density(points.scaled) * points.slope, 1 / self._mass_width
        )
        size = (np.abs(labels - scale.inverse(prediction.mean)) / self._spread).clip(1e-9, 1e100)
        miss = Miss(size, marginal * self._spread, repeat_surprise)
        strays = np.array([kind.density(miss) for kind in STRAYS]) / self._spread

        factors, blurs = np.array([(kind.factor, kind.blur) for kind in FACTORS]).T[..., None]
        undone = labels / factors
        undone_slope = scale.slope(undone)
        rounding = np.square(recording.step / factors) / 12 * (factors < 1)
        weight = undone_slope / factors * ((labels > 0) & self._has_ratios)
        for line, kind in zip(weight, FACTORS, strict=True):
            line *= recording.round_by(labels, kind.factor) if kind.leaves_zeros else 1
        blur = np.square(blurs * undone * undone_slope) + rounding * undone_slope**2
        return _Errors(strays, scale.forward(undone), blur, weight)

    def _right(self, points: _Points, located: Located, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The densities of a right label that follows the prediction, and of one that does not."""
        chance, is_smooth = chances[np.arange(len(chances)), points.mass], points.mass < 0
        modelled, unrelated = (
            chance * np.where(is_smooth, density * points.slope, 1 / self._mass_width)
            for density in (
                self._residuals.density(points.scaled, located),
                self._marginal.bulk_density(points.scaled),
            )
        )
        return (1 - self._unrelated) * modelled + _TINY, self._unrelated * unrelated

    def _wrong(self, errors: _Errors, located: Located, chances: np.ndarray) -> np.ndarray:
        """A line of densities for each kind of error."""
        factors = self._residuals.density(errors.undone, located, errors.undone_blur) * errors.undone_weight
        return np.vstack([errors.strays, factors * chances[:, -1]])

    def _prior_odds(self, between_grades: np.ndarray) -> np.ndarray:
        between = self._wrong_between / _RIGHT_BETWEEN_GRADES
        on_a_grade = (1 - self._wrong_between) / (1 - _RIGHT_BETWEEN_GRADES)
        return self._rate / (1 - self._rate) * np.where(between_grades, between, on_a_grade)

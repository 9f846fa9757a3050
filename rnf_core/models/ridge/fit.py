"""What each label should be, by a robust ridge regression that is cheap to fit without any set of rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rnf_core.base.labels import precision, robust_spread
from rnf_core.models.ridge.others import others_level, robust_weights

_TAUGHT_ROWS = 6_000
_PENALTIES = np.array([0.003, 0.03, 0.2, 1, 5, 25, 150, 1e4])
_FOLDS = 10
_TAILS = 4  # Student's degrees of freedom, low enough that ordinary typos decide nothing
_WIDTH_BANDS, _BAND_ROWS = 6, 80
_NARROWEST = 0.01  # of the labels' spread


@dataclass(frozen=True)
class Scale:
    """Linear, or logarithmic beyond a knee. Either takes any number, as a wrong repair can give any."""

    knee: float | None

    def forward(self, labels: np.ndarray) -> np.ndarray:
        return labels if self.knee is None else np.arcsinh(labels / self.knee)

    def inverse(self, values: np.ndarray) -> np.ndarray:
        return values if self.knee is None else np.sinh(values) * self.knee

    def log_slope(self, labels: np.ndarray) -> np.ndarray:
        return np.zeros_like(labels) if self.knee is None else -np.log(np.hypot(labels, self.knee))


@dataclass(frozen=True)
class Expectation:
    """A centre and a width for every row, on `scale`; `middle` and `spread` are those of all labels."""

    scale: Scale
    centre: np.ndarray
    width: np.ndarray
    middle: float
    spread: float

    def __getitem__(self, rows: np.ndarray | slice) -> "Expectation":
        return replace(self, centre=self.centre[rows], width=self.width[rows])

    @cached_property
    def predicted(self) -> np.ndarray:
        return self.at(0)

    def residuals(self, labels: np.ndarray) -> np.ndarray:
        return (self.scale.forward(labels) - self.centre) / self.width

    def at(self, widths: float) -> np.ndarray:
        """The label that lies this many widths from each centre."""
        return self.scale.inverse(self.centre + widths * self.width)

    def surprise(self, labels: np.ndarray) -> np.ndarray:
        """How much less likely, in logs, than a label at the centre."""
        return -_student(self.residuals(labels), 1.0)

    def log_density(self, labels: np.ndarray, wider: float = 1) -> np.ndarray:
        return _student(self.residuals(labels) / wider, self.width * wider) + self.scale.log_slope(labels)

    def log_density_of_any_row(self, labels: np.ndarray) -> np.ndarray:
        """For a label that has nothing to do with its row."""
        residuals = (self.scale.forward(labels) - self.middle) / self.spread
        return _student(residuals, self.spread) + self.scale.log_slope(labels)


class RidgeFit:
    """Learns from the `training` rows alone, on the given `scale` or else on the one that fits best."""

    def __init__(
        self,
        basis: np.ndarray,
        labels: np.ndarray,
        training: np.ndarray,
        subjects: np.ndarray | None,
        scale: Scale | None = None,
    ) -> None:
        self._basis, self._labels, self._subjects, self._given_scale = basis, labels, subjects, scale
        self.training = training & ~np.isnan(labels)
        self._rows = np.random.default_rng(0).permutation(np.flatnonzero(self.training))[:_TAUGHT_ROWS]
        self.inliers = labels[self._rows]
        design = basis[self._rows].astype(float)
        self._means = np.r_[0, design[:, 1:].mean(axis=0)]
        self._design = design - self._means
        self._weights = np.ones(len(design))
        for _ in range(2):
            self._scale, self._penalty, residuals = self._best_setting()
            self._weights = robust_weights(residuals, np.ones(len(design), dtype=bool)) + 1e-3
        self._target = _tamed(self._scale.forward(self.inliers))
        ridge = np.diag(np.r_[1e-6, np.full(basis.shape[1] - 1, self._penalty)])
        self._gram = (self._design.T * self._weights) @ self._design + ridge

    def held_out(self, codes: np.ndarray) -> Expectation:
        """Every row as the rows with other codes predict it."""
        folds, middle = codes % _FOLDS, float(np.median(self._target))
        weighted, target = self._design.T * self._weights, self._target - middle
        coefficients, moment = np.zeros((len(self._gram), _FOLDS)), weighted @ target
        for fold in np.flatnonzero(np.bincount(folds)):
            own = folds[self._rows] == fold
            if own.mean() > 0.9:  # there are no other training rows, so these are the reference
                own = np.zeros_like(own)
            gram = self._gram - weighted[:, own] @ self._design[own]
            coefficients[:, fold] = np.linalg.solve(gram, moment - weighted[:, own] @ target[own])
        size = np.abs(coefficients).max() or 1  # labels may lie beyond what float32 holds
        centres = (self._basis @ (coefficients / size).astype(np.float32))[np.arange(len(folds)), folds]
        centre = size * centres.astype(float) - (self._means @ coefficients)[folds] + middle
        low, high, spread = self._target.min(), self._target.max(), robust_spread(self._target)
        centre, wider = centre.clip(low - spread, high + spread), np.ones(len(centre))
        if self._subjects is not None:
            values = self._scale.forward(self._labels).clip(low, high) - centre
            level, wider = others_level(values, self.training, self._subjects, codes)
            centre = centre + level
        misses = (self._scale.forward(self.inliers) - centre[self._rows]) / wider[self._rows]
        centre = centre + np.median(misses)
        width = wider * _widths(centre, self._rows, np.abs(misses - np.median(misses)))
        rounding = 0.3 * self.step * np.exp(self._scale.log_slope(self._scale.inverse(centre)))
        width = np.maximum(width, np.maximum(rounding, _NARROWEST * spread))
        return Expectation(self._scale, centre, width, middle, spread)

    def gap_without(self, rows: np.ndarray) -> float:
        """How far these rows' labels lie above their predictions, on the scale, once none of them is learnt.

        It takes them out of the fit that there is, and so is far quicker than another fit.
        """
        is_left_out = np.zeros(len(self._labels), dtype=bool)
        is_left_out[rows] = True
        own, middle = is_left_out[self._rows], np.median(self._target)
        gram = self._gram - (self._design[own].T * self._weights[own]) @ self._design[own]
        moment = (self._weights * ~own * (self._target - middle)) @ self._design
        some = rows[~np.isnan(self._labels[rows])]
        some = some[:: 1 + len(some) // _BAND_ROWS]
        predicted = (self._basis[some] - self._means) @ np.linalg.solve(gram, moment) + middle
        return float(np.median(self._scale.forward(self._labels[some]) - predicted))

    def standard_error(self, rows: np.ndarray) -> float:
        """The standard error of these rows' mean prediction, in widths. It grows with their novelty."""
        mean = self._basis[rows[:: 1 + len(rows) // _TAUGHT_ROWS]].mean(axis=0) - self._means
        return float(np.sqrt(mean @ np.linalg.solve(self._gram, mean)))

    @cached_property
    def step(self) -> float:
        return precision(self.inliers)

    def _best_setting(self) -> tuple[Scale, float, np.ndarray]:
        """The scale and penalty with the likeliest leave-one-out residuals, and those residuals."""
        root, labels = np.sqrt(self._weights), self.inliers
        columns = self._design[:, 1:] - np.average(self._design[:, 1:], axis=0, weights=self._weights)
        values, vectors = np.linalg.eigh((columns.T * self._weights) @ columns)
        turned, shrink = columns @ vectors, 1 / (np.maximum(values, 0)[:, None] + _PENALTIES)
        leverage = (turned * root[:, None]) ** 2 @ shrink + (self._weights / self._weights.sum())[:, None]
        size = float(np.median(np.abs(labels[labels != 0]))) if labels.any() else 1.0
        knees = (None, size, size / 10) if np.mean(labels >= 0) > 0.8 else (None,)
        settings = []
        for scale in [self._given_scale] if self._given_scale else map(Scale, knees):
            exact = scale.forward(labels)
            mean = np.average(tame := _tamed(exact), weights=self._weights)
            fitted = mean + turned @ (shrink * (turned.T @ (self._weights * (tame - mean)))[:, None])
            misses = (exact - tame)[:, None] + (tame[:, None] - fitted) / np.maximum(1 - leverage, 1e-3)
            widths = np.maximum(np.quantile(np.abs(misses), 0.68, axis=0), _NARROWEST * robust_spread(tame))
            fits = _student(misses / widths, widths).mean(axis=0) + scale.log_slope(labels).mean()
            best = int(fits.argmax())
            settings.append((fits[best] + 0.02 * (scale.knee is None), scale, best, misses[:, best]))
        _, scale, best, misses = max(settings, key=lambda setting: setting[0])
        return scale, float(_PENALTIES[best]), misses


def _student(residuals: np.ndarray, width: np.ndarray | float) -> np.ndarray:
    return -(_TAILS + 1) / 2 * np.log1p(residuals.clip(-1e100, 1e100) ** 2 / (0.8 * _TAILS)) - np.log(width)


def _tamed(values: np.ndarray) -> np.ndarray:
    """Clipped far out, by a measure that almost half of the values cannot move."""
    middle = np.median(values)
    gaps = np.abs(values - middle)
    usual = np.median(gaps) or (np.median(gaps[gaps > 0]) if gaps.any() else 1)
    return values.clip(middle - 8 * usual, middle + 8 * usual)


def _widths(centre: np.ndarray, rows: np.ndarray, misses: np.ndarray) -> np.ndarray:
    """The usual miss as a function of the prediction."""
    bands = np.array_split(np.argsort(centre[rows]), int(np.clip(len(rows) // _BAND_ROWS, 1, _WIDTH_BANDS)))
    usual = np.maximum([np.quantile(misses[band], 0.68) for band in bands], 0.3 * np.quantile(misses, 0.8))
    return np.interp(centre, [np.median(centre[rows[band]]) for band in bands], usual)

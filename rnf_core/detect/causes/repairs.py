"""Which change to a set of labels makes them likeliest: a factor, a shift, a mirror, or none at all."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize_scalar

from rnf_core.base.labels import precision, round_to
from rnf_core.detect.causes.cause import CauseKind
from rnf_core.detect.causes.units import TEMPERATURES, UNITS, Resolution, Unit, moved_point_odds
from rnf_core.models.ridge.fit import Expectation

_SAMPLE_ROWS = 1_000
# What each explanation pays, in log likelihood, for being free or unusual.
_SHIFT, _FACTOR, _TEMPERATURE, _MIRROR, _SCATTER = 3.0, 1.5, 3.5, 4.5, 3.5
_NAMED_UNIT, _RARE_UNIT, _NO_TRACE = 1.0, 3.0, 1.2
_BETWEEN_UNITS = 0.35  # the usual gap between two named factors, in logs
_WIDER = (1.5, 2, 3, 5, 10, 30)
_ROUGH = 0.25  # a standard error, in logs, from which neighbouring units are easily confused
_LEAST_ROUGH = np.log(20)  # nearer to 1, the only common large factors are 10 and 12
_FEWEST_DIGITS = 6  # distinct labels, to tell their precision
_FURTHEST_UNIT = 4.0  # standard errors from the fitted factor
TELLING_DIGITS = 10.0  # log odds from which the last digits settle a conversion
# A source chooses its precision once, so a moved point is one coincidence, however many labels show it.
MOVED_POINT = 4.0


@dataclass(frozen=True)
class Repair:
    """The wrong label is the right one × `factor` + `shift`."""

    kind: CauseKind
    factor: float = 1
    shift: float | np.ndarray = 0
    unit: Unit | None = None
    digits: float = 0  # the log odds that the last digits give to `unit`
    error: float = np.inf  # the relative standard error of the factor
    is_rough: bool = False  # another unit would do nearly as well, so the factor is only as fitted

    def __call__(self, labels: np.ndarray) -> np.ndarray:
        return (labels - self.shift) / self.factor

    def log_density(self, labels: np.ndarray, expected: Expectation) -> np.ndarray:
        return expected.log_density(self(labels)) - np.log(abs(self.factor))

    def gains(self, labels: np.ndarray, expected: Expectation) -> np.ndarray:
        """How much likelier each label is with the mistake than without."""
        return self.log_density(labels, expected) - expected.log_density(labels)


def best_repair(labels: np.ndarray, expected: Expectation, inliers: np.ndarray, leeway: float) -> Repair:
    """`leeway` is how far, in widths, such rows may truly lie from their predictions as a whole."""
    some = slice(None, None, 1 + len(labels) // _SAMPLE_ROWS)
    labels, expected = labels[some], expected[some]
    trial = _Trial(labels, expected, inliers, leeway)
    scored = [
        *trial.shifts(),
        *trial.factors(),
        *trial.temperatures(),
        *trial.mirrors(),
        trial.scatter(),
    ]
    return max(scored, key=lambda pair: pair[0])[1]


def scatter_log_density(labels: np.ndarray, expected: Expectation) -> tuple[np.ndarray, bool]:
    """Under the best kind of carelessness, and whether that is labels unrelated to their rows."""
    noisy = max((expected.log_density(labels, wider) for wider in _WIDER), key=np.sum)
    unrelated = expected.log_density_of_any_row(labels)
    return (unrelated, True) if unrelated.sum() > noisy.sum() else (noisy, False)


def moved_point_evidence(values: np.ndarray, others: np.ndarray, factor: float) -> float:
    """In log odds, what these values' last digits say for their being this power of ten too large."""
    if not (others > 0).any():
        return 0.0
    odds = moved_point_odds(np.unique(values)[:_SAMPLE_ROWS], others, factor).sum()
    return float(np.clip(odds / 2, 0, MOVED_POINT))


Scored = tuple[float, Repair]


class _Trial:
    def __init__(self, labels: np.ndarray, expected: Expectation, inliers: np.ndarray, leeway: float) -> None:
        self._labels, self._expected, self._inliers = labels, expected, inliers
        self._grid = Resolution.of(inliers)
        self._distinct, self._slack = np.unique(labels), self._grid.slack(labels)
        self._inflation = 1 + len(labels) * leeway**2  # of the variance of any fitted number
        slopes = np.exp(expected.scale.log_slope(expected.predicted))
        self._width = float(np.median(expected.width / slopes))  # in the label's units

    def shifts(self) -> Iterator[Scored]:
        start = float(np.median(self._labels - self._expected.predicted))
        fit, shift, error = self._best(
            lambda shift: Repair(CauseKind.OFFSET, shift=shift), start, self._width
        )
        yield fit - _SHIFT, Repair(CauseKind.OFFSET, shift=self._plainest(shift, error))

    def factors(self) -> Iterator[Scored]:
        predicted = self._expected.predicted
        usable = np.sign(self._labels) * np.sign(predicted) > 0
        if usable.mean() < 0.3:
            return
        start = float(np.median(np.log(np.abs(self._labels[usable])) - np.log(np.abs(predicted[usable]))))
        reach = min(0.7, self._width / float(np.median(np.abs(predicted[usable]))))
        fit, log, error = self._best(lambda log: Repair(CauseKind.OFFSET, np.exp(log)), start, reach)
        error = float(np.hypot(error * np.sqrt(self._inflation), 0.005))
        # The larger and the more exact a factor, the less likely that it falls on a named one by chance.
        coincidence = max(0.0, np.log(_BETWEEN_UNITS / error) + abs(log))
        yield fit - _FACTOR - coincidence, Repair(CauseKind.OFFSET, float(np.exp(log)))
        for unit in UNITS:
            gap = abs(np.log(unit.factor) - log)
            if gap < min(max(_FURTHEST_UNIT * error, 0.15), 0.6 * abs(np.log(unit.factor))):
                repairs = (
                    Repair(CauseKind.UNIT, each, 0, unit, 0, error) for each in (unit.factor, *unit.rounded)
                )
                repair = max(map(self._with_digits, repairs), key=lambda repair: repair.digits)
                trace = max(repair.digits, MOVED_POINT * self._moves_the_precision(unit))
                if error > _ROUGH and abs(log) > _LEAST_ROUGH and trace < MOVED_POINT:
                    repair = replace(repair, factor=float(np.exp(log)), is_rough=True)
                left_no_trace = not trace and self._grid.chance(self._slack / unit.factor) < 0.7
                rarity = 0 if unit.is_decimal else _NAMED_UNIT
                cost = _FACTOR + (rarity if unit.is_common else _RARE_UNIT) + _NO_TRACE * left_no_trace
                yield fit - (gap / error) ** 2 / 2 - cost + trace, repair

    def temperatures(self) -> Iterator[Scored]:
        for unit, (low, high) in TEMPERATURES.items():
            repair = Repair(CauseKind.OFFSET, unit.factor, unit.shift, unit)
            gap = float(np.median(self._expected.residuals(repair(self._labels))))
            is_plausible = low <= np.median(self._expected.predicted) <= high
            if is_plausible and gap**2 < _FURTHEST_UNIT**2 * self._inflation / len(self._labels):
                repair = replace(self._with_digits(repair), error=self._width / abs(unit.shift))
                yield self._fit(repair) - _TEMPERATURE + repair.digits, repair

    def mirrors(self) -> Iterator[Scored]:
        inliers = self._inliers
        start = float(np.median(self._labels + self._expected.predicted))
        fit, pivot, error = self._best(
            lambda pivot: Repair(CauseKind.REVERSED, -1, pivot), start, self._width
        )
        error *= np.sqrt(self._inflation)
        ends = (
            0.0,
            inliers.min() + inliers.max(),
            np.quantile(inliers, [0.01, 0.99], method="nearest").sum(),
        )
        near = [float(each) for each in ends if abs(each - pivot) <= 3 * error]
        yield fit - _MIRROR, Repair(CauseKind.REVERSED, -1, near[0] if near else self._plainest(pivot, error))

    def scatter(self) -> Scored:
        fit = float(scatter_log_density(self._labels, self._expected)[0].sum())
        return fit - _SCATTER, Repair(CauseKind.SCATTER)

    def _fit(self, repair: Repair) -> float:
        return float(repair.log_density(self._labels, self._expected).sum())

    def _best(
        self, repair: Callable[[float], Repair], start: float, reach: float
    ) -> tuple[float, float, float]:
        """The best log likelihood within `reach` of `start`, where that is, and its standard error."""

        def loss(step: float) -> float:
            return -self._fit(repair(start + step * reach))

        best = minimize_scalar(loss, bounds=(-1.5, 1.5), method="bounded", options={"xatol": 2e-3})
        curvature = (loss(best.x - 0.2) + loss(best.x + 0.2) - 2 * best.fun) / 0.2**2
        return -best.fun, start + best.x * reach, reach / np.sqrt(max(curvature, 1))

    def _moves_the_precision(self, unit: Unit) -> bool:
        """Whether the labels' precision is the others' times this power of ten."""
        is_telling = unit.is_decimal and len(self._distinct) >= _FEWEST_DIGITS and self._grid.step > 0
        return bool(is_telling and np.isclose(precision(self._distinct) / self._grid.step, unit.factor))

    def _with_digits(self, repair: Repair) -> Repair:
        if repair.unit is not None and repair.unit.is_decimal:
            return replace(repair, digits=moved_point_evidence(self._distinct, self._inliers, repair.factor))
        controls = repair(self._inliers[:_SAMPLE_ROWS])
        digits = self._grid.evidence(repair(self._distinct), self._slack / repair.factor, controls)
        return replace(repair, digits=digits)

    def _plainest(self, shift: float, error: float) -> float:
        """The roundest number that the data allows, and one that puts the labels back on their grid."""
        if self._grid.step and self._slack < self._grid.step / 20:
            residue = float(np.median(self._distinct - round_to(self._distinct, self._grid.step)))
            if (
                self._grid.evidence(self._distinct - residue, 2 * self._slack, self._inliers - residue)
                > TELLING_DIGITS
            ):
                return float(round_to(np.array(shift - residue), self._grid.step)) + residue
        step = 10.0 ** np.floor(np.log10(2 * error))
        if abs(shift) > self._grid.step / 2:
            step = max(step, self._grid.step)
        return float(round_to(np.array(shift), step))

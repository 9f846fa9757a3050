"""A stretch of time or of the file that is off, judged against how much the residuals wander anyway."""

from dataclasses import replace

import numpy as np

from rnf_core.detect.causes.cause import CauseKind
from rnf_core.detect.causes.drift import best_drift
from rnf_core.detect.causes.finding import (
    Finding,
    fits,
    is_plainly_converted,
    least_difference,
    location,
    log_ratios,
    peer_gaps,
)
from rnf_core.detect.causes.repairs import TELLING_DIGITS, Repair, best_repair
from rnf_core.detect.causes.units import Resolution
from rnf_core.detect.causes.windows import BLOCKS, SHORTEST, Stretch, peak, wander, windows_like
from rnf_core.models.ridge.fit import Expectation, RidgeFit

_SHORTEST_QUESTION, _FEWEST_TIMES = 20, 3
_SIGNIFICANT = 5.0  # in standard errors
_EDGE_ROWS = 10
_WANDERS = 0.5  # in widths: from here, a stretch is compared with its neighbours
_STEADY_SHARE = 0.3  # of a line, that must lie outside a drift
_DRIFT_COST = 1.0  # in log likelihood, over a constant shift


def stretch_finding(
    stretch: Stretch, labels: np.ndarray, fit: RidgeFit, expected: Expectation
) -> Finding | None:
    return _Examination(stretch, labels, fit, expected).finding()


class _Examination:
    """Spans count along the line's labelled rows."""

    def __init__(self, stretch: Stretch, labels: np.ndarray, fit: RidgeFit, expected: Expectation) -> None:
        line = self._line = stretch.line
        rows = self._rows = line.rows[~np.isnan(labels[line.rows])]
        self._fit, self._everyone = fit, expected
        self._labels, self._at, self._expected = labels[rows], line.at[rows], expected[rows]
        self._residuals = self._expected.residuals(self._labels)
        self._cuts = np.flatnonzero(np.r_[True, np.diff(self._at) > 0, True])
        inside = np.flatnonzero(np.isin(rows, stretch.rows))
        self._window = slice(inside[0], inside[-1] + 1)
        self._least = least_difference(expected)

    def finding(self) -> Finding | None:
        if self._rest(self._window).size < 2 * BLOCKS:
            return None
        span = self._window
        for _ in range(2):
            expected = self._levelled(span)
            repair = best_repair(self._labels[span], expected[span], self._fit.inliers, self._leeway(span))
            if repair.kind is CauseKind.SCATTER:
                repair = Repair(CauseKind.OFFSET, shift=np.median((self._labels - expected.predicted)[span]))
            gains = repair.gains(self._labels, expected)
            if (refined := self._span(gains + self._digit_gains(repair, span))) is None:
                return None
            span = refined
        gain = float(gains[span].sum())
        if CauseKind.DRIFT in self._line.kinds and repair.digits < TELLING_DIGITS:
            level = self._levelled(span, may_follow=False)
            ramp, drift, drift_gain = best_drift(self._labels, self._at, level, span, self._cuts)
            is_steady_elsewhere = self._rest(ramp).size >= max(_STEADY_SHARE * len(gains), 2 * BLOCKS)
            if is_steady_elsewhere and drift_gain - _DRIFT_COST > gain:
                span, repair, gain = ramp, drift, drift_gain
        return self._verdict(span, repair, gain) if gain > 0 else None

    def _verdict(self, span: slice, repair: Repair, gain: float) -> Finding | None:
        strength, rows = self._strength(span, repair), self._rows[span]
        places = np.arange(len(self._rows))
        peers = peer_gaps(log_ratios(self._labels, self._expected), windows_like(rows, places), places[span])
        is_certain = is_plainly_converted(repair, strength, peers) and fits(
            repair(self._labels[span]), self._expected[span]
        )
        is_long = len(rows) >= _SHORTEST_QUESTION and len(np.unique(self._at[span])) >= _FEWEST_TIMES
        if strength < _SIGNIFICANT or not (is_certain or (is_long and CauseKind.OFFSET in self._line.kinds)):
            return None
        return Finding(repair.kind, self._line, rows, self._everyone, gain, strength, is_certain, repair)

    def _span(self, gains: np.ndarray) -> slice | None:
        """The best span that touches the window. Another stretch with the same mistake gets its own turn."""
        middle = (self._window.start + self._window.stop) // 2
        sums, cuts = np.r_[0, gains.cumsum()], self._cuts
        before, after = cuts[cuts <= middle], cuts[cuts > middle]
        start = before[::-1][peak(-sums[before[::-1]])]
        span = slice(start, after[peak(sums[after])])
        return span if span.stop - span.start >= SHORTEST and self._rest(span).size >= 2 * BLOCKS else None

    def _rest(self, span: slice) -> np.ndarray:
        return np.delete(self._residuals, span)

    def _leeway(self, span: slice) -> float:
        wanders = wander(self._rest(span), span.stop - span.start)
        return float(np.linalg.norm([wanders, self._least, self._fit.standard_error(self._rows[span])]))

    def _levelled(self, span: slice, *, may_follow: bool = True) -> Expectation:
        """The expectation at the level of the line, or of the span's neighbours where the line wanders."""
        rest, length = self._rest(span), span.stop - span.start
        level = np.full(len(self._rows), location(rest))
        if may_follow and wander(rest, length) > _WANDERS:
            reach = max(_EDGE_ROWS, length // 4)
            sides = {
                span.start: self._residuals[max(0, span.start - reach) : span.start],
                span.stop: self._residuals[span.stop : span.stop + reach],
            }
            levels = {edge: np.median(side) for edge, side in sides.items() if side.size}
            level = np.interp(np.arange(len(level)), list(levels), list(levels.values()))
        return replace(self._expected, centre=self._expected.centre + level * self._expected.width)

    def _digit_gains(self, repair: Repair, span: slice) -> np.ndarray:
        """Labels in the span may lie on the usual grid only once corrected, which marks its ends."""
        grid = Resolution.of(self._fit.inliers)
        slack = grid.slack(self._labels[span]) / abs(repair.factor)
        marks = 2 * grid.holds(self._labels, 0) + grid.holds(repair(self._labels), slack)
        inside, outside = (
            (np.bincount(part, minlength=4) + 0.005 * len(part) + 0.1) / (1.02 * len(part) + 0.4)
            for part in (marks[span], np.delete(marks, span))
        )
        return np.log(inside / outside)[marks] * (np.abs(inside - outside).sum() > 0.6)

    def _strength(self, span: slice, repair: Repair) -> float:
        judged = slice((span.start + span.stop) // 2, span.stop) if repair.kind is CauseKind.DRIFT else span
        rest, inside = self._rest(span), self._residuals[judged]
        gap = location(inside) - location(rest)
        strength = abs(gap) / float(np.hypot(self._leeway(judged), 1 / np.sqrt(len(inside))))
        if repair.unit is not None:
            strength = max(strength, self._sharpness(span, rest, np.sign(gap)))
        if repair.digits >= TELLING_DIGITS and strength >= 2:
            strength = float(np.hypot(strength, np.sqrt(2 * repair.digits)))
        return strength

    def _sharpness(self, span: slice, rest: np.ndarray, sign: float) -> float:
        """The smaller of the jumps at the span's ends, against the jumps elsewhere."""
        size, values = min(_EDGE_ROWS, span.stop - span.start, len(rest) // BLOCKS), self._residuals
        jumps = np.abs(np.diff(np.median(rest[: len(rest) // size * size].reshape(-1, size), axis=1)))
        usual = max(np.quantile(jumps, 0.68), np.quantile(jumps, 0.99) / 2.6, self._least)
        ends = (
            (values[span][:size], values[max(0, span.start - size) : span.start]),
            (values[span][-size:], values[span.stop : span.stop + size]),
        )
        return float(min(sign * (np.median(a) - np.median(b)) for a, b in ends if b.size) / usual)

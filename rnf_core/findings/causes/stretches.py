"""A stretch of time or of the file that is off, judged against how much the residuals wander anyway."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from rnf_core.findings.causes.cause import CauseKind
from rnf_core.findings.causes.finding import Finding, Line, is_plainly_converted, least_difference, location
from rnf_core.findings.causes.mends import TELLING_DIGITS, Mend, best_mend
from rnf_core.findings.causes.units import Grid
from rnf_core.findings.expected.fit import Expectation, Fit

FEWEST_ROWS = 30
_SHORTEST, _SHORTEST_QUESTION, _LONGEST_SHARE = 6, 20, 0.55
_SUSPICIOUS, _SIGNIFICANT = 4.2, 5.0  # in standard errors
_MOST_SUSPECTS = 4
_BLOCKS, _EDGE_ROWS = 8, 10
_WANDERS = 0.5  # in widths: from here, a stretch is compared with its neighbours
_STEADY_SHARE = 0.3  # of a line, that must lie outside a drift
_DRIFT_COST, _DRIFT_SAMPLE = 1.0, 500


@dataclass(frozen=True, eq=False)
class Stretch:
    line: Line
    rows: np.ndarray
    suspicion: float


def suspect_stretches(line: Line, residuals: np.ndarray) -> list[Stretch]:
    """The windows, apart from each other, whose residuals lean furthest one way."""
    rows = line.rows[~np.isnan(residuals[line.rows])]
    if len(rows) < FEWEST_ROWS:
        return []
    values, count = residuals[rows].clip(-3, 3), len(rows)
    # Within one source, the other sources tell which of its parts is the sound one.
    longest = _LONGEST_SHARE * count if line.within is None else count - 2 * _BLOCKS
    lengths = np.unique(
        np.geomspace(_SHORTEST, longest, 1 + int(5 * np.log(longest / _SHORTEST))).astype(int)
    )
    starts = [np.arange(len(rows) - length, -1, -max(1, length // 12)) for length in lengths]
    start, length = np.concatenate(starts), np.repeat(lengths, [len(each) for each in starts])
    sums = np.r_[0, values.cumsum()]
    inside = (sums[start + length] - sums[start]) / length
    outside = (sums[-1] - inside * length) / (count - length)
    leans = (
        np.abs(inside - outside) * np.sqrt(length * (1 - length / count)) * (np.abs(inside) > np.abs(outside))
    )
    found = []
    while len(found) < _MOST_SUSPECTS and leans.max() >= _SUSPICIOUS + 0.2 * np.log10(len(rows) / 100):
        best = leans.argmax()
        found.append(Stretch(line, rows[start[best] : start[best] + length[best]], float(leans[best])))
        leans[(start < start[best] + length[best]) & (start + length > start[best])] = 0
    return found


def best_span(gains: np.ndarray, cuts: np.ndarray) -> slice:
    """The span from one of the cuts to another with the largest sum."""
    sums = np.r_[0, gains.cumsum()][cuts]
    stop = int((sums - np.minimum.accumulate(sums)).argmax())
    return slice(cuts[sums[: stop + 1].argmin()], cuts[stop])


def wander(values: np.ndarray, length: int) -> float:
    """How much the level of `length` neighbouring values varies beyond chance."""
    size = max(2, min(length, len(values) // _BLOCKS))
    blocks = values[: len(values) // size * size].reshape(-1, size)
    middles = np.median(blocks, axis=1, keepdims=True)
    tamed = middles + (blocks - middles).clip(-2, 2)
    levels = tamed.mean(axis=1)
    spread = min(levels.std(ddof=1), 2.5 * np.median(np.abs(levels - np.median(levels))))
    return float(np.sqrt(max(0, spread**2 - tamed.var(axis=1, ddof=1).mean() / size)))


def stretch_finding(stretch: Stretch, labels: np.ndarray, fit: Fit, expected: Expectation) -> Finding | None:
    return _Examination(stretch, labels, fit, expected).finding()


class _Examination:
    """Spans count along the line's labelled rows."""

    def __init__(self, stretch: Stretch, labels: np.ndarray, fit: Fit, expected: Expectation) -> None:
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
        if self._rest(self._window).size < 2 * _BLOCKS:
            return None
        span, mend = self._window, None
        for _ in range(2):
            expected = self._levelled(span)
            mend = best_mend(self._labels[span], expected[span], self._fit.believed, self._leeway(span))
            if mend.kind is CauseKind.SCATTER:
                mend = Mend(CauseKind.OFFSET, shift=np.median((self._labels - expected.predicted)[span]))
            gains = mend.gains(self._labels, expected)
            span = self._span(gains + self._digit_gains(mend, span))
            if span is None:
                return None
        gain, judged = float(gains[span].sum()), span
        if CauseKind.DRIFT in self._line.kinds and mend.digits < TELLING_DIGITS:
            ramp, drift, drift_gain = self._drift(span, self._levelled(span, before_only=True))
            if drift_gain - _DRIFT_COST > gain and self._rest(ramp).size >= max(
                _STEADY_SHARE * len(gains), 2 * _BLOCKS
            ):
                span, mend, gain, judged = (
                    ramp,
                    drift,
                    drift_gain,
                    slice((ramp.start + ramp.stop) // 2, ramp.stop),
                )
        strength = self._strength(judged, span, mend)
        fits = np.quantile(np.abs(self._expected[span].residuals(mend(self._labels[span]))), 0.68) < 2.5
        is_certain = bool(fits) and is_plainly_converted(mend, strength)
        may_ask = CauseKind.OFFSET in self._line.kinds and span.stop - span.start >= _SHORTEST_QUESTION
        if (
            gain <= 0
            or strength < _SIGNIFICANT
            or not (is_certain or (may_ask and len(np.unique(self._at[span])) >= 3))
        ):
            return None
        return Finding(
            mend.kind, self._line, self._rows[span], self._everyone, gain, strength, is_certain, mend
        )

    def _span(self, gains: np.ndarray) -> slice | None:
        """The best span that touches the window. Another stretch with the same mistake gets its own turn."""
        middle = (self._window.start + self._window.stop) // 2
        sums, cuts = np.r_[0, gains.cumsum()], self._cuts
        before, after = cuts[cuts <= middle], cuts[cuts > middle]
        start = before[::-1][_peak(-sums[before[::-1]])]
        span = slice(start, after[_peak(sums[after])])
        return span if span.stop - span.start >= _SHORTEST and self._rest(span).size >= 2 * _BLOCKS else None

    def _rest(self, span: slice) -> np.ndarray:
        return np.delete(self._residuals, span)

    def _leeway(self, span: slice) -> float:
        wanders = wander(self._rest(span), span.stop - span.start)
        return float(np.linalg.norm([wanders, self._least, self._fit.doubt(self._rows[span])]))

    def _levelled(self, span: slice, *, before_only: bool = False) -> Expectation:
        """The expectation at the level of the line, or of the span's neighbours where the line wanders."""
        rest, length = self._rest(span), span.stop - span.start
        level = np.full(len(self._rows), location(rest))
        if wander(rest, length) > _WANDERS and not before_only:
            reach = max(_EDGE_ROWS, length // 4)
            sides = {
                span.start: self._residuals[max(0, span.start - reach) : span.start],
                span.stop: self._residuals[span.stop : span.stop + reach],
            }
            levels = {edge: np.median(side) for edge, side in sides.items() if side.size}
            level = np.interp(np.arange(len(level)), list(levels), list(levels.values()))
        return replace(self._expected, centre=self._expected.centre + level * self._expected.width)

    def _digit_gains(self, mend: Mend, span: slice) -> np.ndarray:
        """Labels in the span may lie on the usual grid only once mended, which marks its ends to the row."""
        grid = Grid.of(self._fit.believed)
        slack = grid.slack(self._labels[span]) / abs(mend.factor)
        marks = 2 * grid.holds(self._labels, 0) + grid.holds(mend(self._labels), slack)
        inside, outside = (
            (np.bincount(part, minlength=4) + 0.005 * len(part) + 0.1) / (1.02 * len(part) + 0.4)
            for part in (marks[span], np.delete(marks, span))
        )
        return np.log(inside / outside)[marks] * (np.abs(inside - outside).sum() > 0.6)

    def _drift(self, span: slice, expected: Expectation) -> tuple[slice, Mend, float]:
        """The best ramp that starts from nothing, and lasts to the line's end or to a recalibration."""
        at, gaps = self._at, self._labels - expected.predicted
        near = np.arange(max(0, 2 * span.start - span.stop - len(at) // 20), span.stop)
        near = near[:: 1 + len(near) // _DRIFT_SAMPLE]
        labels, nearby, last = self._labels[near], expected[near], at[span.stop - 1]
        duration = last - at[span.start] or 1
        height = 1.3 * float(np.median(gaps[(span.start + span.stop) // 2 : span.stop]))

        def ramp(times: np.ndarray, stretch: float, rise: float) -> np.ndarray:
            return height * rise * np.maximum(1 + (times - last) / (duration * np.exp(min(stretch, 3))), 0)

        def loss(shape: np.ndarray) -> float:
            return -float(nearby.log_density(labels - ramp(at[near], *shape)).sum())

        options = {"initial_simplex": [[0.3, 1], [0.7, 1], [0.3, 0.7]], "xatol": 3e-3, "fatol": 0.05}
        shape = minimize(loss, [0.3, 1], method="Nelder-Mead", options=options).x
        shifts = ramp(at, *shape)
        gains = Mend(CauseKind.DRIFT, shift=shifts).gains(self._labels, expected)
        start, ends = int((shifts != 0).argmax()), self._cuts[self._cuts > (span.start + span.stop) // 2]
        found = slice(start, max(start + 1, ends[_peak(np.r_[0, gains.cumsum()][ends])]))
        return found, Mend(CauseKind.DRIFT, shift=shifts[found]), float(gains[found].sum())

    def _strength(self, judged: slice, span: slice, mend: Mend) -> float:
        rest, inside = self._rest(span), self._residuals[judged]
        gap = location(inside) - location(rest)
        strength = abs(gap) / float(np.hypot(self._leeway(judged), 1 / np.sqrt(len(inside))))
        if mend.unit is not None:
            strength = max(strength, self._sharpness(span, rest, np.sign(gap)))
        if mend.digits >= TELLING_DIGITS and strength >= 2:
            strength = float(np.hypot(strength, np.sqrt(2 * mend.digits)))
        return strength

    def _sharpness(self, span: slice, rest: np.ndarray, sign: float) -> float:
        """The smaller of the jumps at the span's ends, against the jumps elsewhere."""
        size, values = min(_EDGE_ROWS, span.stop - span.start, len(rest) // _BLOCKS), self._residuals
        jumps = np.abs(np.diff(np.median(rest[: len(rest) // size * size].reshape(-1, size), axis=1)))
        usual = max(np.quantile(jumps, 0.68), np.quantile(jumps, 0.99) / 2.6, self._least)
        ends = (
            (values[span][:size], values[max(0, span.start - size) : span.start]),
            (values[span][-size:], values[span.stop : span.stop + size]),
        )
        return float(min(sign * (np.median(a) - np.median(b)) for a, b in ends if b.size) / usual)


def _peak(sums: np.ndarray, fall: float = 60) -> int:
    """Where a running sum is highest before it first drops by `fall`."""
    fallen = np.flatnonzero(np.maximum.accumulate(sums) - sums > fall)
    return int(sums[: fallen[0] if fallen.size else None].argmax())

"""Runs of one value that are far too long for chance."""

import numpy as np
import pandas as pd

from rnf_core.base.labels import robust_spread
from rnf_core.detect.causes.cause import CauseKind
from rnf_core.detect.causes.finding import Finding, Line, fits
from rnf_core.models.ridge.fit import Expectation
from rnf_core.schema.missing_codes import looks_like_code

_SHORTEST = 6
_SURPRISE = 8.0  # minus the log of the chance that the line holds such a run
_OVER_USUAL = 3  # a stuck run is this many times as long as the long ones among the others
_LONGEST_BREAK = 2  # typos may interrupt a run
_MOST_RUNS = 20


def long_runs(line: Line, labels: np.ndarray, units: np.ndarray | None) -> list[tuple[np.ndarray, float]]:
    """The rows of each unlikely run, and its surprise. Among many units, one may well repeat its label."""
    rows = line.rows[~np.isnan(labels[line.rows])]
    values = labels[rows]
    starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
    lengths = np.diff(np.r_[starts, len(values)])
    if len(starts) < 2 * _SHORTEST or lengths.max() < _SHORTEST:
        return []
    codes = pd.factorize(values[starts])[0]
    # The chance that a run goes on, from the other runs: of any value, and of the same value.
    of_value, runs_of_value = np.bincount(codes, lengths)[codes] - lengths, np.bincount(codes)[codes] - 1
    usual = np.minimum(lengths, np.quantile(lengths, 0.95) + 1)
    goes_on = np.maximum.reduce(
        [
            np.full(len(starts), 1 - len(starts) / (usual.sum() + 1)),
            of_value * (runs_of_value > 3) / (len(values) - lengths),
            (1 - runs_of_value / (of_value + 1)) * (runs_of_value > 10),
        ]
    )
    surprise = -(lengths - 1) * np.log(goes_on) - np.log(len(starts))
    is_long = (surprise >= _SURPRISE) & (lengths >= _SHORTEST)
    is_long &= lengths >= _OVER_USUAL * np.quantile(np.r_[1, lengths[~is_long]], 0.99)
    found, taken = [], np.zeros(len(values), dtype=bool)
    for run in np.flatnonzero(is_long)[np.argsort(-lengths[is_long])][:_MOST_RUNS]:
        if not taken[starts[run]]:
            same = np.flatnonzero(values == values[starts[run]])
            pieces = np.cumsum(np.r_[0, np.diff(same) > _LONGEST_BREAK + 1])
            whole = same[pieces == pieces[np.searchsorted(same, starts[run])]]
            taken[whole] = True
            if units is None or not np.ptp(units[rows]) or len(np.unique(units[rows[whole]])) >= _SHORTEST:
                found.append((rows[whole], float(surprise[run])))
    return found


def is_code(value: float, inliers: np.ndarray) -> bool:
    """Outside the labels, as 99 is among ages. The detector names such values row by row."""
    low, high = np.quantile(inliers, [0.01, 0.99])
    if looks_like_code(value) and value != 0:
        return not low <= value <= high
    return not low - robust_spread(inliers) <= value <= high + 2 * robust_spread(inliers)


def stuck_finding(
    line: Line,
    rows: np.ndarray,
    surprise: float,
    labels: np.ndarray,
    inliers: np.ndarray,
    expected: Expectation,
) -> Finding | None:
    value, here = labels[rows[0]], expected[rows]
    residuals = here.residuals(labels[rows])
    variety = np.std(expected.centre)
    should_vary = (
        np.std(here.centre) > min(0.3 * variety, np.median(here.width)) or variety < 0.1 * expected.spread
    )
    # A value at an end of the range may be a limit, or a machine at rest.
    is_limit = value == 0 or not inliers.min() < value < inliers.max()
    misfits = not fits(labels[rows], here)
    if not misfits and (is_limit or not should_vary):
        return None
    if abs(residuals[0]) < 3:  # the reading that was then repeated
        rows = rows[1:]
    is_certain = bool(should_vary and not is_limit and (misfits or surprise > 3 * _SURPRISE))
    return Finding(CauseKind.STUCK, line, rows, expected, surprise, np.sqrt(2 * surprise), is_certain)

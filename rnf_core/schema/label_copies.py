"""Columns that were computed from the label: the same number, rounded, in another unit or as a logarithm."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rnf_core.base.labels import precision, ranked, robust_spread
from rnf_core.schema.levels import category_codes

_FEWEST_ROWS, _SAMPLE_ROWS, _LINES_TRIED = 20, 1_000, 24
_SCREENED_ROWS, _SCREENED_COLUMNS = 300, 5
_LEAST_CORRELATION = 0.3  # of the ranks. It only saves time
_AGREEMENT = 0.85  # the share of the rows that agree, beyond those that would by chance
_EXACT = 1e-3  # in spreads of the column
_SLACK = 1.1  # the line is itself estimated
_FINE = 20  # so many roundings in the column's spread are more than a model's predictions reach
# Rounding fills its interval evenly and then stops. The scatter of a good predictor does neither.
_JUST_PAST, _MOST_JUST_PAST, _LEAST_IN_OUTER_HALF = 3, 0.03, 0.35

Curve = Callable[[np.ndarray], np.ndarray]
_FORMS: tuple[tuple[Curve, Curve], ...] = ((np.positive, np.positive), (np.log, np.exp), (np.log1p, np.expm1))


@dataclass(frozen=True)
class Copy:
    """Both arrays have an entry for each row."""

    implied: np.ndarray  # the label that the column's cell stands for
    differs: np.ndarray  # whether that is further from the label than rounding explains


def find_copy(labels: np.ndarray, values: np.ndarray, agreement: float = _AGREEMENT) -> Copy | None:
    rows = np.flatnonzero(np.isfinite(labels) & np.isfinite(values))
    rows = np.random.default_rng(0).choice(rows, min(len(rows), _SAMPLE_ROWS), replace=False)
    if len(rows) < _FEWEST_ROWS or not np.ptp(labels[rows]) or not np.ptp(values[rows]):
        return None
    if abs(np.corrcoef(ranked(labels[rows]), ranked(values[rows]))[0, 1]) < _LEAST_CORRELATION:
        return None
    for forward, back in _FORMS:
        with np.errstate(all="ignore"):  # a wrong label may have no logarithm
            curved = forward(labels)
            label_step = precision(labels[rows]) if forward is np.positive else 0
            if line := _line(curved[rows], values[rows], label_step, agreement):
                slope, intercept, tolerance = line
                agrees = np.abs(slope * curved + intercept - values) <= _JUST_PAST * tolerance
                return Copy(back((values - intercept) / slope), ~agrees & ~np.isnan(labels + values))
    return None


def renames_classes(classes: np.ndarray, cells: pd.Series) -> bool:
    """Whether the column has one value for each class and no other, as a class's code has."""
    if cells.iloc[:_SAMPLE_ROWS].astype("str").nunique() > 2 * pd.Series(classes).nunique():
        return False
    codes = category_codes(cells)
    pairs = pd.DataFrame({"class": classes, "code": np.where(codes < 0, np.nan, codes)}).dropna()
    return len(pairs) >= _FEWEST_ROWS and set(pairs.nunique()) == {len(pairs.drop_duplicates())} != {1}


def copies_in(matrix: np.ndarray, labels: np.ndarray) -> list[int]:
    """The columns that copy the label, among those few of a wide matrix that follow it most closely."""
    rows = slice(None, None, max(1, len(labels) // _SCREENED_ROWS))
    order = np.argsort(labels[rows])
    rising = np.abs(np.sign(np.diff(matrix[rows][order], axis=0)).T @ (np.diff(labels[rows][order]) > 0))
    closest = np.argsort(-rising, kind="stable")[:_SCREENED_COLUMNS].tolist()
    return sorted(column for column in closest if find_copy(labels, matrix[:, column].astype(float)))


def _line(
    labels: np.ndarray, values: np.ndarray, label_step: float, agreement: float
) -> tuple[float, float, float] | None:
    """The slope, the intercept and the rounding with which the values follow the labels, if they do."""
    spread, own_rounding = robust_spread(values), precision(values) / 2
    exact = _EXACT * spread + 1e-7 * np.abs(np.median(values))  # the last term is float32's
    slopes = (values - np.roll(values, 1)) / (labels - np.roll(labels, 1))
    through = np.flatnonzero(np.isfinite(slopes) & (slopes != 0))[:_LINES_TRIED]
    if not through.size:
        return None
    slopes, intercepts = slopes[through], values[through] - slopes[through] * labels[through]
    misses = np.abs(np.outer(slopes, labels) + intercepts[:, None] - values)
    # On a short scale a line through two rows is either exact or far off; with rounding it is always near.
    reach = exact + own_rounding + np.abs(slopes) * label_step / 2
    best = int(np.argmin(np.fmin(misses, reach.min()).sum(axis=1)))
    slope, intercept, miss = slopes[best], intercepts[best], misses[best]
    if np.mean(miss <= exact) < agreement:
        for widening in (4, 2, _SLACK):
            near = miss <= widening * reach[best]
            if len(np.unique(labels[near])) < 2:
                return None
            slope, intercept = np.polyfit(labels[near] - (middle := labels[near].mean()), values[near], 1)
            intercept -= slope * middle
            miss = np.abs(slope * labels + intercept - values)
    by_chance = np.abs(slope * np.roll(labels, 1) + intercept - values)
    label_rounding = abs(slope) * label_step / 2
    is_fine = _FINE * (own_rounding + label_rounding) <= spread
    for rounding in sorted({0, own_rounding, label_rounding, is_fine * (own_rounding + label_rounding)}):
        tolerance = _SLACK * rounding + exact
        agrees = miss <= tolerance
        if (
            np.mean(~agrees) < (1 - agreement) * np.mean(~(by_chance <= tolerance))
            and np.mean(~agrees & (miss <= _JUST_PAST * tolerance)) <= _MOST_JUST_PAST
            and (is_fine or not rounding or np.mean(miss[agrees] > rounding / 2) >= _LEAST_IN_OUTER_HALF)
        ):
            return float(slope), float(intercept), tolerance
    return None

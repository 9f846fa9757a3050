"""The points of the one picture that makes a cause obvious, as plain lists.

`view` says what x is: a source's name, what the other sources lead one to expect, a date, or a number along
a line. `measure` says what y is. `others`, `before` and `after` each hold lists `x` and `y`.
"""

from enum import StrEnum
from typing import Any

import numpy as np

from rnf_core.detect.causes.cause import CauseKind
from rnf_core.detect.causes.finding import Finding, Level, Line
from rnf_core.features.dataset import Dataset
from rnf_core.schema.roles import Role

_OWN_POINTS, _OTHER_POINTS, _MOST_LEVELS = 300, 700, 12


class Picture(StrEnum):
    SOURCES = "sources"
    EXPECTED = "expected"
    DATES = "dates"
    LINE = "line"


class Measure(StrEnum):
    LABEL = "label"
    GAP = "gap"  # the label less what similar rows lead one to expect
    RATIO = "ratio"  # the label over that


def picture(finding: Finding, dataset: Dataset, corrected: np.ndarray) -> dict[str, Any]:
    """`corrected` holds every row's label once this cause and the certain ones are corrected."""
    labels = dataset.labels
    place, predicted = finding.place, finding.expected.predicted
    measure = _measure(finding, labels)
    if isinstance(place, Line):
        is_dated = any(c.name == place.name and c.role is Role.DATE for c in dataset.columns)
        view, name, x, shown = (
            Picture.DATES if is_dated else Picture.LINE,
            place.name or "row",
            place.at,
            _around(finding, place),
        )
    elif finding.kind in (CauseKind.SCATTER, CauseKind.REVERSED):
        view, name, x, shown = Picture.EXPECTED, place.grouping.name, predicted, np.arange(len(labels))
    else:
        codes = place.grouping.codes
        view, name, x = (
            Picture.SOURCES,
            place.grouping.name,
            np.array([*place.grouping.levels, ""], dtype=object)[codes],
        )
        shown = np.flatnonzero((codes >= 0) & (codes < _MOST_LEVELS))

    def points(rows: np.ndarray, values: np.ndarray, most: int) -> dict[str, list[Any]]:
        rows = rows[~np.isnan(values[rows])]
        if measure is Measure.RATIO:
            rows = rows[np.sign(values[rows]) * np.sign(predicted[rows]) > 0]
        rows = rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)]
        y = values[rows]
        if measure is not Measure.LABEL:
            y = y - predicted[rows] if measure is Measure.GAP else y / predicted[rows]
        return {"x": x[rows].tolist(), "y": [float(f"{each:.6g}") for each in y]}

    level = place if isinstance(place, Level) else place.within
    return {
        "view": view.value,
        "measure": measure.value,
        "column": name,
        "level": None if level is None else level.grouping.levels[level.code],
        "others": points(shown[~np.isin(shown, finding.rows)], corrected, _OTHER_POINTS),
        "before": points(finding.rows, labels, _OWN_POINTS),
        "after": points(finding.rows, corrected, _OWN_POINTS),
    }


def _measure(finding: Finding, labels: np.ndarray) -> Measure:
    """The label itself, unless the mistake only shows against the predictions."""
    if finding.kind in (CauseKind.SCATTER, CauseKind.REVERSED, CauseKind.STUCK, CauseKind.COLUMNS):
        return Measure.LABEL
    expected, repair = finding.expected, finding.repair
    if repair is None:
        return Measure.GAP
    own = labels[finding.rows]
    gaps = expected.scale.forward(own) - expected.scale.forward(repair(own))
    if abs(np.nanmedian(gaps)) > 2.5 * expected.spread and abs(np.log10(repair.factor)) < 0.9:
        return Measure.LABEL
    return Measure.GAP if repair.factor == 1 or np.any(repair.shift) else Measure.RATIO


def _around(finding: Finding, line: Line) -> np.ndarray:
    inside = np.flatnonzero(np.isin(line.rows, finding.rows))
    reach = 4 * len(inside) + 50
    return line.rows[max(0, inside[0] - reach) : inside[-1] + reach]

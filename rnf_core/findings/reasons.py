"""One plain sentence for each suspect, and a repair where the cause can be named."""

import datetime
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rnf_core.base.labels import robust_spread
from rnf_core.base.wording import shown
from rnf_core.findings.slips import Explanation, SlipKind, name_slips, plausible_slips
from rnf_core.score.calibrated.placeholders import looks_like_code
from rnf_core.score.contract import Evidence

_MOST_SLIPS_TRIED = 20_000
_MOST_TWINS = 6
_MOST_ODD_BY_CHANCE = 0.02
ODD_FEATURE = SlipKind.ODD_FEATURE
Explained = Iterator[tuple[int, Explanation]]


@dataclass(frozen=True)
class Suspects:
    """Everything is indexed by scored row. `rows` lists the suspects, worst first."""

    rows: np.ndarray
    input_rows: np.ndarray
    label_name: str
    labels: np.ndarray
    suggested: np.ndarray
    low: np.ndarray
    high: np.ndarray
    step: float
    numbers: Mapping[str, np.ndarray]
    twins: np.ndarray  # a code shared by rows with the same picture, or the same features
    believed: np.ndarray
    believed_numbers: Mapping[str, np.ndarray]

    def usual_ranges(self, tail: float) -> dict[str, tuple[float, float]]:
        """For each number column, the range of the other rows' cells, less this share at each end."""
        ranges = {}
        for name, others in self.believed_numbers.items():
            if (others := others[~np.isnan(others)]).size:
                least, most = np.quantile(others, [tail, 1 - tail], method="nearest")
                ranges[name] = float(least), float(most)
        return ranges

    def window(self, rows: np.ndarray | int) -> tuple[np.ndarray, np.ndarray]:
        """The values that a repair may take: the expected range, twice as wide."""
        margin = np.maximum((self.high[rows] - self.low[rows]) / 2, self.step)
        return self.low[rows] - margin, self.high[rows] + margin

    def fits(self, row: int, value: float) -> bool:
        low, high = self.window(row)
        return bool(low <= value <= high)


def plain_reason(label: float, suggested: float, low: float, high: float) -> str:
    if low <= label <= high:
        return "Within the range expected for this row."
    expected = f"about {shown(suggested)}" + (f" ({shown(low)} to {shown(high)})" if low < high else "")
    return f"{shown(label)} is too {'high' if label > high else 'low'}: rows like this one have {expected}."


def explain(suspects: Suspects, evidence: Evidence) -> dict[int, Explanation]:
    """The explanations that can be named. Where several apply, the more specific one wins."""
    found: dict[int, Explanation] = {}
    if not len(suspects.rows):
        return found
    for source in (
        _placeholders(suspects, evidence),
        _birth_years(suspects),
        _swapped_columns(suspects),
        *(() if evidence.is_batch else (_twins(suspects), _odd_cells(suspects))),
    ):
        for row, explanation in source:
            found.setdefault(row, explanation)
    rest = suspects.rows[~np.isin(suspects.rows, list(found))][:_MOST_SLIPS_TRIED]
    slips = plausible_slips(suspects.label_name, float(np.median(suspects.believed)))
    found |= name_slips(slips, rest, suspects.labels[rest], suspects.window(rest), suspects.step, evidence)
    for row in suspects.rows[evidence.off_scale[suspects.rows]]:
        sentence = (
            f"{shown(suspects.labels[row])} lies between the steps that the other labels use: "
            f"rows like this one have about {shown(suspects.suggested[row])}."
        )
        found.setdefault(int(row), Explanation(SlipKind.OFF_SCALE, sentence))
    return found


def _placeholders(suspects: Suspects, evidence: Evidence) -> Explained:
    believed, labels = suspects.believed, suspects.labels[suspects.rows]
    outside = (labels < believed.min()) | (labels > believed.max() + robust_spread(believed))
    for row, label, is_outside in zip(suspects.rows.tolist(), labels.tolist(), outside, strict=True):
        if label in evidence.placeholders or (is_outside and looks_like_code(label)):
            count = evidence.placeholders.get(label, 1)
            yield (
                row,
                Explanation(
                    SlipKind.PLACEHOLDER,
                    f"{shown(label)} looks like a placeholder for a missing value"
                    f"{f', used on {count:,} rows' if count > 1 else ''}: "
                    f"rows like this one have about {shown(suspects.suggested[row])}.",
                ),
            )


def _birth_years(suspects: Suspects) -> Explained:
    believed, year = suspects.believed, datetime.date.today().year
    labels = suspects.labels[suspects.rows]
    rows = suspects.rows[(labels >= 1900) & (labels <= year) & (labels % 1 == 0)]
    if not len(rows) or believed.min() < 0 or not 10 <= believed.max() <= 125:
        return
    implied = np.median(suspects.labels[rows] + suspects.suggested[rows])
    if len(rows) >= 5 and implied < year - 3:  # the ages were recorded some years ago
        year = round(implied)
    for row in rows.tolist():
        age, opening = (
            year - suspects.labels[row],
            f"{shown(suspects.labels[row])} looks like a birth year, not an age",
        )
        if age >= 0 and suspects.fits(row, age):
            yield row, Explanation(SlipKind.BIRTH_YEAR, f"{opening}: that makes {shown(age)} in {year}.", age)
        else:
            yield (
                row,
                Explanation(
                    SlipKind.BIRTH_YEAR,
                    f"{opening}: rows like this one have about {shown(suspects.suggested[row])}.",
                ),
            )


def _swapped_columns(suspects: Suspects) -> Explained:
    """The other cell is as impossible in its column as the label is here, and each fits the other's place."""
    rows = suspects.rows
    low, high = suspects.window(rows)
    for name, (least, most) in suspects.usual_ranges(0.005).items():
        values = suspects.numbers[name]
        margin, cells, labels = (most - least) / 4, values[rows], suspects.labels[rows]
        misplaced = (cells < least - margin) | (cells > most + margin)
        for row in rows[
            misplaced & (low <= cells) & (cells <= high) & (least <= labels) & (labels <= most)
        ].tolist():
            sentence = (
                f"{shown(suspects.labels[row])} looks swapped with the column {name!r}, "
                f"whose {shown(values[row])} would fit here."
            )
            yield row, Explanation(SlipKind.SWAPPED_COLUMNS, sentence, float(values[row]))


def _twins(suspects: Suspects) -> Explained:
    sizes = np.bincount(suspects.twins)
    if np.count_nonzero(sizes) < len(suspects.twins) / 3:
        return  # with so few distinct rows, equal features are a coincidence
    small = (sizes[suspects.twins] > 1) & (sizes[suspects.twins] <= _MOST_TWINS)
    candidates = np.setdiff1d(np.flatnonzero(small), suspects.rows)
    twin_of = pd.Series(candidates).groupby(suspects.twins[candidates]).first()
    for row in suspects.rows[small[suspects.rows]].tolist():
        twin = twin_of.get(suspects.twins[row])
        if (
            twin is not None
            and suspects.labels[twin] != suspects.labels[row]
            and suspects.fits(row, suspects.labels[twin])
        ):
            sentence = (
                f"This is a duplicate of row {suspects.input_rows[twin]}, whose label "
                f"{shown(suspects.labels[twin])} fits better than {shown(suspects.labels[row])}."
            )
            yield row, Explanation(SlipKind.DUPLICATE, sentence, float(suspects.labels[twin]))


def _odd_cells(suspects: Suspects) -> Explained:
    """A mistake in a feature misleads the models, and makes a right label look wrong."""
    usual = {name: ends for name, ends in suspects.usual_ranges(0.02).items() if ends[0] < ends[1]}
    odd = {name: _stands_apart(suspects.numbers[name], *ends) for name, ends in usual.items()}
    if not odd or np.delete(np.any(list(odd.values()), axis=0), suspects.rows).mean() > _MOST_ODD_BY_CHANCE:
        return  # in a table of long tails, such cells are nothing special
    for name, is_odd in odd.items():
        least, most = map(shown, usual[name])
        for row in suspects.rows[is_odd[suspects.rows]].tolist():
            sentence = (
                f"Check the column {name!r} first: its {shown(suspects.numbers[name][row])} is far from the "
                f"usual {least} to {most}, so the mistake may be there and not in the label."
            )
            yield row, Explanation(ODD_FEATURE, sentence)


def _stands_apart(values: np.ndarray, least: float, most: float) -> np.ndarray:
    """The cells beyond an empty stretch half as wide as the usual range."""
    apart = np.zeros(len(values), dtype=bool)
    for outward, edge in ((values, most), (-values, -least)):
        tail = np.unique(outward[outward > edge])
        beyond = tail[np.diff(tail, prepend=edge) > (most - least) / 2]
        if beyond.size:
            apart |= outward >= beyond[0]
    return apart

"""One plain sentence for each suspect, and a repair where the cause can be named."""

import datetime
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from rnf_core.base.labels import robust_spread
from rnf_core.base.mentions import mentioned
from rnf_core.base.wording import shown
from rnf_core.explain.naming import name_typos
from rnf_core.explain.suspects import Explanation, Suspects
from rnf_core.explain.typos import ErrorKind, plausible_typos
from rnf_core.schema.label_types import LabelType
from rnf_core.schema.missing_codes import looks_like_code
from rnf_core.schema.names import words

_MOST_TYPOS_TRIED = 20_000
_ROUNDS_TO_ZERO = 50  # steps of the precision: less than this, divided by 100, is written 0
_HABITUAL = 0.02  # a value on this share of the rows is no typo
FITTING_REPEAT = "It fits this row, but equals the label above, which happens here more often than by chance."
WITHIN_RANGE = "Within the range expected for this row."
Show = Callable[[float], str]
Explained = Iterator[tuple[int, Explanation]]


def plain_reason(label: float, suggested: float, low: float, high: float, show: Show = shown) -> str:
    if low <= label <= high:
        return WITHIN_RANGE
    return missed_reason(label, "too high" if label > high else "too low", suggested, low, high, show)


def plain_class_reason(label: float, suggested: float, *_range: float, label_type: LabelType) -> str:
    if label_type.difference(np.array(label), suggested):
        return f"Rows like this one are mostly {label_type.show(suggested)}, not {label_type.show(label)}."
    return "Rows like this one mostly have this class."


def missed_reason(
    label: float, miss: str, suggested: float, low: float, high: float, show: Show = shown
) -> str:
    return f"{show(label)} is {miss}: {_usual(suggested, low, high, show)}."


def unlikely_reason(label: float, suggested: float, low: float, high: float) -> str:
    """For a suspect that lies inside its range, as the end of a short scale can."""
    return f"{shown(label)} is possible here, but unlikely: {_usual(suggested, low, high)}."


def _usual(suggested: float, low: float, high: float, show: Show = shown) -> str:
    span = f" ({show(low)} to {show(high)})" if low != high else ""
    return f"rows like this one have about {show(suggested)}{span}"


def explain(
    suspects: Suspects, twins: Mapping[int, tuple[int, int]], of_the_row: Mapping[int, Explanation]
) -> dict[int, Explanation]:
    """The explanations that can be named. Where several apply, the more specific one wins.

    `twins` gives a suspect's twin, as a scored row and as a row of the input. `of_the_row` blames
    other cells too.
    """
    found: dict[int, Explanation] = {}
    for source in (
        placeholders(suspects),
        _birth_years(suspects),
        of_the_row.items(),
        _duplicates(suspects, twins),
    ):
        for row, explanation in source:
            found.setdefault(row, explanation)
    rest = suspects.rows[~np.isin(suspects.rows, list(found))][:_MOST_TYPOS_TRIED]
    if rest.size:
        typical = float(np.median(suspects.evidence.inliers))
        found |= name_typos(plausible_typos(suspects.label_name, typical, suspects.step), rest, suspects)
    least, most = suspects.evidence.bounds
    for row in suspects.rows[suspects.evidence.off_scale[suspects.rows]].tolist():
        is_between = least < suspects.labels[row] < most
        finding = "lies between the steps that the other labels use" if is_between else "lies off the scale"
        found.setdefault(row, suspects.explained(row, ErrorKind.OFF_SCALE, finding))
    return found


def placeholders(suspects: Suspects) -> Explained:
    """A code is named even if it stands alone, unless a typo could as well have made it."""
    codes, inliers, labels = suspects.evidence.placeholders, suspects.evidence.inliers, suspects.labels
    least, most = inliers.min(), inliers.max() + robust_spread(inliers)
    for row in suspects.rows.tolist():
        label = float(labels[row])
        if label not in codes and not ((label < least or label > most) and looks_like_code(label)):
            continue
        # 7 with its point moved is written 0, and 9 typed twice is 99.
        rounds_to_zero = label == 0 and abs(suspects.suggested[row]) < _ROUNDS_TO_ZERO * suspects.step
        count = codes.get(label, 1)
        if count > max(2, _HABITUAL * len(inliers)) or not (
            rounds_to_zero or (label == 99 and suspects.fits(row, 9))
        ):
            finding = "looks like a placeholder for a missing value" + f", used on {count:,} rows" * (
                count > 1
            )
            yield row, suspects.explained(row, ErrorKind.PLACEHOLDER, finding)


def _birth_years(suspects: Suspects) -> Explained:
    inliers, year = suspects.evidence.inliers, datetime.date.today().year
    labels = suspects.labels[suspects.rows]
    rows = suspects.rows[(labels >= 1900) & (labels <= year) & (labels % 1 == 0)]
    if not len(rows) or inliers.min() < 0 or not 10 <= inliers.max() <= 125:
        return
    implied = np.median(suspects.labels[rows] + suspects.suggested[rows])
    if len(rows) >= 5 and implied < year - 3 and not suspects.evidence.is_batch:
        year = round(implied)  # the ages were recorded some years ago
    is_age, finding = "age" in words(suspects.label_name), "looks like a birth year, not an age"
    for row in rows.tolist():
        age = year - suspects.labels[row]
        if age >= 0 and suspects.fits(row, age):
            sentence = f"{suspects.labels[row]:.0f} {finding}: that makes {shown(age)} in {year}."
            yield row, Explanation(ErrorKind.BIRTH_YEAR, sentence, age)
        elif is_age:
            yield row, suspects.explained(row, ErrorKind.BIRTH_YEAR, finding)


def _duplicates(suspects: Suspects, twins: Mapping[int, tuple[int, int]]) -> Explained:
    labels = suspects.labels
    for row, (twin, input_row) in twins.items():
        if labels[twin] != labels[row] and suspects.fits(row, labels[twin]):
            sentence = (
                f"This is a duplicate of {mentioned([input_row])}, whose label "
                f"{shown(labels[twin])} fits better than {shown(labels[row])}."
            )
            yield (
                row,
                Explanation(ErrorKind.DUPLICATE, sentence, float(labels[twin]), suspects.probability[row]),
            )

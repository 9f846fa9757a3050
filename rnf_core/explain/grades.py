"""Reasons for grades: the errors that raters make, and rows on which people would simply disagree."""

import numpy as np

from rnf_core.detect.calibrated.grade_mixture import KINDS
from rnf_core.detect.contract import LIKELY, GradeEvidence
from rnf_core.explain.suspects import Explanation, Suspects
from rnf_core.explain.typos import ErrorKind
from rnf_core.schema.label_types import LabelType

_NAMED = 0.7  # the probability of one kind of error, among all, from which it is named
_DIVIDED = 0.15  # a grade with this chance is one that many people would give
_MOST_ROWS = 20_000
_FINDINGS = {
    "reversed": (ErrorKind.REVERSED, "looks like the scale read backwards"),
    "neighbour": (ErrorKind.NEIGHBOUR, "looks like the key beside the right one"),
    "default": (ErrorKind.DEFAULT, "looks like a default that was left in place"),
}


def grade_reasons(suspects: Suspects, grades: GradeEvidence, scale: LabelType) -> dict[int, Explanation]:
    """For the most doubtful labels that are on the scale and are not the likeliest grade."""
    labels, values, found = suspects.labels, np.array(scale.values), {}
    rows = np.flatnonzero(~suspects.evidence.off_scale & (labels != suspects.suggested))
    for row in rows[np.argsort(-suspects.probability[rows], kind="stable")][:_MOST_ROWS].tolist():
        label, best = scale.show(labels[row]), scale.show(suspects.suggested[row])
        own, its = (
            grades.chances[row, np.abs(values - each[row]).argmin()] for each in (labels, suspects.suggested)
        )
        shares = (
            f"{share_in_words(its)} of rows like this one get {best}, and {share_in_words(own)} get {label}."
        )
        kind, finding = _FINDINGS.get(KINDS[grades.kinds[row].argmax()], (None, "is unlikely here"))
        if suspects.probability[row] >= LIKELY and kind and grades.kinds[row].max() >= _NAMED:
            found[row] = Explanation(kind, f"{label} {finding}: {shares}")
        elif suspects.probability[row] >= LIKELY or own < _DIVIDED:
            how = (
                "is unlikely here"
                if suspects.probability[row] >= LIKELY
                else "is unusual here, but may be right"
            )
            found[row] = Explanation(None, f"{label} {how}: {shares}")
        else:
            found[row] = Explanation(None, f"People would disagree on this one: {shares}")
    return found


def share_in_words(share: float) -> str:
    return "under 1%" if share < 0.005 else f"{min(share, 0.99):.0%}"

"""Can this data be audited? Each check passes, warns, or says that it did not run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import numpy as np

from rnf_core.base.errors import listed
from rnf_core.base.labels import ranked, robust_spread
from rnf_core.base.wording import percent, shown
from rnf_core.score.contract import LIKELY, Problem, Scoring
from rnf_core.score.models.forest import Forest
from rnf_core.score.models.views import Projection

_TRUSTWORTHY_ROWS = 50
_SAMPLE_ROWS, _SAMPLE_CELLS = 2_000, 2_000_000
_PLANTED_SIZES = np.array([0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 1, 1.3, 1.6, 2, 2.5, 3, 4, 6])
_CAUGHT = 0.8


class CheckName(StrEnum):
    SIZE = "Size"
    PREDICTABILITY = "Predictability"
    LEAK = "Leak"
    BANDS = "Label bands"
    SENSITIVITY = "Smallest mistake caught"


class Status(StrEnum):
    PASS = "pass"
    WARNING = "warning"
    NOT_RUN = "not run"


@dataclass(frozen=True)
class Check:
    """`name` and `status` equal a `CheckName` and a `Status`, also when read back as plain strings."""

    name: str
    status: str
    message: str
    figures: Mapping[str, Any] = field(default_factory=dict)


def run_checks(
    problem: Problem, scoring: Scoring, removed: np.ndarray, numbers: Mapping[str, np.ndarray]
) -> list[Check]:
    rows = min(_SAMPLE_ROWS, max(500, _SAMPLE_CELLS // (problem.features.values.shape[1] or 1)))
    sample = np.sort(np.random.default_rng(0).permutation(len(removed))[:rows])
    return [
        _size(len(removed)),
        _predictability(problem, scoring, sample),
        _leak(problem.labels[sample], {name: values[sample] for name, values in numbers.items()}),
        label_bands(problem.labels, removed, scoring.probability),
        _sensitivity(problem.labels, scoring, removed, sample),
    ]


def band_name(band: Mapping[str, float]) -> str:
    return shown(band["from"]) + (f" to {shown(band['to'])}" if band["to"] > band["from"] else "")


def _size(rows: int) -> Check:
    if rows < _TRUSTWORTHY_ROWS:
        return Check(
            CheckName.SIZE,
            Status.WARNING,
            f"{rows} rows is too small to trust the result. Treat the ranking as a hint.",
        )
    return Check(CheckName.SIZE, Status.PASS, f"{rows:,} labelled rows are enough to learn from.")


def _predictability(problem: Problem, scoring: Scoring, sample: np.ndarray) -> Check:
    """On ranks, so that the very errors being hunted do not decide the answer."""
    name, ranks = CheckName.PREDICTABILITY, ranked(problem.labels[sample])
    if len(np.unique(problem.groups[sample])) < 10 or not np.ptp(ranks):
        return Check(
            name,
            Status.NOT_RUN,
            "There are too few rows or groups to measure how well the label can be predicted.",
        )
    predicted = np.interp(scoring.suggested[sample], np.sort(problem.labels[sample]), np.sort(ranks))
    if scoring.evidence is None:  # the other methods' predictions have seen the row's own label
        features, weights = problem.features.take(sample), np.ones(len(sample))
        values = Projection(features, for_kernel=False).views(features).trees
        forest = Forest(
            values, ranks, weights, problem.groups[sample], trees=24, leaf=3, rng=np.random.default_rng(0)
        )
        predicted = forest.smooth(ranks, weights)[0]
    explained = max(0.0, _correlation(ranks, predicted)) ** 2
    figures = {"explained": explained}
    if explained < max(0.15, 6 / len(sample)):
        message = (
            f"The features barely predict the label: they explain {explained:.0%} of its order. Only wild "
            "values can be found, and no gain should be expected from removing rows."
        )
        return Check(name, Status.WARNING, message, figures)
    share = "over 99%" if explained > 0.99 else f"{explained:.0%}"
    message = f"The features explain {share} of the label's order, on rows they were not fitted to."
    return Check(
        name,
        Status.PASS,
        message,
        figures,
    )


def _leak(labels: np.ndarray, numbers: Mapping[str, np.ndarray]) -> Check:
    if not numbers or len(labels) < 20:
        return Check(
            CheckName.LEAK,
            Status.NOT_RUN,
            "There are no number columns, or too few rows, to compare with the label.",
        )
    leaks = [name for name, values in numbers.items() if _copies(labels, values)]
    if leaks:
        message = (
            f"The label leaks through {listed(map(repr, leaks))}. A column computed from the label "
            "repeats its errors and hides them: if that is so here, ignore the column."
        )
        return Check(CheckName.LEAK, Status.WARNING, message, {"columns": leaks})
    return Check(CheckName.LEAK, Status.PASS, "No number column is a copy or a multiple of the label.")


def _copies(labels: np.ndarray, values: np.ndarray) -> bool:
    known = ~np.isnan(values) & (labels != 0)
    if known.sum() < 20:
        return False
    labels, values = labels[known], values[known]
    ratios = values / labels
    in_proportion = np.isclose(ratios, np.median(ratios), rtol=1e-3, atol=0) & (values != 0)
    if in_proportion.mean() > 0.7 and len(np.unique(labels[in_proportion])) > 2:
        return True
    return abs(_correlation(ranked(labels), ranked(values))) > 0.998


def label_bands(labels: np.ndarray, removed: np.ndarray, probability: np.ndarray | None) -> Check:
    name, distinct = CheckName.BANDS, np.unique(labels)
    if len(labels) < _TRUSTWORTHY_ROWS:
        return Check(name, Status.NOT_RUN, "There are too few rows to compare label bands.")
    edges = (
        distinct[1:] if len(distinct) <= 10 else np.quantile(labels, np.arange(1, 10) / 10, method="higher")
    )
    band = np.searchsorted(np.unique(edges), labels, side="right")
    bands = [
        {
            "from": float(labels[rows].min()),
            "to": float(labels[rows].max()),
            "rows": int(rows.sum()),
            "removed": float(removed[rows].mean()),
        }
        for rows in (band == each for each in np.unique(band))
    ]
    worst = max(bands, key=lambda each: each["removed"])
    if not removed.any():
        return Check(
            name, Status.PASS, "No row is removed, so every label band stays whole.", {"bands": bands}
        )
    span = band_name(worst)
    message = (
        f"Labels {span} lose the most rows: {percent(worst['removed'])}, "
        f"against {percent(removed.mean())} overall."
    )
    # Gross errors land in the end bands by their nature, so only the removals open to doubt count.
    doubtful = removed if probability is None else removed & (probability < 0.9)
    shares = [doubtful[band == each].mean() for each in np.unique(band)]
    if max(shares[0], shares[-1]) > max(0.15, min(2 * np.median(shares), np.median(shares) + 0.15)):
        message += (
            " The ends of the range are being stripped: check that those labels are wrong, not just rare."
        )
        return Check(name, Status.WARNING, message, {"bands": bands})
    return Check(name, Status.PASS, message, {"bands": bands})


def _sensitivity(labels: np.ndarray, scoring: Scoring, removed: np.ndarray, sample: np.ndarray) -> Check:
    """Each planted error is judged alone, by the models already fitted."""
    name, rows = CheckName.SENSITIVITY, sample[~removed[sample]][:500]
    if scoring.rescore is None or len(rows) < 20 or not (scoring.evidence or removed.any()):
        return Check(name, Status.NOT_RUN, "Errors could not be planted with this method, or on so few rows.")
    cut = -np.log1p(-LIKELY) if scoring.evidence else scoring.score[removed].min()
    signs = np.where(np.arange(len(rows)) % 2, 1, -1)
    as_ratio = bool(scoring.evidence and scoring.evidence.uses_ratios and np.mean(labels[rows] > 0) > 0.95)
    sizes = 1 + _PLANTED_SIZES if as_ratio else _PLANTED_SIZES * robust_spread(labels[~removed])
    planted = (labels[rows] * size**signs if as_ratio else labels[rows] + signs * size for size in sizes)
    caught = [float(np.mean(scoring.rescore(rows, values) >= cut)) for values in planted]
    figures = {"sizes": sizes.tolist(), "caught": caught, "as_ratio": as_ratio}
    enough = next((index for index, share in enumerate(caught) if share >= _CAUGHT), None)
    size = float(f"{sizes[-1 if enough is None else enough]:.{3 if as_ratio else 2}g}")
    mistake = f"a factor of {shown(size)}" if as_ratio else shown(size)
    if enough is None:
        return Check(
            name,
            Status.WARNING,
            f"Even mistakes of {mistake}, planted in a copy, were caught only {caught[-1]:.0%} of the time.",
            figures,
        )
    message = (
        f"Mistakes of {mistake}, planted in a copy, were caught "
        f"{caught[enough]:.0%} of the time. Smaller ones often pass."
    )
    return Check(
        name, Status.PASS if as_ratio or _PLANTED_SIZES[enough] <= 3 else Status.WARNING, message, figures
    )


def _correlation(left: np.ndarray, right: np.ndarray) -> float:
    return float(np.corrcoef(left, right)[0, 1]) if np.ptp(left) and np.ptp(right) else 0.0

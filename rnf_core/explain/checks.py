"""Can this data be audited? Each check passes, warns, or says that it did not run."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from rnf_core.base.checks import Check, CheckName, Status
from rnf_core.base.errors import listed
from rnf_core.base.labels import bounds, precision, ranked, robust_spread, round_to
from rnf_core.base.wording import percent, shown
from rnf_core.detect.contract import LIKELY, Problem, Scoring
from rnf_core.explain import class_checks
from rnf_core.explain.detectability import Detectability
from rnf_core.features.dataset import Dataset
from rnf_core.models.forest import Forest
from rnf_core.models.views import Projection
from rnf_core.schema.label_copies import find_copy
from rnf_core.schema.label_types import NUMBER, LabelType

_TRUSTWORTHY_ROWS = 50
_SAMPLE_ROWS, _SAMPLE_CELLS = 2_000, 2_000_000
_PLANTED_SIZES = np.array([0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 1, 1.3, 1.6, 2, 2.5, 3, 4, 6])
_CAUGHT, _LARGE_MISTAKE = 0.8, 3.2  # a share; and in spreads of the label, allowing for rounding
_FEWEST_PLANTED, _LEAST_ROOM, _MOST_GRADES = 20, 0.25, 25
_DOUBTFUL_AGREEMENT = 0.7
_HIDES = "A column computed from the label repeats its errors and hides them"


def run_checks(
    dataset: Dataset, problem: Problem, scoring: Scoring, detectability: Detectability | None
) -> list[Check]:
    left_out = _label_copies(dataset, problem)
    rows = min(_SAMPLE_ROWS, max(500, _SAMPLE_CELLS // (problem.features.values.shape[1] or 1)))
    removed = scoring.removed
    if problem.label_type.is_class:
        return [
            _size(len(removed)),
            class_checks.predictability(problem, scoring, detectability),
            _leak(problem.labels, {}, left_out)
            if left_out
            else Check(CheckName.LEAK, Status.PASS, "No column was left out for copying the label."),
            label_bands(problem.labels, removed, scoring.probability, problem.label_type),
            class_checks.sensitivity(problem.labels, scoring, removed),
        ]
    sample = np.sort(np.random.default_rng(0).permutation(len(removed))[:rows])
    numbers = {name: values[sample] for name, values in problem.numbers.items()}
    return [
        _size(len(removed)),
        _predictability(problem, scoring, sample, detectability),
        _leak(problem.labels[sample], numbers, left_out),
        label_bands(problem.labels, removed, scoring.probability, problem.label_type),
        sensitivity(problem.labels, scoring, removed, sample),
    ]


def band_name(band: Mapping[str, Any], show: Callable[[float], str] = shown) -> str:
    return band.get("name") or show(band["from"]) + (
        f" to {show(band['to'])}" if band["to"] > band["from"] else ""
    )


def _size(rows: int) -> Check:
    if rows < _TRUSTWORTHY_ROWS:
        return Check(
            CheckName.SIZE,
            Status.WARNING,
            f"{rows} rows is too small to trust the result. Treat the ranking as a hint.",
        )
    return Check(CheckName.SIZE, Status.PASS, f"{rows:,} labelled rows are enough to learn from.")


def _predictability(
    problem: Problem, scoring: Scoring, sample: np.ndarray, detectability: Detectability | None
) -> Check:
    """On ranks, so that the very errors being hunted do not decide the answer."""
    name, ranks = CheckName.PREDICTABILITY, ranked(problem.labels[sample])
    if len(np.unique(problem.groups[sample])) < 10 or not np.ptp(ranks):
        return Check(
            name,
            Status.NOT_RUN,
            "There are too few rows or groups to measure how well the label can be predicted.",
        )
    predicted = np.interp(scoring.suggested[sample], np.sort(problem.labels[sample]), np.sort(ranks))
    if scoring.probability is None:  # the other methods' predictions have seen the row's own label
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
    if detectability is not None and detectability.is_blind:
        message += (
            f" That is too little to see most errors: of labels swapped in a copy, "
            f"{detectability.seen:.0%} stood "
            "out. Gross errors still rank first."
        )
        return Check(name, Status.WARNING, message, figures)
    return Check(name, Status.PASS, message, figures)


def _leak(labels: np.ndarray, numbers: Mapping[str, np.ndarray], left_out: Sequence[str]) -> Check:
    """A copy is in use if the user gave it a role, or if it may as well be a very good predictor."""
    is_comparable = bool(numbers) and len(labels) >= 20
    used = [name for name, values in numbers.items() if is_comparable and _may_copy(labels, values)]
    sentences = []
    if left_out:
        sentences.append(
            f"Left out for copying the label: {listed(left_out)}. {_HIDES}. "
            "To use a table's column all the same, give it the role number or category (--role)."
        )
    if used:
        sentences.append(
            f"The label may leak through {listed(map(repr, used))}. {_HIDES}: "
            "if that is so here, ignore the column."
        )
    if sentences:
        return Check(CheckName.LEAK, Status.WARNING, " ".join(sentences), {"columns": used})
    if not is_comparable:
        message = "There are no number columns, or too few rows, to compare with the label."
        return Check(CheckName.LEAK, Status.NOT_RUN, message)
    return Check(CheckName.LEAK, Status.PASS, "No number column is a copy or a multiple of the label.")


def _may_copy(labels: np.ndarray, values: np.ndarray) -> bool:
    known = ~np.isnan(values)
    in_order = known.sum() >= 20 and abs(_correlation(ranked(labels[known]), ranked(values[known]))) > 0.998
    return bool(in_order) or find_copy(labels, values, _DOUBTFUL_AGREEMENT) is not None


def label_bands(
    labels: np.ndarray,
    removed: np.ndarray,
    probability: np.ndarray | None,
    label_type: LabelType = NUMBER,
) -> Check:
    if label_type.is_class:
        return class_checks.class_losses(labels, removed, probability, label_type)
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
    span = band_name(worst, label_type.show)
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


def sensitivity(labels: np.ndarray, scoring: Scoring, removed: np.ndarray, sample: np.ndarray) -> Check:
    """Each planted error is judged alone, by the models already fitted."""
    name, rows = CheckName.SENSITIVITY, sample[~removed[sample]][:500]
    has_probability = scoring.probability is not None
    if scoring.rescore is None or len(rows) < _FEWEST_PLANTED or not (has_probability or removed.any()):
        return Check(name, Status.NOT_RUN, "Errors could not be planted with this method, or on so few rows.")
    cut = -np.log1p(-LIKELY) if has_probability else scoring.score[removed].min()
    inliers = scoring.inliers(labels)
    as_ratio = bool(scoring.evidence and scoring.evidence.uses_ratios and np.mean(labels[rows] > 0) > 0.95)
    as_ratio &= not _is_graded(inliers)
    caught = {
        size: float(np.mean(scoring.rescore(rows[allowed], planted[allowed]) >= cut))
        for size, planted, allowed in _mistakes(labels[rows], inliers, as_ratio)
    }
    if not caught:
        return Check(name, Status.NOT_RUN, "The scale leaves no room to plant errors in.")
    figures = {"sizes": list(caught), "caught": list(caught.values()), "as_ratio": as_ratio}
    enough = next((size for size, share in caught.items() if share >= _CAUGHT), None)
    size = max(caught) if enough is None else enough
    mistake = f"a factor of {shown(size)}" if as_ratio else shown(size)
    if enough is None:
        message = (
            f"No size of mistake is reliably caught. The largest tried on this scale, {mistake}, "
            f"was caught {caught[size]:.0%} of the time when planted in a copy."
        )
        return Check(name, Status.WARNING, message, figures)
    message = (
        f"Mistakes of {mistake}, planted in a copy, were caught {caught[size]:.0%} of the time. "
        + "Smaller ones often pass." * (size > min(caught))
    )
    is_small = as_ratio or size <= max(_LARGE_MISTAKE * robust_spread(inliers), min(caught))
    return Check(name, Status.PASS if is_small else Status.WARNING, message.strip(), figures)


def _mistakes(
    labels: np.ndarray, inliers: np.ndarray, as_ratio: bool
) -> Iterator[tuple[float, np.ndarray, np.ndarray]]:
    """Each size, the labels moved by it, and which of those the scale allows. They move by whole steps, up
    and down in turn, and away from an end that they would pass."""
    step = precision(inliers)
    least, most = (inliers.min(), inliers.max()) if _is_graded(inliers) else bounds(inliers)
    sizes = 1 + _PLANTED_SIZES if as_ratio else _PLANTED_SIZES * robust_spread(inliers)
    sizes = np.array([float(f"{size:.{3 if as_ratio else 2}g}") for size in sizes])
    signs = np.where(np.arange(len(labels)) % 2, 1, -1) * np.array([[1], [-1]])
    for size in np.unique(sizes if as_ratio else round_to(sizes, step)).tolist():
        moved = round_to(labels * size**signs if as_ratio else labels + size * signs, step)
        fits = (least <= moved) & (moved <= most) & (moved != labels)
        # A size that only a few extreme labels have room for says little about the others.
        if (allowed := fits.any(axis=0)).sum() >= max(_FEWEST_PLANTED, _LEAST_ROOM * len(labels)):
            yield size, np.where(fits[0], *moved), allowed


def _is_graded(labels: np.ndarray) -> bool:
    """Whether the labels are the few steps of a scale, whose ends nobody can pass."""
    return 0 < np.ptp(labels) <= _MOST_GRADES * precision(labels)


def _correlation(left: np.ndarray, right: np.ndarray) -> float:
    return float(np.corrcoef(left, right)[0, 1]) if np.ptp(left) and np.ptp(right) else 0.0


def _label_copies(dataset: Dataset, problem: Problem) -> list[str]:
    """The columns that copy the label."""
    first = dataset.features.values.shape[1] - dataset.features.embedded
    return [
        *(repr(column.name) for column in dataset.columns if column.copies_label),
        *(f"column {column - first} (counted from 0) of the matrix" for column in problem.blanked),
    ]

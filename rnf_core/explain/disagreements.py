"""Labels that the file itself contradicts: a picture's other copy does, or a column that copies the label."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rnf_core.base.errors import listed
from rnf_core.base.labels import precision, robust_spread, round_to
from rnf_core.base.mentions import mentioned
from rnf_core.base.wording import counted, shown
from rnf_core.detect.contract import Problem, Scoring
from rnf_core.detect.methods import scorer
from rnf_core.explain.flagging import Flag, with_flags
from rnf_core.explain.ranking import Ranking
from rnf_core.explain.similar import copy_groups
from rnf_core.explain.typos import ErrorKind
from rnf_core.features.dataset import Dataset
from rnf_core.io.cells.numbers import read_numbers
from rnf_core.schema.label_copies import find_copy

_OUTVOTED = 0.9  # the probability of a label that most copies of its picture contradict
_EITHER = 0.5  # and the least of one that its copy contradicts, since one of the two is wrong
_MOST_LABELS = 6  # a picture with more stands in for missing ones
_LABEL_FITS_BETTER = np.log(20)  # by this much in log density, the copy's cell is the mistake


def with_picture_conflicts(ranking: Ranking, dataset: Dataset, trusted: np.ndarray | None) -> Ranking:
    """Copies are kept in one fold, so no model sees that they disagree. All but one label must be wrong."""
    groups = _conflicts(dataset)
    if not groups:
        return ranking
    labels, expected, lines = dataset.labels, ranking.column("suggested"), {}
    show, difference = dataset.label_type.show, dataset.label_type.difference
    is_flagged = ranking.ranks <= ranking.suspects
    for group in groups:
        rows = group[~is_flagged[group]]  # a flag may settle it
        if trusted is not None and trusted[rows].any():
            votes = pd.Series(labels[rows[trusted[rows]]]).value_counts()
        else:
            votes = pd.Series(labels[rows]).value_counts()
        if len(np.unique(labels[rows])) < 2:
            continue
        leading = votes.index[votes == votes.max()]
        best = min(leading, key=lambda label: abs(difference(label, expected[rows]).mean()))
        for row in sorted(rows.tolist(), key=lambda row: labels[row] == best):
            chance = 1 - 1 / len(leading) if labels[row] in leading else _OUTVOTED
            if chance and not (trusted is not None and trusted[row]):
                others = group[labels[group] != labels[row]]
                remark = (
                    f"The same picture is labelled {listed(map(show, pd.unique(labels[others])))} in "
                    f"{mentioned(others.tolist())}. Only one can be right, and {show(best)} fits best."
                )
                lines[row] = Flag(chance, best, ErrorKind.DUPLICATE.value, remark, labels[row] != best)
    pictures = counted(len(groups), "picture has", "pictures have")
    where = "The first is in" if dataset.label_type.is_class else "The widest gap is in"
    note = f"{pictures} copies with different labels. {where} {mentioned(groups[0].tolist())}."
    return with_flags(replace(ranking, notes=[note, *ranking.notes]), lines)


def with_column_conflicts(
    ranking: Ranking, dataset: Dataset, problem: Problem, scoring: Scoring, rows: np.ndarray
) -> Ranking:
    """A copy of the label is left out, since it hides the errors that it shares. Where it differs it
    shares none, so those rows alone are judged again with it. `rows` are the problem's."""
    if scoring.evidence is None:
        return ranking
    labels, lines, density = problem.labels, {}, scoring.evidence.log_density_right
    for name in (column.name for column in dataset.columns if column.copies_label):
        copy = find_copy(labels, read_numbers(dataset.cells[name], fallback=dataset.decimal).values[rows])
        if copy is None:
            continue
        is_open = True if problem.trusted is None else ~problem.trusted
        if not (differing := np.flatnonzero(copy.differs & np.isfinite(copy.implied) & is_open)).size:
            continue
        implied = round_to(copy.implied, precision(scoring.evidence.inliers))
        again = _scored_with(problem, implied)
        assert again.probability is not None
        chance = np.maximum(again.probability, _EITHER)
        # Other columns may foresee the difference, as they do a discount.
        is_unforeseen = np.abs(again.suggested - implied) < np.abs(again.suggested - labels)
        fits = density(differing, labels[differing]) - density(differing, implied[differing])
        for at in differing[is_unforeseen[differing] & (fits < _LABEL_FITS_BETTER)].tolist():
            remark = f"{shown(labels[at])} disagrees with {name!r}, which makes it {shown(implied[at])}."
            lines[rows[at]] = Flag(chance[at], implied[at], ErrorKind.OTHER_COLUMN.value, remark)
    return with_flags(ranking, lines)


def _scored_with(problem: Problem, implied: np.ndarray) -> Scoring:
    known = np.where(np.isfinite(implied), implied, problem.labels)
    column = np.arcsinh((known - np.median(known)) / robust_spread(known))
    values = np.hstack([column[:, None], problem.features.values], dtype=np.float32)
    features = replace(problem.features, values=values, mirrored=None)
    return scorer()(replace(problem, features=features, predictions=None))


def _conflicts(dataset: Dataset) -> list[np.ndarray]:
    """The labelled rows of each picture that has several labels, widest gap first."""
    if dataset.copies is None:
        return []
    if pd.Series(dataset.copies).duplicated(keep=False).mean() > 0.5:
        # Pictures repeat by design, as for each rater or each size, so only equal rows must agree.
        features = dataset.features
        own = features.values[:, : features.values.shape[1] - features.embedded]
        kinds = np.unique(np.c_[dataset.copies, own, features.categories], axis=0, return_inverse=True)[1]
        dataset = replace(dataset, copies=kinds.ravel())
    groups = (np.array(group) for group in copy_groups(dataset, conflicting=True))
    labelled = (group[~np.isnan(dataset.labels[group])] for group in groups)
    return [group for group in labelled if len(np.unique(dataset.labels[group])) <= _MOST_LABELS]

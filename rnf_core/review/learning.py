"""Scoring again, with corrected labels in place and kept ones trusted.

That scoring sees a cleaner file than there is, so it would forget the errors found and expect too few more.
It therefore only reorders the undecided rows and improves their suggestions.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from rnf_core import pipeline
from rnf_core.base.errors import InputError
from rnf_core.base.progress import Progress, portion, silent
from rnf_core.detect.settings import Settings
from rnf_core.explain.ranking import Ranking
from rnf_core.features.dataset import Dataset
from rnf_core.review.decisions import FIRM, Action

_OF_THE_PLACE = ["place", "score", "noise", "probability"]
_OF_THE_SUGGESTION = ["suggested", "low", "high", "too_high", "error_kind", "remark", "is_safe", "cells"]


def rank_with_verdicts(
    dataset: Dataset,
    settings: Settings,
    outcomes: pd.DataFrame,
    answers: Mapping[str, bool] | None = None,
    progress: Progress = silent,
) -> Ranking:
    """Decided rows, the counts and the curve are as a scoring of the file alone has them."""
    rank = partial(pipeline.rank, settings=settings, answers=answers)
    if not settings.declared.takes_predictions:  # they came with an earlier scoring by another method
        dataset = replace(dataset, predictions=None)
    firm = outcomes[outcomes["action"].isin(FIRM) & ~np.isnan(dataset.labels[outcomes.index])]
    if firm.empty:
        return rank(dataset, progress=progress)
    plain = rank(dataset, progress=portion(progress, 0, 0.5))
    # Every scoring corrects a shared cause by itself, and nobody has confirmed its rows one by one.
    shared = np.array([row for cause in plain.causes for row in cause.rows], dtype=int)
    if (firm := firm[~firm.index.isin(shared)]).empty:
        return plain
    labels, corrected = dataset.labels.copy(), firm[firm["action"] == Action.CORRECT]
    labels[corrected.index] = corrected["value"]
    removed = firm.index[firm["action"] == Action.REMOVE]
    revised = replace(dataset, labels=labels).without(dict.fromkeys(removed, "A reviewer removed it."))
    trusted = np.isin(np.arange(len(labels)), firm.index.difference(removed))
    try:
        learnt = rank(revised, trusted=trusted, progress=portion(progress, 0.5, 1))
    except InputError:  # too little is left to learn from
        return plain
    movable = plain.order[: plain.scored]
    movable = movable[~np.isin(movable, np.r_[firm.index, shared]) & ~learnt.by_cause[movable]]
    return replace(plain, rows=_reordered(plain, learnt, movable), learnt_rows=firm.index.tolist())


def _reordered(plain: Ranking, learnt: Ranking, movable: np.ndarray) -> pd.DataFrame:
    """`movable` is worst first. Those rows trade places, and each place keeps its score."""
    rows = plain.rows.copy()
    # The first scoring knows better what this file's errors look like, the second what its right labels do.
    evidence = sum(
        np.log1p(ranking.column("place")[movable].argsort().argsort()) for ranking in (plain, learnt)
    )
    reordered = movable[np.argsort(evidence, kind="stable")]
    for name in rows.columns.intersection(_OF_THE_PLACE):
        rows.loc[reordered, name] = plain.column(name)[movable]
    unexplained = movable[
        (plain.column("error_kind")[movable] == "") | (learnt.column("error_kind")[movable] != "")
    ]
    for name in _OF_THE_SUGGESTION:
        rows.loc[unexplained, name] = learnt.column(name)[unexplained]
    return rows

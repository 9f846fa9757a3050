"""The certain causes, laid over a ranking that was made as if they were corrected."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from rnf_core.base.labels import precision, round_to
from rnf_core.detect.calibrated.totals import expected_noise
from rnf_core.detect.causes.cause import Cause, CauseKind
from rnf_core.detect.causes.finding import Finding
from rnf_core.detect.causes.repairs import scatter_log_density
from rnf_core.detect.causes.stage import Examination
from rnf_core.detect.causes.wording import reason
from rnf_core.detect.contract import LIKELY
from rnf_core.explain.ranking import Ranking
from rnf_core.features.dataset import Dataset
from rnf_core.models.ridge.fit import Expectation

_LEAST_PROBABILITY = 0.95  # of a row that a certain cause has changed
_CARELESS_ODDS = 1.0  # log odds that a careless source's label is wrong, before it is seen
# A rater's mistakes come in every size, so each ranks about where a single typo of its size would.
_BY_DEGREE, _RARITY = (CauseKind.OFFSET, CauseKind.REVERSED, CauseKind.SCATTER), 3.0
_FAR_OFF = 4.0  # in widths
_RANGE = 1.645  # widths either side


def with_causes(ranking: Ranking, dataset: Dataset, examination: Examination) -> Ranking:
    """Rows are ordered by the evidence against the label as given, so only a grosser typo passes a cause."""
    # The detector has judged the repaired labels better than the stage could, so each is offered to it.
    certain = [
        (
            cause if cause.repaired is None else replace(cause, repaired=examination.corrected[cause.rows]),
            finding,
        )
        for cause, finding in examination.found
        if not cause.is_question
    ]
    if ranking.error_interval is None:
        return ranking
    if certain:
        ranking = _with_certain(ranking, dataset, certain, ranking.error_interval)
    return _with_questions(ranking, dataset, examination)


def _with_questions(ranking: Ranking, dataset: Dataset, examination: Examination) -> Ranking:
    """Rows that would be far off if a question's answer were no come right after the suspects.

    They are neither flagged nor counted, since the difference may be real.
    """
    place, first = ranking.column("place"), max(ranking.count, ranking.flagged or 0)
    rows, gaps = ranking.rows.copy(), np.zeros(len(place))
    for cause, finding in examination.found:
        if cause.is_question and (finding.repair is not None or finding.sources):
            own = cause.rows[(place[cause.rows] >= first) & (place[cause.rows] < ranking.scored)]
            gaps[own] = np.abs(finding.expected[own].residuals(dataset.labels[own]))
            if finding.kind not in (CauseKind.UNIT, CauseKind.COLUMNS):
                gaps[own] *= gaps[own] >= _FAR_OFF
            rows.loc[own[gaps[own] > 0], "remark"] = f"{reason(finding, dataset)} It may be real."
    if not gaps.any():
        return ranking
    # Each takes the score of the first row that it passes, so that scores still fall along the ranking.
    rows.loc[gaps > 0, "score"] = ranking.column("score")[ranking.order[first]]
    rows["place"] = np.argsort(np.lexsort((place, -gaps, place >= first)))
    return replace(ranking, rows=rows)


def _with_certain(
    ranking: Ranking, dataset: Dataset, certain: list[tuple[Cause, Finding]], interval: Sequence[float]
) -> Ranking:
    corrected, rows = ranking.rows, ranking.rows.assign(label=dataset.labels, by_cause=False)
    for cause, finding in sorted(certain, key=lambda pair: pair[0].kind is not CauseKind.SCATTER):
        flags = cause_lines(cause, finding.expected, reason(finding, dataset), dataset, corrected)
        rows.loc[flags.index, flags.columns] = flags
    probability = rows["probability"].to_numpy()
    is_likely, was_removed = probability >= LIKELY, ranking.removed
    order = np.lexsort((corrected["place"], -rows["score"].fillna(-1), ~is_likely))
    added = float(np.nansum(probability) - np.nansum(corrected["probability"]))
    low, high = (min(max(end + added, 0), float(rows["score"].count())) for end in interval)
    count = min(int((is_likely | was_removed).sum()), int(rows["score"].count()) - 1)
    judged = {cause.id: cause for cause, _ in certain}
    return replace(
        ranking,
        rows=rows.assign(place=np.argsort(order)),
        count=count,
        error_interval=(low, high),
        causes=[judged.get(cause.id, cause) for cause in ranking.causes],
    )


def cause_lines(
    cause: Cause, expected: Expectation, opening: str, dataset: Dataset, corrected: pd.DataFrame
) -> pd.DataFrame:
    """The lines of the cause's rows, but for those that its repair leaves as they are."""
    labels = dataset.labels[cause.rows]
    repaired = np.full(len(labels), np.nan) if cause.repaired is None else cause.repaired
    is_changed = ~np.isnan(labels) & (repaired != labels)
    rows, labels, repaired = cause.rows[is_changed], labels[is_changed], repaired[is_changed]
    expected, after = expected[rows], corrected.iloc[rows]
    if cause.kind is CauseKind.SCATTER:
        odds = _CARELESS_ODDS + scatter_log_density(labels, expected)[0] - expected.log_density(labels)
    else:
        odds = logit(_LEAST_PROBABILITY) + expected.surprise(labels)
    score = np.logaddexp(0, odds)
    if cause.kind in _BY_DEGREE:
        score = np.minimum(score, -np.log1p(-LIKELY) + np.logaddexp(0, expected.surprise(labels) - _RARITY))
    inliers = corrected["label"][corrected["probability"] < LIKELY].to_numpy()
    inliers = inliers if inliers.size else labels
    step = precision(inliers)
    low, guess, high = (
        np.where(
            np.isnan(repaired), dataset.label_type.nearest(round_to(expected.at(widths), step)), after[name]
        )
        for name, widths in (("low", -_RANGE), ("suggested", 0), ("high", _RANGE))
    )
    own = after["probability"].fillna(0).to_numpy()
    suggested = np.where((own >= LIKELY) | np.isnan(repaired), guess, repaired)
    probability = np.maximum(expit(odds), own)
    remarks = [
        f"{opening} {_outcome(dataset.label_type.show, *facts)}"
        for facts in zip(repaired.tolist(), guess.tolist(), own.tolist(), strict=True)
    ]
    columns = {
        "score": np.fmax(score, after["score"].to_numpy()),
        "noise": expected_noise(probability, np.abs(labels - suggested) / (inliers.std() or 1), 0.0),
        "probability": probability,
        "suggested": suggested,
        "low": np.minimum(low, suggested),
        "high": np.maximum(high, suggested),
        "too_high": labels > suggested,
        "error_kind": np.where(own >= LIKELY, after["error_kind"], ""),
        "remark": remarks,
        "by_cause": own < LIKELY,
        "is_safe": (own < LIKELY) & ~np.isnan(repaired),
        "cells": np.where(np.isnan(repaired), "", cause.other_cells(dataset, rows)),
    }
    return pd.DataFrame(columns, index=rows)


def _outcome(show: Callable[[float], str], repaired: float, guess: float, own_probability: float) -> str:
    if np.isnan(repaired):
        return f"Similar rows suggest about {show(guess)}."
    if own_probability < LIKELY:
        return f"Corrected, it is {show(repaired)}."
    return (
        f"The repair would give {show(repaired)}, which still looks wrong: about {show(guess)} is expected."
    )

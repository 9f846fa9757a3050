"""Reasons for class labels: a wrong class, an item that could be either, and one that fits no class."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from rnf_core.base.mentions import mentioned
from rnf_core.detect.calibrated.totals import expected_noise, removal_count
from rnf_core.detect.causes.cause import CauseKind
from rnf_core.detect.contract import LIKELY, Problem, Scoring
from rnf_core.explain.grades import share_in_words
from rnf_core.explain.ranking import CLASS_CHANCE, LIKELY_CLASS, Ranking
from rnf_core.explain.typos import ErrorKind
from rnf_core.features.dataset import Dataset
from rnf_core.models.neighbours import nearest
from rnf_core.models.views import Projection

_KEPT_CLASSES, _MOST_REASONS = 10, 20_000
_DIVIDED = 0.2  # a class with this chance is one that many people would give
_SURE_ERROR, _SURE_CLASS = 0.95, 0.9  # from both, a suggestion is safe to apply unreviewed
_REFERENCE_ROWS, _NEIGHBOURS, _FEWEST_OF_A_CLASS = 2_000, 3, 10
_FAR, _FAR_FOR_ITS_CLASS = 4.0, 1.4  # in robust deviations of the log distance; and as a ratio
_OF_A_CAUSE = 0.95  # the least probability of a label that a certain cause has changed


def class_rows(problem: Problem, scoring: Scoring) -> pd.DataFrame:
    """The columns of a `Ranking`, for the scored rows."""
    labels, suggested, rows = (
        problem.labels,
        problem.label_type.nearest(scoring.suggested),
        len(problem.labels),
    )
    table = pd.DataFrame({"label": labels, "score": scoring.score, "suggested": suggested}).assign(
        noise=scoring.score if scoring.noise is None else scoring.noise,
        low=np.nan,
        high=np.nan,
        too_high=False,
        is_safe=False,
        own_evidence=0.0,
        **dict.fromkeys(("error_kind", "remark", "cells"), pd.array([""] * rows, dtype="str")),
    )
    if scoring.probability is not None:
        table["probability"] = scoring.probability
    evidence, probability = scoring.evidence, scoring.probability
    if evidence is None or (chances := evidence.class_chances) is None or probability is None:
        return table
    places, show = problem.label_type.places, problem.label_type.show
    own, its = (
        np.where(at < 0, 0, chances[np.arange(rows), at]) for at in (places(labels), places(suggested))
    )
    is_strange = np.zeros(rows, dtype=bool) if evidence.is_batch else _fit_no_class(problem)
    is_doubted = (labels != suggested) | (probability >= LIKELY)
    explained = np.union1d(
        scoring.order[is_doubted[scoring.order]][:_MOST_REASONS], np.flatnonzero(is_strange)
    )
    reasons = [
        _reason(
            show,
            labels[row],
            suggested[row],
            own[row],
            its[row],
            probability[row] >= LIKELY,
            is_strange[row],
            evidence.off_scale[row],
        )
        for row in explained.tolist()
    ]
    for name, texts in zip(("error_kind", "remark"), zip(*reasons, strict=True), strict=False):
        table.loc[explained, name] = texts
    table["is_safe"] = (probability >= _SURE_ERROR) & (its >= _SURE_CLASS) & ~is_strange
    kept = min(_KEPT_CLASSES, chances.shape[1])
    likeliest = np.vstack(
        [np.argsort(-block, axis=1)[:, :kept] for block in np.array_split(chances, 1 + rows // 5_000)]
    )
    for at, column in enumerate(likeliest.T):
        table[f"{LIKELY_CLASS} {at}"] = np.array(problem.label_type.values)[column]
        table[f"{CLASS_CHANCE} {at}"] = chances[np.arange(rows), column]
    return table


def _reason(
    show: Callable[[float], str],
    label: float,
    suggested: float,
    own: float,
    its: float,
    is_flagged: bool,
    is_strange: bool,
    is_no_class: bool,
) -> tuple[str, str]:
    given, best = show(label), show(suggested)
    shares = f"{share_in_words(its)} of rows like this one are {best}, and {share_in_words(own)} are {given}."
    if is_no_class:
        return (
            ErrorKind.NOT_A_LABEL,
            f"{given} is none of the classes: {share_in_words(its)} of rows like this one are {best}.",
        )
    if is_strange:
        return (
            ErrorKind.NO_CLASS,
            "This row is far from all the others, so it may belong to none of the classes.",
        )
    if own >= _DIVIDED:
        return ErrorKind.AMBIGUOUS, f"This one could be either: {shares}"
    if is_flagged:
        return ErrorKind.WRONG_CLASS, f"This looks like {best}, not {given}: {shares}"
    return "", f"{given} is unusual here, but may be right: {shares}"


def _fit_no_class(problem: Problem) -> np.ndarray:
    """The rows that lie far from their nearest ones, both for the data and for their own class."""
    features, rows = problem.features, len(problem.labels)
    if not (features.values.size or features.words.size):
        return np.zeros(rows, dtype=bool)
    points = Projection(features).views(features).kernel
    reference = np.random.default_rng(0).permutation(rows)[:_REFERENCE_ROWS]
    # The last of these, so that neither the row itself nor a few like strays count.
    furthest = reference[nearest(points[reference], points, _NEIGHBOURS + 1 + len(reference) // 100)[:, -1]]
    distances = np.linalg.norm(points - points[furthest], axis=1)
    logs = pd.Series(np.log(distances + 0.1 * distances.mean() + 1e-9))
    by_class, (middle, upper) = logs.groupby(problem.labels), np.quantile(logs, [0.5, 0.84])
    is_far = (logs > middle + _FAR * (upper - middle)) & (
        logs > by_class.transform("quantile", 0.75) + np.log(_FAR_FOR_ITS_CLASS)
    )
    return (is_far & (by_class.transform("size") >= _FEWEST_OF_A_CLASS)).to_numpy()


def strays_note(table: pd.DataFrame) -> list[str]:
    """Such rows need not rank high, since no other class fits them either."""
    rows = np.flatnonzero(table["error_kind"] == ErrorKind.NO_CLASS).tolist()
    return [f"Far from all other rows, so perhaps of no class: {mentioned(rows)}."] if rows else []


def with_class_causes(ranking: Ranking, given: Dataset) -> Ranking:
    """The labels as the file has them, in a ranking that was made with the certain causes corrected."""
    corrected, label_type = ranking.rows, given.label_type
    rows = corrected.assign(label=given.labels, by_cause=False)
    if ranking.error_interval is None:
        return replace(ranking, rows=rows)
    for cause in ranking.causes:
        if cause.kind is not CauseKind.CONFUSED or cause.is_question:
            continue
        # Where the repaired label looks wrong and the given one right, the row escaped the mistake.
        own = corrected.iloc[cause.rows]
        is_flagged = own["probability"] >= LIKELY
        escaped = own.index[
            is_flagged & (label_type.difference(given.labels[cause.rows], own["suggested"].to_numpy()) == 0)
        ]
        rows.loc[escaped, ["score", "noise", "probability", "error_kind", "remark", "is_safe"]] = (
            0.05,
            0.0,
            0.05,
            "",
            "",
            False,
        )
        others = own[~is_flagged]
        chance = np.maximum(_OF_A_CAUSE, 1 - others["probability"]).clip(upper=1 - 1e-9)
        flags = others.assign(
            suggested=others["label"],
            label=given.labels[others.index],
            score=-np.log1p(-chance),
            noise=expected_noise(chance.to_numpy(), np.ones(len(others)), 0.0) if len(others) else 0.0,
            probability=chance,
            error_kind="",
            remark=[f"{cause.symptom} Corrected, it is {label_type.show(each)}." for each in others["label"]],
            by_cause=True,
            is_safe=True,
        )
        rows.loc[flags.index, flags.columns] = flags
        kept = ~np.isin(cause.rows, escaped)
        assert cause.repaired is not None
        narrowed = replace(cause, repaired=np.where(kept, cause.repaired, np.nan))
        ranking = replace(ranking, causes=[narrowed if each is cause else each for each in ranking.causes])
    if not rows["by_cause"].any():
        return replace(ranking, rows=rows)
    rows["place"] = np.argsort(np.lexsort((corrected["place"], -rows["score"].fillna(-1))))
    scored, added = rows.dropna(subset="score"), float((rows["probability"] - corrected["probability"]).sum())
    count = removal_count(scored["score"].to_numpy(), scored["noise"].to_numpy())
    interval = [float(np.clip(end + added, 0, len(scored))) for end in ranking.error_interval or ()]
    return replace(ranking, rows=rows, count=count, error_interval=interval)

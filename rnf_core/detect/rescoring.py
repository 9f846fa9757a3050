"""Putting further questions to a fitted detector, and revising its answers."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from rnf_core.detect.contract import LIKELY, Problem, Scoring
from rnf_core.features.dataset import Dataset

_RANGE_TAIL = 0.002
_FAR, _FAR_OUTSIDE = 0.75, 6.0  # past the range by this share of it, a value gains these log odds


def new_problem(fitted: Problem, rows: Dataset) -> Problem:
    """Other rows, all labelled, to be judged by a detector that was fitted to this problem."""
    return replace(
        fitted,
        features=rows.features.blanking(fitted.blanked),
        labels=rows.labels,
        groups=np.arange(len(rows.labels)),
        predictions=rows.predictions,
        trusted=None,
        numbers=rows.numbers,
    )


def log_odds_of(scoring: Scoring, labels: np.ndarray | None = None) -> np.ndarray:
    """Of the scored labels, or of others in their place, whether or not a reviewer has confirmed the row."""
    assert scoring.rescore is not None
    score = scoring.score if labels is None else scoring.rescore(np.arange(len(labels)), labels)
    return score + np.log(-np.expm1(-np.maximum(score, 1e-300)))


def with_log_odds(scoring: Scoring, log_odds: np.ndarray) -> Scoring:
    probability = expit(log_odds)
    return replace(
        scoring,
        score=np.logaddexp(0, log_odds),
        probability=probability,
        noise=np.where(probability >= LIKELY, probability, 0),
        count=int((probability >= LIKELY).sum()),
    )


def beyond_the_range(values: np.ndarray, inliers: np.ndarray) -> np.ndarray:
    """Log odds to add for a value far outside inliers.

    Where features predict little, a detector allows right labels long tails, and so excuses even these.
    """
    ends = np.quantile(inliers, [_RANGE_TAIL, 1 - _RANGE_TAIL])
    pairs = [(values, ends)]
    if ends[0] > 0:
        pairs.append((np.log(np.where(values > 0, values, ends[0])), np.log(ends)))
    excess = np.max(
        [np.abs(each - each.clip(*span)) / (np.ptp(span) or np.inf) for each, span in pairs], axis=0
    )
    return _FAR_OUTSIDE * np.minimum(excess / _FAR, 1)

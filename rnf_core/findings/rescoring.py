"""Putting further questions to a fitted detector, and revising its answers."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from rnf_core.data.dataset import Dataset
from rnf_core.score.contract import LIKELY, Problem, Scoring


def new_problem(fitted: Problem, rows: Dataset) -> Problem:
    """Other rows, all labelled, to be judged by a detector that was fitted to this problem."""
    return replace(
        fitted,
        features=rows.features,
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

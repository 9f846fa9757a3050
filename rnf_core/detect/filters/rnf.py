"""The paper's relative noise filter."""

from typing import Any

import numpy as np

from rnf_core.detect.contract import Problem, Scoring
from rnf_core.detect.filters.committee import ask_committee, committee_votes


def score_rnf(problem: Problem, **committee: Any) -> Scoring:
    if problem.label_type.is_class:
        return _score_classes(problem, **committee)
    predictions, notes = ask_committee(problem, **committee)
    low, high = predictions.min(axis=1), predictions.max(axis=1)
    centre, radius = (low + high) / 2, (high - low) / 2

    def noise(rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return (np.abs(labels - centre[:, rows]) * np.sqrt(radius[:, rows])).mean(axis=0)

    score = noise(np.arange(len(problem.labels)), problem.labels)
    return Scoring(
        score, centre.mean(axis=0), low.mean(axis=0), high.mean(axis=0), rescore=noise, notes=notes
    )


def _score_classes(problem: Problem, **committee: Any) -> Scoring:
    """A label is 1, and each model predicts it by the share of its neighbours that have the same class.

    The models agree exactly on the plainest errors, so the radius is the mean one of the label's class.
    """
    support, likeliest, notes = committee_votes(problem, **committee)
    classes = np.unique(problem.labels, return_inverse=True)[1]
    radius = np.ptp(support, axis=1).mean(axis=0) / 2
    # One more row of the widest radius keeps a class on which all models agree from scoring 0.
    usual = (np.bincount(classes, radius) + 0.5) / (np.bincount(classes) + 1)
    score = (1 - support.mean(axis=(0, 1))) * np.sqrt(usual[classes])
    no_range = np.full(len(score), np.nan)
    return Scoring(score, likeliest, no_range, no_range, notes=notes)

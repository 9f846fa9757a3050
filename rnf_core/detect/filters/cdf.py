"""The covering distance filter of Jiang et al. (JMLR 22, 2021)."""

from typing import Any

import numpy as np

from rnf_core.detect.contract import Problem, Scoring
from rnf_core.detect.filters.committee import ask_committee
from rnf_core.detect.selection import noise_levels

_CAPACITY_SHARE, _RISK = 0.1, 0.05


def score_cdf(problem: Problem, **committee: Any) -> Scoring:
    labels, n = problem.labels, len(problem.labels)
    predictions, notes = ask_committee(problem, **committee)
    low, high = predictions.min(axis=1).mean(axis=0), predictions.max(axis=1).mean(axis=0)
    centre, radius = (low + high) / 2, (high - low) / 2
    distance = np.abs(labels - centre)
    inside = (low <= labels) & (labels <= high)
    covering = np.where(inside, (distance + radius) / 2, distance)
    if inside.all() or not covering.any():
        return Scoring(covering, centre, low, high, count=0, notes=notes)

    # Covered rows are never removed, so they rank below all the others.
    score = np.where(inside, covering / covering.max() * covering[~inside].min() / 2, covering)
    level = noise_levels(covering[np.argsort(-score, kind="stable")])[: (~inside).sum() + 1]
    worst_error = np.square(predictions - labels).mean(axis=2).max() / np.square(covering).mean()
    kept, capacity = n - np.arange(len(level)), _CAPACITY_SHARE * n
    slack = 1 - np.sqrt(np.maximum(capacity * (np.log(kept / capacity) + 1) - np.log(_RISK), 0) / kept)
    bound = np.divide(worst_error + level, slack, out=np.full(len(level), np.inf), where=slack > 0)
    return Scoring(score, centre, low, high, count=int(np.argmin(bound)), notes=notes)

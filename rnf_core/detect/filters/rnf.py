"""The paper's relative noise filter."""

from typing import Any

import numpy as np

from rnf_core.detect.contract import Problem, Scoring
from rnf_core.detect.filters.committee import ask_committee


def score_rnf(problem: Problem, **committee: Any) -> Scoring:
    predictions, notes = ask_committee(problem, **committee)
    low, high = predictions.min(axis=1), predictions.max(axis=1)
    centre, radius = (low + high) / 2, (high - low) / 2

    def noise(rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return (np.abs(labels - centre[:, rows]) * np.sqrt(radius[:, rows])).mean(axis=0)

    score = noise(np.arange(len(problem.labels)), problem.labels)
    return Scoring(
        score, centre.mean(axis=0), low.mean(axis=0), high.mean(axis=0), rescore=noise, notes=notes
    )

"""Edited nearest neighbours for regression: remove a label that is far from its neighbours' labels."""

import numpy as np

from rnf_core.detect.contract import Problem, Scoring, filter_scoring
from rnf_core.models.neighbours import nearest

_SPARE_NEIGHBOURS = 12


def score_regenn(problem: Problem, *, neighbours: int, threshold: float) -> Scoring:
    """`threshold` is the paper's α, in standard deviations of the neighbours' labels."""
    labels, values = problem.labels, problem.features.values
    k = max(2, min(neighbours, len(labels) - 1))
    candidates = problem.search.nearest(k + _SPARE_NEIGHBOURS)
    around = labels[candidates[:, :k]]
    gap, spread = np.abs(labels - around.mean(axis=1)), around.std(axis=1, ddof=1)
    removed = np.zeros(len(labels), dtype=bool)
    for row in range(len(labels)):
        if removed[candidates[row, :k]].any():
            present = candidates[row][~removed[candidates[row]]]
            if len(present) < k:
                others = np.setdiff1d(np.flatnonzero(~removed), [row])
                present = others[nearest(values[others], values[[row]], k)[0]] if others.size else others
            if len(present) >= k:
                around[row] = labels[present[:k]]
                gap[row], spread[row] = abs(labels[row] - around[row].mean()), around[row].std(ddof=1)
        # Equal labels have a mean that differs from them by rounding alone.
        gap[row] *= gap[row] > 1e-12 * abs(labels[row])
        removed[row] = gap[row] > threshold * spread[row]
    # In the order of gap / spread, but finite where the neighbours all agree.
    score = np.divide(gap, spread + gap / 50, out=np.zeros(len(gap)), where=gap > 0)
    return filter_scoring(score, removed, around, problem.search.note(k + _SPARE_NEIGHBOURS))

"""The mutual information filter: remove a row whose absence helps far more than its neighbours' would."""

import numpy as np
from scipy.special import digamma

from rnf_core.base.errors import InputError
from rnf_core.base.progress import Progress, silent
from rnf_core.detect.contract import Problem, Scoring, filter_scoring

_BLOCK_CELLS = 1_000_000
_MOST_ROWS = 100_000


def score_mi(problem: Problem, *, neighbours: int, threshold: float) -> Scoring:
    labels, values = problem.labels, problem.features.values
    if len(labels) > _MOST_ROWS:
        raise InputError(f"mi compares all pairs of rows and takes at most {_MOST_ROWS:,}. Use auto or rnf.")
    k = min(neighbours, len(labels) - 3)
    like_a_feature = (labels - labels.mean()) / labels.std() * np.sqrt(values.var(axis=0).mean())
    information = left_out_information(values, like_a_feature, k, problem.progress)
    scaled = (information - information.min()) / (np.ptp(information) or 1)
    near = problem.search.nearest(k)
    lead = scaled - scaled[near].max(axis=1)
    return filter_scoring(lead - lead.min(), lead > threshold, labels[near], problem.search.note(k))


def left_out_information(
    values: np.ndarray, labels: np.ndarray, k: int, progress: Progress = silent
) -> np.ndarray:
    """Kraskov's estimate with each row left out in turn, in quadratic time.

    Leaving row i out changes row j's term in one of two ways: if i was among j's k nearest, j's radius
    grows to its next neighbour; and i no longer counts among the rows within j's radius.
    """
    n, values = len(labels), values.astype(float)
    norms = np.square(values).sum(axis=1)
    psi = np.r_[0.0, digamma(np.arange(1, n + 2))]
    totals = np.zeros(n)
    step = max(1, _BLOCK_CELLS // n)
    for start in range(0, n, step):
        progress(start / n, "Estimating mutual information")
        rows = np.arange(start, min(start + step, n))
        # Rounded, so that distances which are equal stay equal when compared with a radius.
        by_features = np.maximum(norms[rows, None] + norms - 2 * values[rows] @ values.T, 0).round(10)
        by_label = np.square(labels[rows, None] - labels).round(10)
        by_features[rows - start, rows] = by_label[rows - start, rows] = np.inf
        joint = np.maximum(by_features, by_label)
        radius, next_radius = np.partition(joint, [k - 1, k], axis=1)[:, k - 1 : k + 1].T[:, :, None]
        was_neighbour = joint <= radius
        terms = np.zeros(joint.shape)
        for distances in (by_features, by_label):
            within, within_next = distances < radius, distances < next_radius
            count = within.sum(axis=1, keepdims=True) - within
            count_next = within_next.sum(axis=1, keepdims=True) - within_next
            terms += psi[np.where(was_neighbour, count_next, count) + 1]
        terms[rows - start, rows] = 0
        totals += terms.sum(axis=0)
    return psi[k] + psi[n - 1] - totals / (n - 1)

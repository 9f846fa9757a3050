"""Edited nearest neighbours on binned labels: remove a row whose neighbours vote for another bin."""

import numpy as np

from rnf_core.detect.contract import Problem, Scoring, filter_scoring

_MOST_BINS = 10


def score_discenn(problem: Problem, *, neighbours: int) -> Scoring:
    labels = problem.labels
    near = problem.search.nearest(neighbours)
    bins = best_bins(labels)
    votes = np.stack([(bins[near] == each).sum(axis=1) for each in range(bins.max() + 1)], axis=1)
    lead = votes.max(axis=1) - votes[np.arange(len(bins)), bins]
    gap = np.abs(labels - labels[near].mean(axis=1))
    # The gap only orders rows that lost by the same number of votes.
    return filter_scoring(
        lead + gap / (2 * gap.max() or 1), lead > 0, labels[near], problem.search.note(neighbours)
    )


def best_bins(labels: np.ndarray) -> np.ndarray:
    """Each label's bin, for the number of equal-width bins with the least leave-one-out entropy."""
    position = (labels - labels.min()) / np.ptp(labels)

    def binned(count: int) -> np.ndarray:
        return np.minimum((position * count).astype(int), count - 1)

    def entropy(count: int) -> float:
        sizes = np.bincount(binned(count), minlength=count)
        return np.inf if sizes.min() < 2 else -float(sizes @ np.log((sizes - 1) * count))

    return binned(min(range(1, _MOST_BINS + 1), key=entropy))

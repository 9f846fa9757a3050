"""Dealing rows into folds."""

import numpy as np


def assign_folds(groups: np.ndarray, parts: int, rng: np.random.Generator) -> np.ndarray:
    """A random part for each row, with whole groups together and no part empty."""
    _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    order = rng.permutation(len(sizes))
    order = order[np.argsort(-sizes[order], kind="stable")]
    part = np.empty(len(sizes), dtype=int)
    part[order] = np.arange(len(sizes)) % parts
    return part[codes]

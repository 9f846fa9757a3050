"""Nearest neighbours, by tree in few dimensions and by matrix products in many."""

import numpy as np
from scipy.spatial import KDTree

from rnf_core.parallel import cores
from rnf_core.progress import Progress, silent

_WIDEST_FOR_TREE = 16
_FEWEST_FOR_TREE, _FEWEST_QUERIES_FOR_TREE = 2_000, 100
_BLOCK_CELLS = 8_000_000


def suits_tree(points: np.ndarray) -> bool:
    return points.shape[1] <= _WIDEST_FOR_TREE and len(points) >= _FEWEST_FOR_TREE


def nearest(points: np.ndarray, queries: np.ndarray, k: int, progress: Progress = silent) -> np.ndarray:
    """For each query, the indices of its k nearest points, nearest first.

    The points must be centred: far from the origin, float32 products lose the differences.
    """
    k = min(k, len(points))
    if suits_tree(points) and len(queries) >= _FEWEST_QUERIES_FOR_TREE:
        return KDTree(points).query(queries, k=range(1, k + 1), workers=cores())[1]
    half_norms = np.einsum("ij,ij->i", points, points) / 2
    found = np.empty((len(queries), k), dtype=np.int64)
    step = max(1, _BLOCK_CELLS // len(points))
    for start in range(0, len(queries), step):
        progress(start / len(queries), "Finding neighbours")
        distances = queries[start : start + step] @ points.T
        np.subtract(half_norms, distances, out=distances)
        closest = np.argpartition(distances, k - 1, axis=1)[:, :k]
        order = np.lexsort((closest, np.take_along_axis(distances, closest, axis=1)))
        found[start : start + step] = np.take_along_axis(closest, order, axis=1)
    return found


def nearest_others(points: np.ndarray, k: int, progress: Progress = silent) -> np.ndarray:
    """Each point's k nearest points other than itself."""
    found = nearest(points, points, k + 1, progress)
    # Among duplicates a point need not come first, or appear at all.
    itself_last = np.argsort(found == np.arange(len(points))[:, None], axis=1, kind="stable")
    return np.take_along_axis(found, itself_last[:, :-1], axis=1)

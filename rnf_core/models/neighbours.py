"""Nearest neighbours, by tree in few dimensions and by matrix products in many."""

from itertools import combinations_with_replacement

import numpy as np
from scipy.spatial import KDTree

from rnf_core.base.parallel import cores
from rnf_core.base.progress import Progress, silent

_BLOCK_CELLS, _PARTITION_CELLS = 6_000_000, 250_000
_EXACT_QUERIES = 60_000
_TILE_ROWS = 1_024
_WIDE = 1_024  # from this many columns on, the products cost more than sorting them


class NeighbourSearch:
    """Each point's nearest others. The widest search so far serves every narrower one."""

    def __init__(self, points: np.ndarray, progress: Progress = silent) -> None:
        self._points, self._progress = points, progress
        self._widest, self._found = 0, np.empty((len(points), 0), dtype=np.int64)

    def nearest(self, k: int) -> np.ndarray:
        if self._widest < k:
            self._widest, self._found = k, nearest_others(self._points, k, self._progress)
        return self._found[:, :k]

    def note(self, k: int) -> list[str]:
        return approximation_note(self._points, self._points, k)


def suits_tree(points: np.ndarray, queries: np.ndarray) -> bool:
    if points.shape[1] <= 16:
        return len(points) >= 2_000 and len(queries) >= 100
    return points.shape[1] <= 64 and len(queries) >= 20_000


def approximation_note(points: np.ndarray, queries: np.ndarray, k: int) -> list[str]:
    """If this search is approximate, a sentence with its recall, measured on a sample of the queries."""
    if not (slack := _slack(points, queries)):
        return []
    tree, sample = KDTree(points, leafsize=32), queries[:: len(queries) // 1_000]
    exact, found = (tree.query(sample, range(1, k + 1), slack_)[0] for slack_ in (0, slack))
    recall = np.mean(found <= exact[:, -1:])
    return [
        "With this many rows the neighbour search is approximate: it finds "
        f"{recall:.0%} of the true nearest neighbours."
    ]


def nearest(points: np.ndarray, queries: np.ndarray, k: int, progress: Progress = silent) -> np.ndarray:
    """For each query, the indices of its k nearest points, nearest first.

    The points must be centred: far from the origin, float32 products lose the differences.
    """
    k = min(k, len(points))
    if suits_tree(points, queries):
        # Queries that lie together visit the same leaves, which then stay in the cache.
        order = KDTree(queries, leafsize=512, balanced_tree=False, compact_nodes=False).indices
        found = np.empty((len(queries), k), dtype=np.int64)
        tree = KDTree(points, leafsize=32)
        found[order] = tree.query(queries[order], range(1, k + 1), _slack(points, queries), workers=cores())[
            1
        ]
        return found
    half_norms = np.einsum("ij,ij->i", points, points) / 2
    if queries is points and points.shape[1] >= _WIDE and len(points) > 4 * _TILE_ROWS:
        return _nearest_by_tiles(points, half_norms, k, progress)
    found = np.empty((len(queries), k), dtype=np.int64)
    step = min(len(queries), max(1, _BLOCK_CELLS // len(points)))
    buffer = np.empty((step, len(points)), np.result_type(points, queries))
    for start in range(0, len(queries), step):
        progress(start / len(queries), "Finding neighbours")
        block = queries[start : start + step]
        products = np.matmul(block, points.T, out=buffer[: len(block)])
        # A few rows at a time, because partitioning takes twice the memory of its input.
        parts = np.array_split(products, min(len(block), -(-products.size // _PARTITION_CELLS)))
        found[start : start + step] = np.vstack([_smallest(half_norms - part, k) for part in parts])
    return found


def nearest_others(points: np.ndarray, k: int, progress: Progress = silent) -> np.ndarray:
    """Each point's k nearest points other than itself."""
    found = nearest(points, points, k + 1, progress)
    # Among duplicates a point need not come first, or appear at all.
    itself_last = np.argsort(found == np.arange(len(points))[:, None], axis=1, kind="stable")
    return np.take_along_axis(found, itself_last[:, :-1], axis=1)


def _nearest_by_tiles(points: np.ndarray, half_norms: np.ndarray, k: int, progress: Progress) -> np.ndarray:
    """Distance is symmetric, so each tile of products serves its rows and its columns."""
    best, found = np.full((len(points), k), np.inf, half_norms.dtype), np.zeros((len(points), k), np.int64)

    def offer(rows: slice, others: slice, products: np.ndarray) -> None:
        distances = np.hstack([best[rows], half_norms[others] - products])
        closest = _smallest(distances, k)
        earlier = np.take_along_axis(found[rows], np.minimum(closest, k - 1), axis=1)
        found[rows] = np.where(closest < k, earlier, closest - k + others.start)
        best[rows] = np.take_along_axis(distances, closest, axis=1)

    spans = [slice(start, start + _TILE_ROWS) for start in range(0, len(points), _TILE_ROWS)]
    tiles = list(combinations_with_replacement(spans, 2))
    for done, (rows, columns) in enumerate(tiles):
        progress(done / len(tiles), "Finding neighbours")
        products = points[rows] @ points[columns].T
        offer(rows, columns, products)
        if rows != columns:
            offer(columns, rows, products.T)
    return found


def _smallest(distances: np.ndarray, k: int) -> np.ndarray:
    closest = np.argpartition(distances, k - 1, axis=1)[:, :k]
    return np.take_along_axis(
        closest, np.lexsort((closest, np.take_along_axis(distances, closest, axis=1))), axis=1
    )


def _slack(points: np.ndarray, queries: np.ndarray) -> float:
    """How much further than the true neighbour a found one may be. An exact search slows down far faster
    than log n beyond a few dimensions; this much slack keeps the work for one query about level."""
    if len(queries) <= _EXACT_QUERIES or points.shape[1] <= 5 or not suits_tree(points, queries):
        return 0.0
    return float((0.35 + 0.8 * np.log10(len(queries) / _EXACT_QUERIES)) * max(1, points.shape[1] / 10) ** 0.7)

"""Extra trees used as a smoother: each row is judged by leaf-mates, in trees that never saw its group."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from rnf_core.base.parallel import run_tasks
from rnf_core.models.folds import assign_folds

_FOLDS = 4
_FEWEST_MARKED = 6
_MOST_GROWING_ROWS = 6_000  # beyond this, further rows fill the leaves but do not shape the trees


class Forest:
    def __init__(
        self,
        values: np.ndarray,
        target: np.ndarray,
        weights: np.ndarray,
        groups: np.ndarray,
        *,
        trees: int,
        leaf: int,
        rng: np.random.Generator,
    ) -> None:
        from sklearn import config_context
        from sklearn.tree import ExtraTreeRegressor

        def grow(unseen: np.ndarray, seed: int) -> tuple[ExtraTreeRegressor, np.ndarray]:
            rows = np.flatnonzero(~unseen)
            if len(rows) > _MOST_GROWING_ROWS:
                rows = np.random.default_rng(seed).choice(rows, _MOST_GROWING_ROWS, replace=False)
            tried = min(30, max(1, round(0.7 * values.shape[1])))
            tree = ExtraTreeRegressor(min_samples_leaf=leaf, max_features=tried, random_state=seed)
            # On a small table the checks cost more than the tree.
            with config_context(skip_parameter_validation=True, assume_finite=True):
                tree.fit(values[rows], target[rows], weights[rows], check_input=False)
            return tree, tree.apply(values, check_input=False).astype(np.int32)

        group_count = len(pd.unique(groups))
        folds = min(_FOLDS, group_count)
        self._grouped = group_count < len(groups)
        deals = [assign_folds(groups, folds, rng) for _ in range(trees // folds)]
        unseen = [parts == fold for parts in deals for fold in range(folds)]
        grown = run_tasks(grow, zip(unseen, rng.integers(2**31, size=len(unseen)), strict=True), local=True)
        self._trees, self._leaves = zip(*grown, strict=True)
        self._unseen = [np.flatnonzero(mask) for mask in unseen]

    def smooth(self, quantities: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """For each row, the weighted mean of each quantity (a line each) over the rows that resemble it."""
        weighted = np.vstack([weights, weights * np.atleast_2d(quantities)])
        totals = np.zeros(weighted.shape)
        for unseen, leaves in zip(self._unseen, self._leaves, strict=True):
            own = leaves[unseen]
            sums = np.array([np.bincount(leaves, line)[own] for line in weighted])
            if self._grouped:  # any unseen leaf-mate could be the row's twin
                sums -= [np.bincount(own, line[unseen])[own] for line in weighted]
            else:
                sums -= weighted[:, unseen]
            # A leaf that holds only distrusted rows has little say.
            totals[:, unseen] += sums / np.maximum(sums[0], 1)
        return totals[1:] / totals[0]

    def smooth_at(self, values: np.ndarray, quantities: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The same means for rows that the forest has not seen."""
        weighted = np.vstack([weights, weights * np.atleast_2d(quantities)])
        totals = np.zeros((len(weighted), len(values)))
        for tree, leaves in zip(self._trees, self._leaves, strict=True):
            reached = tree.apply(values, check_input=False)
            sums = np.array([np.bincount(leaves, line)[reached] for line in weighted])
            totals += sums / np.maximum(sums[0], 1)
        return totals[1:] / totals[0]

    def votes(self, marks: csr_array, values: np.ndarray | None = None) -> np.ndarray:
        """The same means of a sparse matrix's columns, whose lines sum to the rows' weights.

        They are for the forest's own rows, unless `values` gives others.
        """
        rows = marks.shape[0]
        totals = np.zeros((rows if values is None else len(values), marks.shape[1]), np.float32)
        for tree, leaves, unseen in zip(self._trees, self._leaves, self._unseen, strict=True):
            members = csr_array((np.ones(rows, np.float32), leaves, np.arange(rows + 1)))
            by_leaf = csr_array(members.T @ marks)
            if values is not None:
                unseen, sums = np.arange(len(values)), by_leaf[tree.apply(values, check_input=False)]
            elif self._grouped:
                sums = csr_array(by_leaf - members[unseen].T @ marks[unseen])[leaves[unseen]]
            else:
                sums = by_leaf[leaves[unseen]] - marks[unseen]
            found = sums.tocoo()
            totals[unseen[found.row], found.col] += found.data / np.maximum(sums.sum(axis=1), 1)[found.row]
        return totals / np.maximum(totals.sum(axis=1, keepdims=True), 1e-6)

    @property
    def importances(self) -> np.ndarray:
        return np.mean([tree.tree_.compute_feature_importances() for tree in self._trees], axis=0)


def foreseen(marked: np.ndarray, values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Which of the marked rows are told from the others by their features, where most of them are."""
    rows = np.flatnonzero(marked | (np.arange(len(marked)) % (1 + len(marked) // _MOST_GROWING_ROWS) == 0))
    found, target, weights = np.zeros(len(marked), dtype=bool), marked[rows].astype(float), np.ones(len(rows))
    if min(len(np.unique(groups[marked])), np.sum(~marked)) >= _FEWEST_MARKED:
        weights[~marked[rows]] = np.sum(~marked) / np.sum(~marked[rows])
        forest = Forest(
            values[rows], target, weights, groups[rows], trees=8, leaf=1, rng=np.random.default_rng(0)
        )
        found[rows] = marked[rows] & (forest.smooth(target, weights)[0] > 0.5)
    return found & (found.sum() > marked.sum() / 2)

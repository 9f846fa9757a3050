"""Boosted trees beside the audit's own models, or a correction could be worse than the model it teaches."""

from dataclasses import replace

import numpy as np
from scipy.optimize import nnls
from threadpoolctl import threadpool_limits

from rnf_core.explain.ranking import Ranking
from rnf_core.features.dataset import Dataset
from rnf_core.models.folds import assign_folds
from rnf_core.training.treatments import Doubts

_FOLDS, _FEWEST_ROWS, _MOST_COLUMNS, _TAUGHT_FROM = 3, 100, 48, 0.3
# Predictions are in dispute if the trees' squared misses are at most this many times the audit's, and yet the
# two differ by this share of the variance of the labels round their blend.
_AS_GOOD, _FAR_APART = 1.25, 0.45


def doubts_of(ranking: Ranking, dataset: Dataset) -> Doubts:
    from sklearn.ensemble import HistGradientBoostingRegressor  # opening an audit must not wait for it

    doubts, rows = Doubts.of(ranking), np.sort(ranking.order[: ranking.scored])
    groups, values = rows if dataset.groups is None else dataset.groups[rows], dataset.features.values[rows]
    is_plain = not (dataset.label_type.is_class or dataset.label_type.period)
    if not is_plain or len(np.unique(groups)) < _FEWEST_ROWS or not values.size:
        return doubts
    labels, own, trust = doubts.labels[rows], doubts.predicted[rows], 1 - doubts.probability[rows] + 1e-9
    if values.shape[1] > _MOST_COLUMNS:  # such as a category with a column for each of its values
        centred = values - values.mean(axis=0)
        relation = np.abs((trust * (labels - labels.mean())) @ centred) / (
            np.linalg.norm(centred, axis=0) + 1e-9
        )
        values = values[:, np.argsort(-relation)[:_MOST_COLUMNS]]
    folds, by_trees = assign_folds(groups, _FOLDS, np.random.default_rng(0)), np.empty(len(rows))
    trees = HistGradientBoostingRegressor(
        learning_rate=0.35,
        max_iter=20,
        max_leaf_nodes=12,
        min_samples_leaf=8,
        max_bins=48,
        early_stopping=False,
        random_state=0,
    )
    with threadpool_limits(1, "openmp"):
        for is_test in (folds == fold for fold in range(_FOLDS)):
            is_taught = ~is_test & (trust >= min(_TAUGHT_FROM, np.median(trust[~is_test])))
            by_trees[is_test] = trees.fit(values[is_taught], labels[is_taught]).predict(values[is_test])
    middle, root = np.average(labels, weights=trust), np.sqrt(trust)
    members = np.column_stack([own, by_trees]) - middle
    shares, miss = nnls(members * root[:, None], (labels - middle) * root)
    predicted = doubts.predicted.copy()
    predicted[rows] = middle + members @ shares
    return replace(
        doubts,
        predicted=predicted,
        instead=np.where(doubts.instead == doubts.predicted, predicted, doubts.instead),
        is_disputed=trust @ (labels - by_trees) ** 2 < _AS_GOOD * trust @ (labels - own) ** 2
        and trust @ (own - by_trees) ** 2 > _FAR_APART * miss**2,
    )

"""Learning from verdicts: undecided rows move up or down the queue with the decided rows that are like them.

The rows only trade places, so the counts, the curve and the decided rows stay as they were scored.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from rnf_core.explain.ranking import Ranking
from rnf_core.features.dataset import Dataset
from rnf_core.models.forest import Forest
from rnf_core.models.views import Projection
from rnf_core.review.decisions import FIRM, Action

_OF_THE_PLACE = ["place", "score", "noise", "probability"]
_FEWEST_MOVED, _MOST_MOVED, _MOST_TAUGHT, _UNDECIDED_ROWS, _TREES = 6, 10_000, 2_000, 30, 16
_UNDECIDED_WEIGHT = 0.05  # they hold the rest of the data still, where the verdicts are all alike
_REACH = 4.0  # the most that the logarithm of a row's rank can change


def with_verdicts(plain: Ranking, dataset: Dataset, outcomes: pd.DataFrame) -> Ranking:
    # Every scoring corrects a shared cause by itself, and nobody has confirmed its rows one by one.
    shared = np.concatenate([plain.order[plain.scored :], *(cause.rows for cause in plain.causes)])
    firm = outcomes[outcomes["action"].isin(FIRM) & ~outcomes.index.isin(shared)][-_MOST_TAUGHT:]
    decided = firm.index.to_numpy(int)
    movable = plain.order[~np.isin(plain.order, np.r_[outcomes.index[outcomes["action"].isin(FIRM)], shared])]
    if not len(decided) or len(movable := movable[:_MOST_MOVED]) < _FEWEST_MOVED:
        return plain
    chance = plain.removed if plain.probability is None else plain.probability
    surprise = (firm["action"] != Action.KEEP).to_numpy(float) - chance[decided]
    values, rng = _descriptions(plain, dataset, np.r_[decided, movable]), np.random.default_rng(0)
    undecided = len(decided) + rng.permutation(len(movable))[:_UNDECIDED_ROWS]
    taught, target = np.r_[np.arange(len(decided)), undecided], np.r_[surprise, np.zeros(len(undecided))]
    weights = np.where(taught < len(decided), 1, _UNDECIDED_WEIGHT)
    forest = Forest(values[taught], target, weights, taught, trees=_TREES, leaf=3, rng=rng)
    # The verdicts count only as far as they foretell each other.
    agreement = (foretold := forest.smooth(target, weights)[0][: len(decided)]) * surprise
    trust = np.clip((agreement.sum() - np.linalg.norm(agreement)) / (foretold @ foretold + 1e-9), 0, 1)
    shift = trust * forest.smooth_at(values[len(decided) :], target, weights)[0]
    # A row that is still surely wrong stays ahead of one that may be, however many of those were found.
    sureness = np.round(2 * np.clip(chance[movable] + shift, 0, 1))
    reordered = movable[np.lexsort((np.log1p(plain.column("place")[movable]) - _REACH * shift, -sureness))]
    rows = plain.rows.copy()
    for name in rows.columns.intersection(_OF_THE_PLACE):
        rows.loc[reordered, name] = plain.column(name)[movable]
    return replace(plain, rows=rows, learnt_rows=decided.tolist())


def _descriptions(ranking: Ranking, dataset: Dataset, rows: np.ndarray) -> np.ndarray:
    """Each row's features, and what the scoring said of it."""
    features = dataset.features.take(rows)
    said = ranking.rows[["label", "suggested", "too_high", "place"]].iloc[rows].astype(float).rank(pct=True)
    return np.hstack([Projection(features).views(features).trees, said.fillna(0)], dtype=np.float32)

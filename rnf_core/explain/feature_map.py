"""The rows laid out in two dimensions, so that similar ones lie together."""

import numpy as np
import pandas as pd

from rnf_core.explain.ranking import Ranking
from rnf_core.features.dataset import Dataset
from rnf_core.features.encode import principal_components

MAP_ROWS = 3_000


def map_points(dataset: Dataset, ranking: Ranking) -> pd.DataFrame:
    """Columns row, x and y: the top suspects, and a sample of the rest."""
    from sklearn.manifold import TSNE

    top = min(ranking.suspects - len(ranking.unreadable), MAP_ROWS // 3)
    rest = np.random.default_rng(0).permutation(ranking.order[top : ranking.scored])[: MAP_ROWS - top]
    rows = np.r_[ranking.order[:top], rest]
    values = np.hstack(
        [
            dataset.features.values[rows],
            dataset.features.leading_words[rows],
            np.zeros((len(rows), 2), np.float32),
        ]
    )
    values = principal_components(values - values.mean(axis=0), 30)
    # A little jitter parts rows that are exactly alike.
    values += np.random.default_rng(0).normal(0, 0.01 * (values.std() or 1), values.shape).astype(np.float32)
    layout = TSNE(
        perplexity=min(30, (len(rows) - 1) / 3), max_iter=400, angle=0.7, random_state=0
    ).fit_transform(values)
    return pd.DataFrame(
        {"row": rows, "x": layout[:, 0].astype(float).round(2), "y": layout[:, 1].astype(float).round(2)}
    )

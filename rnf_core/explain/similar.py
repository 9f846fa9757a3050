"""Context for judging a row: the columns to show, its look-alikes, and copies that disagree."""

import numpy as np
import pandas as pd

from rnf_core.features.dataset import Dataset
from rnf_core.features.texts.presets import CLASSICAL
from rnf_core.models.neighbours import nearest
from rnf_core.schema.roles import TEXT_ROLES, Role

_SAMPLE_ROWS = 3_000
_MOST_COLUMNS, _COMPARED_WORDS = 30, 256
_MOST_SEARCHED = 100_000


def context_columns(dataset: Dataset) -> list[str]:
    """The columns to show with a row: a name if there is one, then those that say most about the label."""
    rows = np.flatnonzero(~np.isnan(dataset.labels))
    rows = rows[:: max(1, len(rows) // _SAMPLE_ROWS)]
    ranks = pd.Series(dataset.labels[rows]).rank()

    def strength(name: str, role: Role) -> float:
        if role in TEXT_ROLES:
            return 2.0
        if name in dataset.numbers:
            levels = pd.Series(dataset.numbers[name][rows]).rank(pct=True).mul(10).round().to_numpy()
        elif role in (Role.CATEGORY, Role.SOURCE, Role.SUBJECT):
            levels = dataset.cells[name].iloc[rows].astype("str").to_numpy()
        else:
            return -1.0
        if dataset.label_type.is_class:  # how often a level's commonest class is the row's own
            counts = pd.DataFrame({"level": levels, "class": ranks}).value_counts(dropna=False)
            return float(counts.groupby("level", dropna=False).max().sum() - len(pd.unique(levels))) / len(
                rows
            )
        means = ranks.groupby(levels, dropna=False).transform("mean")
        return float(means.var() / (ranks.var() or 1)) - len(pd.unique(levels)) / len(rows)

    hidden = (Role.LABEL, Role.VECTOR)
    columns = [column for column in dataset.columns if column.role not in hidden][: 10 * _MOST_COLUMNS]
    return [column.name for column in sorted(columns, key=lambda c: -strength(c.name, c.role))][
        :_MOST_COLUMNS
    ]


def look_alikes(dataset: Dataset, rows: list[int], count: int = 5) -> list[list[int]]:
    """For each row, the most similar other rows that have a label; in a huge table, from an even sample."""
    values = _compared(dataset)
    if not values.size or not rows:
        return [[] for _ in rows]
    stride = -(-len(values) // _MOST_SEARCHED)
    found = stride * nearest(values[::stride], values[rows], 3 * count + 1)
    return [
        [int(n) for n in near if n != row and not np.isnan(dataset.labels[n])][:count]
        for row, near in zip(rows, found, strict=True)
    ]


def typical_rows(dataset: Dataset, rows: np.ndarray, count: int) -> list[int]:
    """Those of these rows that lie nearest to their middle."""
    values = _compared(dataset)[rows := rows[:_SAMPLE_ROWS]]
    if not values.size:
        return []
    return rows[
        np.argsort(np.square(values - values.mean(axis=0)).sum(axis=1), kind="stable")[:count]
    ].tolist()


def _compared(dataset: Dataset) -> np.ndarray:
    features = dataset.features
    by_words = not features.values.size or dataset.text_model not in (None, CLASSICAL)
    return features.words[:, :_COMPARED_WORDS] if by_words else features.values


def copy_groups(dataset: Dataset, *, conflicting: bool) -> list[list[int]]:
    """The rows of each picture that occurs more than once, widest gap between labels first."""
    if dataset.copies is None:
        return []
    by_picture = pd.Series(dataset.labels).groupby(dataset.copies)
    gaps = (by_picture.max() - by_picture.min())[by_picture.size() > 1].sort_values(
        ascending=False, kind="stable"
    )
    return [by_picture.indices[code].tolist() for code in gaps.index[(gaps > 0) | (not conflicting)]]

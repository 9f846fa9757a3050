"""Rows that are the same thing twice, as opposed to rows that merely share coarse features."""

import numpy as np
import pandas as pd

from rnf_core.features.encode import Features

_MOST_COLUMNS, _MOST_TWINS = 500, 6
_BY_CHANCE = 0.01  # the most twins that chance may be expected to give a row
_SETS_TO_JUDGE = 10


def find_twins(
    features: Features, copies: np.ndarray | None, labels: np.ndarray, suspects: np.ndarray
) -> dict[int, int]:
    """For each suspect that has one, a twin that is no suspect. `copies` marks the same picture."""
    blocks = (features.values[:, :_MOST_COLUMNS], features.leading_words, features.categories)
    columns = [column for block in blocks for column in block.T]
    codes = _fingerprints(columns, len(labels)) if copies is None else copies
    sizes = np.bincount(codes)[codes]
    others = np.setdiff1d(np.flatnonzero((sizes > 1) & (sizes <= _MOST_TWINS)), suspects)
    twin_of = pd.Series(others).groupby(codes[others]).first()
    rows = suspects[np.isin(codes[suspects], twin_of.index)]
    if copies is None and rows.size:
        sets = pd.Series(labels[others]).groupby(codes[others]).agg(["size", "nunique"]).query("size > 1")
        if len(sets) >= _SETS_TO_JUDGE and (sets["nunique"] > 1).mean() > 0.5:
            return {}  # here, equal features usually come with unequal labels
        rows = rows[_expected_by_chance(columns, rows, sizes[rows]) < _BY_CHANCE]
    return dict(zip(rows.tolist(), twin_of[codes[rows]].tolist(), strict=True))


def _fingerprints(columns: list[np.ndarray], rows: int) -> np.ndarray:
    fingerprint, rng = np.zeros(rows), np.random.default_rng(0)
    for column in columns:
        fingerprint += column.astype(float) * rng.random()
    return pd.factorize(fingerprint)[0]


def _expected_by_chance(columns: list[np.ndarray], rows: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """How many twins each of these rows would have, were the columns independent."""
    count = len(columns[0]) if columns else 1
    expected = np.full(len(rows), float(count))
    for column in columns:
        codes = pd.factorize(column)[0]
        counts = np.bincount(codes)
        # The twins are left out of the count. What any two rows share stands in for an unseen value.
        expected *= np.minimum(1, (counts[codes[rows]] - sizes + counts @ (counts - 1) / count) / count)
        if expected.max() < _BY_CHANCE:
            break
    return expected

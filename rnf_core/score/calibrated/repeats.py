"""What rows that share a category, such as a town or a flight, say about each other's labels."""

from collections.abc import Callable

import numpy as np
import pandas as pd

_FEWEST_LEVELS = 10
_SHRINKAGES = (np.inf, 30, 8, 2, 0.5, 0.1)


def random_effect(
    residual: np.ndarray, weights: np.ndarray, codes: np.ndarray, groups: np.ndarray
) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    """The shrunken mean residual of each row's level, from other groups only; and of any other codes."""
    if codes.max() < _FEWEST_LEVELS:
        return np.zeros(len(codes)), np.zeros_like
    level, weights = codes + 1, weights * (codes >= 0)
    own = pd.factorize(groups.astype(np.int64) * (level.max() + 1) + level)[0]
    totals, masses = (np.bincount(level, x) for x in (weights * residual, weights))
    total = totals[level] - np.bincount(own, weights * residual)[own]
    mass = masses[level] - np.bincount(own, weights)[own]
    shrinkage = min(_SHRINKAGES, key=lambda each: float(weights @ np.abs(residual - total / (mass + each))))
    effects = np.r_[totals / (masses + shrinkage), 0]  # the last serves levels never seen
    return total / (mass + shrinkage), lambda other: effects[np.minimum(other + 1, len(totals))]


def level_consensus(agreed: np.ndarray, codes: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The consensus for the levels of other rows, or NaN."""
    return pd.Series(agreed).groupby(codes).quantile(0.5, "lower").reindex(other).to_numpy()


def consensus(
    labels: np.ndarray, categories: np.ndarray, groups: np.ndarray
) -> tuple[np.ndarray | None, int]:
    """Where rows are repeated reports of one fact, the value that most other reports give; else NaN.

    A category counts as naming a fact when its rows repeat the very same label far above chance. Reports
    are weighed by how often their source, which is any other category, agrees with the rest.
    """
    values = pd.factorize(labels)[0]
    chance = np.bincount(values).max() / len(values)
    own_weight = 1 / np.bincount(groups)[groups]
    best, best_agreement = None, max(0.4, 4 * chance)
    for column in np.flatnonzero(categories.max(axis=0, initial=-1) >= _FEWEST_LEVELS):
        agreement = np.mean(_vote(labels, values, categories[:, column], own_weight) == labels)
        if agreement > best_agreement:
            best, best_agreement = column, agreement
    if best is None:
        return None, 0
    weights = own_weight
    for _ in range(3):
        agrees = _vote(labels, values, categories[:, best], weights) == labels
        weights = own_weight.copy()
        for source in np.delete(categories, best, axis=1).T + 1:
            record = (np.bincount(source, agrees) + 2 * agrees.mean()) / (np.bincount(source) + 2)
            weights *= (record[source] / agrees.mean()) ** 2
    return _vote(labels, values, categories[:, best], weights), best


def _vote(labels: np.ndarray, values: np.ndarray, codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The label with most weight in each row's level, the row's own vote aside, if two others give it."""
    rows = pd.DataFrame({"level": codes, "value": values, "label": labels, "weight": weights})
    tally = rows.groupby(["level", "value"]).agg(
        label=("label", "first"), weight=("weight", "sum"), votes=("weight", "size")
    )
    tally = tally.sort_values("weight", ascending=False, kind="stable").droplevel("value")
    first, second = (tally.groupby("level").nth(place).reindex(codes) for place in (0, 1))
    is_own = first["label"].to_numpy() == labels
    holds = first["weight"].to_numpy() - is_own * weights >= second["weight"].fillna(0).to_numpy()
    votes = np.where(holds, first["votes"] - is_own, second["votes"] - (second["label"].to_numpy() == labels))
    return np.where((votes >= 2) & (codes >= 0), np.where(holds, first["label"], second["label"]), np.nan)

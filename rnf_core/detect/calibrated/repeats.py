"""What rows that share a category, such as a town or a flight, say about each other's labels."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rnf_core.detect.contract import Problem
from rnf_core.models.forest import Forest

_FEWEST_LEVELS = 10
_SHRINKAGES = (np.inf, 30, 8, 2, 0.5, 0.1)  # in rows' worth
_LEAST_AGREEMENT, _TIMES_CHANCE = 0.4, 4
_FORESEEN_WITHIN, _MOST_FORESEEN = 0.25, 0.5  # shares of a difference, and of the rows that differ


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


@dataclass(frozen=True)
class Consensus:
    """Where rows are repeated reports of one fact, the value that most other groups give; else NaN."""

    own: np.ndarray
    column: int  # the category that names the fact
    by_level: pd.Series

    def at(self, batch: Problem) -> np.ndarray:
        return self.by_level.reindex(batch.features.categories[:, self.column]).to_numpy()


def find_consensus(problem: Problem, values: np.ndarray) -> Consensus | None:
    """A category names a fact when its rows repeat the very same label far above chance, and the features
    do not foresee which rows differ. Reports are weighed by how often their source, which is any other
    category, agrees with the rest."""
    labels, categories, groups = problem.labels, problem.features.categories, problem.groups
    columns = np.flatnonzero(categories.max(axis=0, initial=-1) >= _FEWEST_LEVELS)
    if not columns.size:
        return None
    one_vote = 1 / np.bincount(groups)[groups]
    chance = np.unique(labels, return_counts=True)[1].max() / len(labels)
    agreements = [
        np.mean(_vote(labels, categories[:, column], groups, one_vote) == labels) for column in columns
    ]
    if max(agreements) <= max(_LEAST_AGREEMENT, _TIMES_CHANCE * chance):
        return None
    column = int(columns[np.argmax(agreements)])
    facts, weights = categories[:, column], one_vote
    for _ in range(3):
        agrees = _vote(labels, facts, groups, weights) == labels
        weights = one_vote.copy()
        for source in np.delete(categories, column, axis=1).T + 1:
            record = (np.bincount(source, agrees) + 2 * agrees.mean()) / (np.bincount(source) + 2)
            weights *= (record[source] / agrees.mean()) ** 2
    agreed = _vote(labels, facts, groups, weights)
    if _differences_are_foreseen(labels, agreed, facts, values):
        return None
    return Consensus(agreed, column, pd.Series(agreed).groupby(facts).quantile(0.5, "lower"))


def _differences_are_foreseen(
    labels: np.ndarray, agreed: np.ndarray, facts: np.ndarray, values: np.ndarray
) -> bool:
    """Do like rows of other facts differ by the same amount or share? With a discount they do; with
    careless reports they do not."""
    difference, weights = np.nan_to_num(labels - agreed), np.ones(len(labels))
    if not difference.any():
        return False
    share = np.divide(difference, agreed, out=np.zeros(len(labels)), where=(difference != 0) & (agreed != 0))
    forest = Forest(
        values, np.sign(difference), weights, facts + 1, trees=16, leaf=3, rng=np.random.default_rng(0)
    )
    sizes = np.array([difference, share])
    foreseen = (np.abs(forest.smooth(sizes, weights) - sizes) < _FORESEEN_WITHIN * np.abs(sizes)).any(axis=0)
    return bool(foreseen[difference != 0].mean() > _MOST_FORESEEN)


def _vote(labels: np.ndarray, codes: np.ndarray, groups: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The label with most weight in each row's level, its own group aside, if two other groups give it."""
    rows = pd.DataFrame({"level": codes, "label": labels, "group": groups, "weight": weights})
    tally = rows.groupby(["level", "label"]).agg(weight=("weight", "sum"), votes=("group", "nunique"))
    tally = tally.sort_values("weight", ascending=False, kind="stable").reset_index("label")
    own = pd.factorize(groups.astype(np.int64) * (codes.max() + 2) + codes + 1)[0]
    standings = []
    for place in (0, 1):
        label, weight, votes = tally.groupby("level").nth(place).reindex(codes).to_numpy(float).T
        from_own = np.bincount(own, weights * (labels == label))[own]
        standings.append((label, np.nan_to_num(weight) - from_own, votes - (from_own > 0)))
    label, _, votes = np.where(standings[0][1] >= standings[1][1], *standings)
    return np.where((votes >= 2) & (codes >= 0), label, np.nan)

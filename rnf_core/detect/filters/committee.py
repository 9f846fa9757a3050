"""The paper's J weak models, each fitted on one part of the data. RNF and CDF share them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rnf_core.base.errors import InputError
from rnf_core.base.progress import portion
from rnf_core.detect.contract import Problem
from rnf_core.models.folds import assign_folds
from rnf_core.models.neighbours import approximation_note, nearest, suits_tree
from rnf_core.models.user_model import ModelRows, fitted_copy

_FEW_ROWS = 20


class Committee(NamedTuple):
    predictions: np.ndarray  # every model's for every row, with shape (rounds, parts, rows)
    notes: list[str]


def ask_committee(problem: Problem, **options: Any) -> Committee:
    return _asked(problem, lambda labels, _: labels.mean(axis=1), **options)


def committee_votes(problem: Problem, **options: Any) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """For classes: each model's support for each row's label, the class with most votes, and the notes."""
    ballots = []

    def support(labels: np.ndarray, own: np.ndarray) -> np.ndarray:
        labels = problem.label_type.nearest(labels)
        ballots.append(labels[: len(problem.labels)])
        return np.mean(labels == own[:, None], axis=1)

    supports, notes = _asked(problem, support, **options)
    votes = np.sort(np.hstack(ballots), axis=1)
    # In a sorted line, the longest run of one class ends where most places lie since the last change.
    places = np.arange(votes.shape[1])
    lengths = places - np.maximum.accumulate(np.where(np.diff(votes, prepend=np.nan) != 0, places, 0), axis=1)
    return supports, votes[np.arange(len(votes)), lengths.argmax(axis=1)], notes


def _asked(
    problem: Problem,
    summary: Callable[[np.ndarray, np.ndarray], np.ndarray],
    *,
    parts: int,
    neighbours: int,
    rounds: int | None,
    model: Any,
) -> Committee:
    """`summary` turns the labels that one model gives each row, and the row's own, into its prediction."""
    values, labels, groups = problem.features.values, problem.labels, problem.groups
    if len(np.unique(groups)) < parts:
        raise InputError(f"There are fewer rows or groups than the {parts} models. Use fewer (--parts).")
    if (mirrored := problem.features.mirrored) is not None:
        values, labels, groups = np.vstack([values, mirrored]), np.tile(labels, 2), np.tile(groups, 2)
    rng = np.random.default_rng(problem.seed)
    usual_rounds = 5 if problem.of_pictures else 1
    splits = [assign_folds(groups, parts, rng) for _ in range(rounds or usual_rounds)]
    k, notes = neighbours, []

    # One search serves every part and round: a row's nearest few dozen nearly always include k of each part.
    shared = None
    if model is None and not suits_tree(values, values):
        shared = nearest(values, values, parts * (k + 9), portion(problem.progress, 0, 0.9))
    elif model is None:
        notes = approximation_note(values[splits[0] == 0], values, k)
    progress = portion(problem.progress, 0 if shared is None else 0.9, 1)
    predictions = np.empty((len(splits), parts, len(labels)))
    for step, (round_, part) in enumerate(np.ndindex(len(splits), parts)):
        progress(step / (len(splits) * parts), "Fitting the models")
        member = splits[round_] == part
        if model is not None:
            rows = ModelRows(values, problem.cells if mirrored is None else None)
            predicted = fitted_copy(model, rows[member], labels[member], problem.seed)(rows)[:, None]
        else:
            predicted = labels[_nearest_members(values, member, min(k, member.sum()), shared)]
        predictions[round_, part] = summary(predicted, labels)
    # A mirror image's predictions count as further rounds for its original.
    return Committee(np.concatenate(np.split(predictions, 1 if mirrored is None else 2, axis=2)), notes)


def _nearest_members(values: np.ndarray, member: np.ndarray, k: int, shared: np.ndarray | None) -> np.ndarray:
    members = np.flatnonzero(member)
    if shared is None:
        return members[nearest(values[members], values, k)]
    found = _first_members(shared, member, k)
    short = np.flatnonzero(member[shared].sum(axis=1) < k)
    if short.size > _FEW_ROWS:
        found[short] = members[nearest(values[members], values[short], k)]
    elif short.size:  # for a few rows, ranking every point is cheaper than copying a fifth of the matrix
        found[short] = _first_members(nearest(values, values[short], len(values)), member, k)
    return found


def _first_members(candidates: np.ndarray, member: np.ndarray, k: int) -> np.ndarray:
    return np.take_along_axis(
        candidates, np.argsort(~member[candidates], axis=1, kind="stable")[:, :k], axis=1
    )

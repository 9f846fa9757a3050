"""The paper's J weak models, each fitted on one part of the data. RNF and CDF share them."""

import numpy as np

from rnf_core.errors import InputError
from rnf_core.progress import portion
from rnf_core.score.contract import Problem, deal
from rnf_core.score.neighbours import approximation_note, nearest, suits_tree
from rnf_core.score.user_model import fit_and_predict

_FEW_ROWS = 20


def committee_predictions(problem: Problem) -> np.ndarray:
    """Every model's prediction for every row, with shape (rounds, parts, rows)."""
    options, values, labels, groups = problem.options, problem.features.values, problem.labels, problem.groups
    if len(np.unique(groups)) < options.parts:
        raise InputError(f"There are fewer rows or groups than the {options.parts} parts. Use fewer parts.")
    if (mirrored := problem.features.mirrored) is not None:
        values, labels, groups = np.vstack([values, mirrored]), np.tile(labels, 2), np.tile(groups, 2)
    rng = np.random.default_rng(problem.seed)
    usual_rounds = 5 if problem.of_pictures else 1
    splits = [deal(groups, options.parts, rng) for _ in range(options.rounds or usual_rounds)]
    k = options.neighbours or 3

    # One search serves every part and round: a row's nearest few dozen nearly always include k of each part.
    shared = None
    if options.model is None and not suits_tree(values, values):
        shared = nearest(values, values, options.parts * (k + 9), portion(problem.progress, 0, 0.9))
    elif options.model is None:
        problem.notes.extend(approximation_note(values[splits[0] == 0], values, k))
    progress = portion(problem.progress, 0 if shared is None else 0.9, 1)
    predictions = np.empty((len(splits), options.parts, len(labels)))
    for step, (round_, part) in enumerate(np.ndindex(len(splits), options.parts)):
        progress(step / (len(splits) * options.parts), "Fitting the models")
        member = splits[round_] == part
        if options.model is not None:
            predicted = fit_and_predict(options.model, values[member], labels[member], values, problem.seed)
        else:
            predicted = labels[_nearest_members(values, member, min(k, member.sum()), shared)].mean(axis=1)
        predictions[round_, part] = predicted
    # A mirror image's predictions count as further rounds for its original.
    return np.concatenate(np.split(predictions, 1 if mirrored is None else 2, axis=2))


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

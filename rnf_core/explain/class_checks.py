"""Can these class labels be audited? The checks that differ from those of numbers."""

import numpy as np

from rnf_core.base.checks import Check, CheckName, Status
from rnf_core.base.wording import percent
from rnf_core.detect.contract import LIKELY, Problem, Scoring
from rnf_core.explain.detectability import Detectability
from rnf_core.schema.label_types import LabelType

_FEWEST_ROWS, _FEWEST_OF_A_CLASS, _PLANTED = 50, 10, 1_000
_LEAST_SKILL = 0.15  # the share of guessing's squared error that the features avoid


def predictability(problem: Problem, scoring: Scoring, detectability: Detectability | None) -> Check:
    name, (_, classes, counts) = (
        CheckName.PREDICTABILITY,
        np.unique(problem.labels, return_inverse=True, return_counts=True),
    )
    if (
        len(np.unique(problem.groups)) < 10
        or scoring.evidence is None
        or scoring.evidence.class_chances is None
    ):
        return Check(name, Status.NOT_RUN, "It cannot be measured with this method, or on so few rows.")
    chances, shares = scoring.evidence.class_chances, counts / counts.sum()
    own = chances[np.arange(len(classes)), problem.label_type.places(problem.labels)]
    # By Brier's score, which a rare class does not spoil as it does the share of hits.
    skill = max(0.0, 1 - float(np.mean(np.square(chances).sum(axis=1) - 2 * own + 1)) / (1 - shares @ shares))
    hits = np.mean(own >= chances.max(axis=1))
    message = (
        f"The features give the label's class for {hits:.0%} of rows that they were not fitted to. "
        f"Guessing the commonest class would for {shares.max():.0%}."
    )
    if skill < _LEAST_SKILL or (detectability is not None and detectability.is_blind):
        return Check(
            name, Status.WARNING, f"{message} That is too little to see most errors.", {"explained": skill}
        )
    return Check(name, Status.PASS, message, {"explained": skill})


def class_losses(
    labels: np.ndarray, removed: np.ndarray, probability: np.ndarray | None, label_type: LabelType
) -> Check:
    name, (values, classes, counts) = (
        CheckName.BANDS,
        np.unique(labels, return_inverse=True, return_counts=True),
    )
    lost = np.bincount(classes, removed) / counts
    bands = [
        {"from": value, "to": value, "name": label_type.show(value), "rows": rows, "removed": share}
        for value, rows, share in zip(values.tolist(), counts.tolist(), lost.tolist(), strict=True)
    ]
    if len(labels) < _FEWEST_ROWS:
        return Check(name, Status.NOT_RUN, "There are too few rows to compare the classes.", {"bands": bands})
    if not removed.any():
        return Check(name, Status.PASS, "No row is removed, so every class stays whole.", {"bands": bands})
    worst = int(np.argmax(lost * counts / (counts + _FEWEST_OF_A_CLASS)))
    shares = f"{percent(lost[worst])}, against {percent(removed.mean())} overall"
    message = f"The class {bands[worst]['name']} loses the most: {shares}."
    is_doubtful = removed if probability is None else removed & (probability < LIKELY)
    if is_doubtful[classes == worst].mean() > max(0.3, 2 * removed.mean()):
        message += " Check that those labels are wrong, and not just hard to tell from another class."
        return Check(name, Status.WARNING, message, {"bands": bands})
    return Check(name, Status.PASS, message, {"bands": bands})


def sensitivity(labels: np.ndarray, scoring: Scoring, removed: np.ndarray) -> Check:
    """Each planted error is judged alone, by the models already fitted."""
    name, rng = CheckName.SENSITIVITY, np.random.default_rng(0)
    rows, others = rng.choice(np.flatnonzero(~removed), _PLANTED), rng.choice(labels[~removed], _PLANTED)
    if scoring.rescore is None or len(labels) < 20 or not (is_wrong := labels[rows] != others).any():
        return Check(name, Status.NOT_RUN, "Errors could not be planted with this method, or on so few rows.")
    caught = np.mean(scoring.rescore(rows[is_wrong], others[is_wrong]) >= -np.log1p(-LIKELY))
    message = f"Another row's class, planted in a copy, was flagged {caught:.0%} of the time."
    return Check(name, Status.PASS, message, {"flagged": float(caught)})


def were_fitted(problem: Problem, own: Scoring, rows: np.ndarray) -> bool:
    """Whether the user's probabilities side with the labels that the built-in models are sure are wrong."""
    assert problem.predictions is not None
    theirs = problem.predictions[rows, problem.label_type.places(problem.labels[rows])]
    assert own.probability is not None
    return bool(np.sum(is_sure := own.probability >= 0.8) >= 5 and np.mean(theirs[is_sure] > 0.5) > 0.8)

"""The models whose scores the mixture weighs, chosen by what the data is and what its size can afford."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rnf_core.detect.calibrated.ensemble import all_features, given_predictions
from rnf_core.detect.classes.mixture import Hint
from rnf_core.detect.contract import Problem
from rnf_core.features.texts.words import LEADING
from rnf_core.models import classifiers
from rnf_core.models.classifiers import Examples, Scores
from rnf_core.models.confusions import Ratings
from rnf_core.models.folds import assign_folds
from rnf_core.models.user_model import class_scorer
from rnf_core.models.views import Projection, Views
from rnf_core.models.votes import Votes

_FOLDS, _MOST_WORDS, _LARGE = 10, 1_024, 20_000  # the last is in rows
_LANDMARKS, _LANDMARK_CELLS = 800, 8e7
_LOGISTIC_CELLS, _BOOSTED_CLASSES, _BOOSTED_ROWS = 3e7, 12, 1_000


class Learner(NamedTuple):
    hint: Hint
    predict: Callable[[Problem], np.ndarray]


def fit_learners(
    problem: Problem, examples: Examples, model: Any, rng: np.random.Generator, *, final: bool
) -> list[Learner]:
    """`model` is the user's own. It takes the place of the built-in ones, as their predictions do."""
    folds, learners = assign_folds(problem.groups, _FOLDS, rng), []
    if problem.predictions is not None:
        learners = [Learner(Hint(problem.predictions, extrapolates=True), given_predictions)]
    elif model is not None:
        learners = [_user_model(problem, examples, folds % 5, model)]
    elif problem.features.values.size or problem.features.words.size:
        learners = _built_in(problem, examples, folds, rng, final=final)
    if problem.panel is not None:
        votes = Votes(Ratings(*problem.panel, examples.classes), examples.size).by_the_others
        shares = votes.mean(axis=0)  # a new row has no other labels
        learners.append(Learner(Hint(votes), lambda batch: np.tile(shares, (len(batch.labels), 1))))
    return learners


def _built_in(
    problem: Problem, examples: Examples, folds: np.ndarray, rng: np.random.Generator, *, final: bool
) -> list[Learner]:
    projection, rows = Projection(problem.features), len(folds)
    views = projection.views(problem.features)

    def learner(scores: Scores, view: Callable[[Views], np.ndarray], extrapolates: bool = False) -> Learner:
        own, predict = scores
        return Learner(Hint(own, extrapolates), lambda batch: predict(view(projection.views(batch.features))))

    trees = (120 if rows <= _LARGE else 32) // (1 if final else 3)
    by_forest, importances = classifiers.forest(views.trees, examples, problem.groups, trees, rng)
    normal = classifiers.discriminant(views.kernel, examples, folds)
    learners = [
        learner(by_forest, lambda each: each.trees),
        learner(normal, lambda each: each.kernel, extrapolates=True),
    ]
    if not final:
        return learners
    if views.kernel.size * examples.size <= _LOGISTIC_CELLS:
        learners.append(
            learner(classifiers.logistic(views.kernel, examples, folds), lambda each: each.kernel)
        )
    # In a distance, a table's columns count as much as the forest used them.
    scales, width = np.ones(views.kernel.shape[1], np.float32), views.kernel.shape[1] - views.shared
    scales[:width] = np.sqrt(importances[:width] * width / (importances[:width].sum() or 1))
    mapped = classifiers.kernel_map(views.kernel * scales, int(min(_LANDMARKS, _LANDMARK_CELLS / rows)), rng)
    by_kernel = classifiers.ridge(mapped(views.kernel * scales), examples, folds)
    learners.append(learner(by_kernel, lambda each: mapped(each.kernel * scales)))
    if problem.features.words.shape[1] > LEADING:
        own, by_words = classifiers.ridge(problem.features.words[:, :_MOST_WORDS], examples, folds)
        learners.append(Learner(Hint(own), lambda batch: by_words(batch.features.words[:, :_MOST_WORDS])))
    is_table = not views.shared and problem.features.values.size
    if is_table and examples.size <= _BOOSTED_CLASSES and rows >= _BOOSTED_ROWS:
        parts, trees = (4, 25) if rows <= _LARGE else (2, 40)
        by_boosting = classifiers.boosted(views.trees, examples, folds % parts, trees, problem.seed)
        learners.append(learner(by_boosting, lambda each: each.trees))
    return learners


def _user_model(problem: Problem, examples: Examples, folds: np.ndarray, model: Any) -> Learner:
    rows, own, copies = all_features(problem), np.empty((len(folds), examples.size), np.float32), []
    for fold in np.unique(folds):
        seen = (folds != fold) & (examples.weights >= min(0.5, np.median(examples.weights[folds != fold])))
        copies.append(class_scorer(model, rows[seen], examples.classes[seen], examples.size, problem.seed))
        own[folds == fold] = copies[-1](rows[folds == fold])
    return Learner(
        Hint(own, extrapolates=True),
        lambda batch: np.mean([each(all_features(batch)) for each in copies], axis=0),
    )

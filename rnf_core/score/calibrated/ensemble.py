"""Unlike models, each predicting every row without its group, stacked into one prediction."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import nnls

from rnf_core.base.errors import InputError
from rnf_core.score.calibrated.label_scale import LabelScale
from rnf_core.score.calibrated.repeats import consensus, level_consensus, random_effect
from rnf_core.score.contract import Problem, assign_folds
from rnf_core.score.models.boosting import boosted
from rnf_core.score.models.forest import Forest
from rnf_core.score.models.kernel import KernelModel
from rnf_core.score.models.user_model import fitted_copy
from rnf_core.score.models.views import Projection, Views, joined

_BOOSTING_FROM, _BOOSTING_FOLDS = 6_000, 4
Predicted = tuple[np.ndarray, np.ndarray]


class Effort(NamedTuple):
    """What a table of a given size can afford."""

    passes: int
    early_trees: int
    final_trees: int
    final_leaf: int
    basis: int  # the kernel's inducing rows
    embedding_basis: int  # more, because on an embedding the kernel does all the work

    @classmethod
    def for_rows(cls, rows: int) -> "Effort":
        if rows <= 2_000:
            return cls(3, 32, 100, 2, rows, rows)
        if rows <= 20_000:
            return cls(3, 20, 64, 2, 700, rows if rows <= 4_000 else 2_000)
        return cls(2, 8, 16, 5, 128, max(128, min(1_000, 10**8 // rows)))


class Member(NamedTuple):
    """One model's out-of-fold predictions, and how it predicts other rows."""

    own: np.ndarray
    predict: Callable[[Problem, Views], np.ndarray]


class Ensemble:
    def __init__(self, problem: Problem, model: Any, rng: np.random.Generator) -> None:
        self._problem, self._model, self._rng = problem, model, rng
        self._projection = Projection(problem.features)
        self.views = self._projection.views(problem.features)
        self.effort = Effort.for_rows(len(problem.labels))
        basis = self.effort.embedding_basis if self.views.shared else self.effort.basis
        self._kernel = KernelModel(self.views.kernel, self.views.shared, problem.groups, basis, rng)
        self.consensus, self._fact = consensus(problem.labels, problem.features.categories, problem.groups)

    def fit(
        self, scale: LabelScale, target: np.ndarray, weights: np.ndarray, *, tune: bool, final: bool
    ) -> tuple[Predicted, Callable[[Problem], Predicted]]:
        """Each row's prediction with hints at how far off it may be, and the same for other rows."""
        problem, ends = self._problem, (target.min(), target.max())
        trees, leaf = (
            (self.effort.final_trees, self.effort.final_leaf) if final else (self.effort.early_trees, 5)
        )
        forest = Forest(
            self.views.trees, target, weights, problem.groups, trees=trees, leaf=leaf, rng=self._rng
        )
        doubts = []
        if problem.predictions is not None:
            given = scale.forward(problem.predictions).clip(*ends)
            members = [Member(given, lambda rows, _: scale.forward(_given_predictions(rows)).clip(*ends))]
        elif self._model is not None:
            members = [self._user_model(scale, target, weights)]
        else:
            if tune:
                self._kernel.tune(target, weights, steps=12)
            by_kernel, deviation, posterior = self._kernel.predict(target, weights)
            doubts = [Member(np.log(deviation), lambda _, views: np.log(posterior(views.kernel)[1]))]
            members = [
                Member(by_kernel, lambda _, views: posterior(views.kernel)[0]),
                Member(
                    forest.smooth(target, weights)[0],
                    lambda _, views: forest.smooth_at(views.trees, target, weights)[0],
                ),
            ]
            if final and len(target) >= _BOOSTING_FROM and not self.views.shared:
                folds = self._folds(_BOOSTING_FOLDS)
                by_boosting, booster = boosted(self.views.trees, target, weights, folds, problem.seed)
                members.append(Member(by_boosting, lambda _, views: booster(views.trees)))
        own = [member.own for member in members]
        mean, effects = own[0], []
        if len(members) > 1:
            blend, robust = _stacked(np.column_stack(own), target, weights)
            mean = blend(np.column_stack(own))
            for codes in problem.features.categories.T:
                offset, by_level = random_effect(target - mean, robust, codes, problem.groups)
                mean += offset
                effects.append(by_level)
            if self.consensus is not None:
                mean = np.where(np.isnan(self.consensus), mean, scale.forward(self.consensus))
            mean = mean.clip(*ends)

        miss = np.abs(target - mean)
        usual = max(float(np.median(miss)), 0.05 * float(np.average(miss, weights=weights)), 1e-6)
        local = np.array([np.log(np.minimum(miss, 20 * usual) + 0.3 * usual), mean, mean**2])

        def hints(smoothed: np.ndarray, each: list, doubt: list, agreed: np.ndarray | None) -> np.ndarray:
            if agreed is not None:
                # Among repeated reports a habit of missing marks a bad source, not a wide scatter.
                return 5.0 * np.isnan(agreed)[:, None]
            steepness = np.sqrt(np.maximum(smoothed[2] - smoothed[1] ** 2, 0))
            spreads = [np.log(spread + 0.3 * usual) for spread in (steepness, np.std(each, axis=0))]
            return np.column_stack([smoothed[0], *spreads, *doubt])

        def predict(batch: Problem) -> Predicted:
            views, codes, agreed = self._projection.views(batch.features), batch.features.categories, None
            each = [member.predict(batch, views) for member in members]
            if self.consensus is not None:
                agreed = level_consensus(
                    self.consensus, problem.features.categories[:, self._fact], codes[:, self._fact]
                )
            predicted = each[0]
            if len(members) > 1:
                offsets = (by_level(column) for by_level, column in zip(effects, codes.T, strict=True))
                predicted = blend(np.column_stack(each)) + sum(offsets)
                if agreed is not None:
                    predicted = np.where(np.isnan(agreed), predicted, scale.forward(agreed))
                predicted = predicted.clip(*ends)
            doubt = [each.predict(batch, views) for each in doubts]
            return predicted, hints(forest.smooth_at(views.trees, local, weights), each, doubt, agreed)

        doubt = [each.own for each in doubts]
        return (mean, hints(forest.smooth(local, weights), own, doubt, self.consensus)), predict

    def _folds(self, count: int) -> np.ndarray:
        return assign_folds(self._problem.groups, count, self._rng)

    def _user_model(self, scale: LabelScale, target: np.ndarray, weights: np.ndarray) -> Member:
        problem, folds, predictions = self._problem, self._folds(5), np.empty(len(target))
        values, labels, copies = _all_features(problem), scale.inverse(target), []
        for fold in np.unique(folds):
            seen = (folds != fold) & (weights >= min(0.3, np.median(weights[folds != fold])))
            copies.append(fitted_copy(self._model, values[seen], labels[seen], problem.seed))
            predictions[folds == fold] = copies[-1](values[folds == fold])
        return Member(
            scale.forward(predictions),
            lambda batch, _: scale.forward(np.mean([copy(_all_features(batch)) for copy in copies], axis=0)),
        )


def _all_features(problem: Problem) -> np.ndarray:
    return joined(problem.features.values, problem.features.words)


def _given_predictions(problem: Problem) -> np.ndarray:
    if problem.predictions is None:
        raise InputError("The audit used your own predictions, so new rows need them too. Add that column.")
    return problem.predictions


def _stacked(
    members: np.ndarray, target: np.ndarray, weights: np.ndarray
) -> tuple[Callable[[np.ndarray], np.ndarray], np.ndarray]:
    """The non-negative blend with the least Huber loss, and the weights that this loss gave the rows."""
    robust = weights
    for _ in range(3):
        base, root = np.average(target, weights=robust), np.sqrt(robust)
        shares = nnls((members - base) * root[:, None], (target - base) * root)[0]
        miss = np.abs(target - (base + (members - base) @ shares)) + 1e-12
        robust = weights * np.minimum(1, 3 * np.median(miss) / miss)
    return lambda each: base + (each - base) @ shares, robust

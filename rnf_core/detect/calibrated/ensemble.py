"""Unlike models, each predicting every row without its group, stacked into one prediction."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import nnls

from rnf_core.base.errors import InputError
from rnf_core.base.parallel import meanwhile
from rnf_core.detect.calibrated.label_scale import LabelScale
from rnf_core.detect.calibrated.prediction import Prediction
from rnf_core.detect.calibrated.repeats import find_consensus, random_effect
from rnf_core.detect.calibrated.uncertainty import Predictions, Uncertainty
from rnf_core.detect.contract import Problem
from rnf_core.features.texts.words import LEADING
from rnf_core.models.boosting import boosted
from rnf_core.models.folds import assign_folds
from rnf_core.models.forest import Forest
from rnf_core.models.kernel import KernelModel
from rnf_core.models.text_ridge import TextRidge
from rnf_core.models.user_model import ModelRows, fitted_copy
from rnf_core.models.views import Projection, Views, joined

_BOOSTING_FROM, _TWO_FOLDS_FROM = 6_000, 70_000  # rows; half of that many teach the trees nearly as well
_EARLY_LEAF, _TUNING_STEPS = 5, 12
_HUBER_MEDIANS = 3  # the loss is linear from this many median misses


class Effort(NamedTuple):
    """What a table of a given size can afford."""

    passes: int
    early_trees: int
    final_trees: int
    final_leaf: int
    basis: int  # the kernel's inducing rows
    embedding_basis: int  # more, because on an embedding the kernel does all the work
    early_kernel: bool = True  # else the trees alone find the labels that the last pass distrusts

    @classmethod
    def for_rows(cls, rows: int) -> "Effort":
        if rows <= 2_000:
            return cls(3, 32, 100, 2, rows, rows)
        if rows <= 20_000:
            return cls(3, 20, 64, 2, 700, rows if rows <= 4_000 else 2_000)
        embedding_basis = max(128, min(1_000, 10**8 // rows))  # each costs a number of memory for every row
        if rows < _TWO_FOLDS_FROM:
            return cls(2, 8, 16, 5, 128, embedding_basis)
        return cls(2, 4, 12, 5, 128 if rows <= 500_000 else 64, embedding_basis, early_kernel=False)


class Learner(NamedTuple):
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
        self.consensus = None if problem.label_type.values else find_consensus(problem, self.views.trees)
        words, is_used = problem.features.words, model is None and problem.predictions is None
        self._text = TextRidge(words, problem.groups) if is_used and words.shape[1] > LEADING else None

    def views_of(self, batch: Problem) -> Views:
        return self._projection.views(batch.features)

    def fit(
        self, scale: LabelScale, target: np.ndarray, weights: np.ndarray, *, tune: bool, final: bool
    ) -> tuple[Prediction, Callable[[Problem], Prediction]]:
        """Each row's out-of-fold prediction, and a function that predicts other rows."""
        problem, ends = self._problem, (target.min(), target.max())
        trees, leaf = (
            (self.effort.final_trees, self.effort.final_leaf)
            if final
            else (self.effort.early_trees, _EARLY_LEAF)
        )
        forest = Forest(
            self.views.trees, target, weights, problem.groups, trees=trees, leaf=leaf, rng=self._rng
        )
        if problem.predictions is not None:
            given = scale.forward(problem.predictions)
            members, deviation = (
                [Learner(given, lambda rows, _: scale.forward(given_predictions(rows)))],
                None,
            )
        elif self._model is not None:
            members, deviation = [self._user_model(scale, target, weights)], None
        else:
            members, deviation = self._own_models(forest, target, weights, tune=tune, final=final)
            if self._text is not None:
                by_text, ridge = self._text.fit(target, weights)
                members.append(Learner(by_text, lambda rows, _: ridge(rows.features.words)))
        stacked, combine = self._stack(members, target, weights)

        def bounded(mean: np.ndarray, agreed: np.ndarray | None) -> np.ndarray:
            if agreed is not None:
                mean = np.where(np.isnan(agreed), mean, scale.forward(agreed))
            return mean.clip(*ends)

        agreed = self.consensus.own if self.consensus else None
        each = [member.own for member in members]
        own = Predictions(bounded(stacked, agreed), stacked, each, deviation and deviation.own, agreed)
        uncertainty = Uncertainty(problem, own, target, weights, forest)

        def predict(batch: Problem) -> Prediction:
            views, agreed = (
                self.views_of(batch),
                self.consensus.at(batch) if self.consensus else None,
            )
            each = [member.predict(batch, views) for member in members]
            mean = combine(batch, each)
            spread = Predictions(
                bounded(mean, agreed), mean, each, deviation and deviation.predict(batch, views), agreed
            )
            return uncertainty.prediction(batch, spread, views.trees)

        return uncertainty.prediction(problem, own), predict

    def _own_models(
        self, forest: Forest, target: np.ndarray, weights: np.ndarray, *, tune: bool, final: bool
    ) -> tuple[list[Learner], Learner | None]:
        """The models, and the standard deviation that the Gaussian process gives."""

        def by_forest() -> Learner:
            own = forest.smooth(target, weights)[0]
            return Learner(own, lambda _, views: forest.smooth_at(views.trees, target, weights)[0])

        is_large = len(target) >= _BOOSTING_FROM and not self.views.shared
        # With many texts and nothing else, their ridge regression does most of the work.
        is_all_text = is_large and self._text is not None and not self._problem.features.values.size
        if not (final or self.views.shared) and (is_all_text or not self.effort.early_kernel):
            return [by_forest()], None
        is_boosted = final and is_large and not is_all_text
        with meanwhile() as start:
            if is_boosted:
                count, trees = (4, 90) if len(target) < _TWO_FOLDS_FROM else (2, 28)
                folds, seed = self._folds(count), self._problem.seed
                boosting = start(boosted, self.views.trees, target, weights, folds, trees, seed)
            if tune:
                self._kernel.tune(target, weights, steps=_TUNING_STEPS)
            by_kernel, deviation, posterior = self._kernel.predict(target, weights)
            members = [Learner(by_kernel, lambda _, views: views.once(posterior)[0]), by_forest()]
        if is_boosted:
            by_boosting, booster = boosting.result()
            members.append(Learner(by_boosting, lambda _, views: booster(views.trees)))
        return members, Learner(deviation, lambda _, views: views.once(posterior)[1])

    def _stack(
        self, members: list[Learner], target: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, Callable[[Problem, list[np.ndarray]], np.ndarray]]:
        """The blend with a random effect for each category, and how to make it of other rows' predictions."""
        if len(members) == 1:
            return members[0].own, lambda _, each: each[0]
        own = np.column_stack([member.own for member in members])
        blend, robust = _huber_blend(own, target, weights)
        mean, effects = blend(own), []
        for codes in self._problem.features.categories.T:
            offset, by_level = random_effect(target - mean, robust, codes, self._problem.groups)
            mean += offset
            effects.append(by_level)

        def combine(batch: Problem, each: list[np.ndarray]) -> np.ndarray:
            offsets = (
                effect(codes) for effect, codes in zip(effects, batch.features.categories.T, strict=True)
            )
            return blend(np.column_stack(each)) + sum(offsets)

        return mean, combine

    def _folds(self, count: int) -> np.ndarray:
        return assign_folds(self._problem.groups, count, self._rng)

    def _user_model(self, scale: LabelScale, target: np.ndarray, weights: np.ndarray) -> Learner:
        problem, folds, predictions = self._problem, self._folds(5), np.empty(len(target))
        values, labels, copies = all_features(problem), scale.inverse(target), []
        for fold in np.unique(folds):
            seen = (folds != fold) & (weights >= min(0.3, np.median(weights[folds != fold])))
            copies.append(fitted_copy(self._model, values[seen], labels[seen], problem.seed))
            predictions[folds == fold] = copies[-1](values[folds == fold])
        return Learner(
            scale.forward(predictions),
            lambda batch, _: scale.forward(np.mean([copy(all_features(batch)) for copy in copies], axis=0)),
        )


def all_features(problem: Problem) -> ModelRows:
    return ModelRows(joined(problem.features.values, problem.features.words), problem.cells)


def given_predictions(problem: Problem) -> np.ndarray:
    if problem.predictions is None:
        raise InputError("The audit used your own predictions, so new rows need them too. Add that column.")
    return problem.predictions


def _huber_blend(
    members: np.ndarray, target: np.ndarray, weights: np.ndarray
) -> tuple[Callable[[np.ndarray], np.ndarray], np.ndarray]:
    """The non-negative blend with the least Huber loss, and the weights that this loss gave the rows."""
    robust = weights
    for _ in range(3):
        base, root = np.average(target, weights=robust), np.sqrt(robust)
        shares = nnls((members - base) * root[:, None], (target - base) * root)[0]
        miss = np.abs(target - (base + (members - base) @ shares)) + 1e-12
        robust = weights * np.minimum(1, _HUBER_MEDIANS * np.median(miss) / miss)
    return lambda each: base + (each - base) @ shares, robust

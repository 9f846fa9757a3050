"""Unlike models, each predicting every row without its group, stacked into one prediction."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import nnls

from rnf_core.data.encode import Features, principal_components
from rnf_core.score.calibrated.label_scale import LabelScale
from rnf_core.score.calibrated.repeats import consensus, shared_offset
from rnf_core.score.contract import Problem, assign_folds
from rnf_core.score.models.boosting import boosted
from rnf_core.score.models.forest import Forest
from rnf_core.score.models.kernel import KernelModel
from rnf_core.score.models.user_model import fit_and_predict

_WIDEST_TABLE = 150  # more columns than this are treated as an embedding
_KERNEL_DIMENSIONS, _TREE_DIMENSIONS = 400, 24
_BOOSTING_FROM, _BOOSTING_FOLDS = 6_000, 4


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


@dataclass(frozen=True)
class Views:
    """The features as each model can use them. `shared` of the kernel's columns are an embedding."""

    kernel: np.ndarray
    shared: int
    trees: np.ndarray

    @classmethod
    def of(cls, features: Features, *, for_kernel: bool = True) -> "Views":
        width = features.values.shape[1] - features.embedded
        if features.embedded <= _TREE_DIMENSIONS:
            width = features.values.shape[1]
        table, embedding = np.hsplit(features.values, [width if width <= _WIDEST_TABLE else 0])
        if features.words.size:
            table = np.hstack([table, features.words])
        leading = embedding
        if embedding.size:
            is_reduced = for_kernel and embedding.shape[1] > _KERNEL_DIMENSIONS
            leading = principal_components(embedding, 256 if is_reduced else _TREE_DIMENSIONS)
            embedding = leading if is_reduced else embedding
        # Trees can single out the rare levels that have no indicator of their own.
        many_levels = features.categories[:, features.categories.max(axis=0, initial=0) >= 24]
        return cls(
            _joined(table, embedding),
            embedding.shape[1],
            _joined(table, many_levels, leading[:, :_TREE_DIMENSIONS]),
        )


class Ensemble:
    def __init__(self, problem: Problem, model: Any, rng: np.random.Generator) -> None:
        self._problem, self._model, self._rng = problem, model, rng
        self.views = Views.of(problem.features)
        self.effort = Effort.for_rows(len(problem.labels))
        basis = self.effort.embedding_basis if self.views.shared else self.effort.basis
        self._kernel = KernelModel(self.views.kernel, self.views.shared, problem.groups, basis, rng)
        self.consensus = consensus(problem.labels, problem.features.categories, problem.groups)

    def predict(
        self, scale: LabelScale, target: np.ndarray, weights: np.ndarray, *, tune: bool, final: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each row's prediction, and hints at how far off it may be."""
        problem, rows = self._problem, len(target)
        trees, leaf = (
            (self.effort.final_trees, self.effort.final_leaf) if final else (self.effort.early_trees, 5)
        )
        forest = Forest(
            self.views.trees, target, weights, problem.groups, trees=trees, leaf=leaf, rng=self._rng
        )
        doubts = []
        if problem.predictions is not None:
            members = [scale.forward(problem.predictions).clip(target.min(), target.max())]
        elif self._model is not None:
            members = [scale.forward(self._from_user_model(scale.inverse(target), weights))]
        else:
            if tune:
                self._kernel.tune(target, weights, steps=12)
            by_kernel, deviation = self._kernel.predict(target, weights)
            members, doubts = [by_kernel, forest.smooth(target, weights)[0]], [np.log(deviation)]
            if final and rows >= _BOOSTING_FROM and not self.views.shared:
                folds = self._folds(_BOOSTING_FOLDS)
                members.append(boosted(self.views.trees, target, weights, folds, problem.seed))
        mean = (
            members[0]
            if len(members) == 1
            else self._combined(np.column_stack(members), target, weights, scale)
        )

        miss = np.abs(target - mean)
        usual = max(float(np.median(miss)), 0.05 * float(np.average(miss, weights=weights)), 1e-6)
        log_miss = np.log(np.minimum(miss, 20 * usual) + 0.3 * usual)
        local_miss, local_mean, local_square = forest.smooth(np.array([log_miss, mean, mean**2]), weights)
        steepness = np.sqrt(np.maximum(local_square - local_mean**2, 0))
        disagreement = np.std(members, axis=0)
        hints = [local_miss, np.log(steepness + 0.3 * usual), np.log(disagreement + 0.3 * usual), *doubts]
        if self.consensus is not None:
            # Among repeated reports a habit of missing marks a bad source, not a wide scatter.
            hints = [5.0 * np.isnan(self.consensus)]
        return mean, np.column_stack(hints)

    def _combined(
        self, members: np.ndarray, target: np.ndarray, weights: np.ndarray, scale: LabelScale
    ) -> np.ndarray:
        mean, robust = _stacked(members, target, weights)
        for codes in self._problem.features.categories.T:
            mean += shared_offset(target - mean, robust, codes, self._problem.groups)
        if self.consensus is not None:
            mean = np.where(np.isnan(self.consensus), mean, scale.forward(self.consensus))
        return mean.clip(target.min(), target.max())

    def _folds(self, count: int) -> np.ndarray:
        return assign_folds(self._problem.groups, count, self._rng)

    def _from_user_model(self, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
        problem, folds, predictions = self._problem, self._folds(5), np.empty(len(labels))
        values = _joined(problem.features.values, problem.features.words)
        for fold in np.unique(folds):
            seen = (folds != fold) & (weights >= min(0.3, np.median(weights[folds != fold])))
            predictions[folds == fold] = fit_and_predict(
                self._model, values[seen], labels[seen], values[folds == fold], problem.seed
            )
        return predictions


def _stacked(members: np.ndarray, target: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The non-negative blend with the least Huber loss, and the weights that this loss gave the rows."""
    robust = weights
    for _ in range(3):
        base, root = np.average(target, weights=robust), np.sqrt(robust)
        mean = base + (members - base) @ nnls((members - base) * root[:, None], (target - base) * root)[0]
        miss = np.abs(target - mean) + 1e-12
        robust = weights * np.minimum(1, 3 * np.median(miss) / miss)
    return mean, robust


def _joined(*blocks: np.ndarray) -> np.ndarray:
    used = [block for block in blocks if block.size] or [np.zeros((len(blocks[0]), 1))]
    return np.ascontiguousarray(
        used[0] if len(used) == 1 else np.hstack(used, dtype=np.float32), dtype=np.float32
    )

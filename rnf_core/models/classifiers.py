"""Classifiers that score every class for every row, without the labels of that row's group."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular
from scipy.sparse import csr_array
from scipy.special import softmax
from threadpoolctl import threadpool_limits

from rnf_core.base.parallel import run_tasks
from rnf_core.models.forest import Forest

_PENALTIES = (0.03, 0.3, 3.0)  # times a row's mean squared length
_SHRINKAGE = 0.03  # of the pooled covariance towards a sphere, however many rows there are
_LENGTH = 0.4  # the kernel's, in mean distances between rows
_MOST_TARGETS = 16  # more classes than this are told apart by their centres
_BLOCK_ROWS = 8_192


class Examples(NamedTuple):
    """`classes` are codes from 0 to `size`, and a weight is the chance that the row's class is right."""

    classes: np.ndarray
    weights: np.ndarray
    size: int

    def marks(self) -> csr_array:
        """A line for each row, with its weight in its class's column."""
        rows = len(self.classes)
        return csr_array((self.weights, self.classes, np.arange(rows + 1)), (rows, self.size), np.float32)


class Scores(NamedTuple):
    """Each row's score for each class, roughly a probability; and the function that scores other rows."""

    own: np.ndarray
    predict: Callable[[np.ndarray], np.ndarray]


def forest(
    values: np.ndarray, examples: Examples, groups: np.ndarray, trees: int, rng: np.random.Generator
) -> tuple[Scores, np.ndarray]:
    """And each column's share in the splits."""
    marks = examples.marks()
    if examples.size <= _MOST_TARGETS:
        targets = np.eye(examples.size)
    else:
        centres = (marks.T @ values) / (marks.sum(axis=0)[:, None] + 1)
        targets = np.linalg.svd(centres, full_matrices=False)[0][:, :_MOST_TARGETS]
    grown = Forest(values, targets[examples.classes], examples.weights, groups, trees=trees, leaf=3, rng=rng)
    return Scores(grown.votes(marks), lambda rows: grown.votes(marks, rows)), grown.importances


def ridge(values: np.ndarray, examples: Examples, folds: np.ndarray) -> Scores:
    """Least squares on each class's indicator, at the penalty that predicts best."""
    marks, middle, width = examples.marks(), values.mean(axis=0), values.shape[1]
    parts = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
    shares = (marks.sum(axis=0) / examples.weights.sum()).astype(np.float32)

    def moments(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        centred, weights = values[rows] - middle, examples.weights[rows, None].astype(np.float32)
        cross = (marks[rows].T @ centred).T - (weights.T @ centred).T * shares
        centred *= np.sqrt(weights)
        return centred.T @ centred, cross

    grams, crosses = map(np.array, zip(*run_tasks(moments, zip(parts), local=True), strict=True))
    gram, cross = grams.sum(axis=0), crosses.sum(axis=0)
    unit = (np.trace(gram) / examples.weights.sum() + 1e-6) * np.eye(width, dtype=np.float32)

    def solved(penalty: float, fold: int | None) -> np.ndarray:
        left, right = (gram, cross) if fold is None else (gram - grams[fold], cross - crosses[fold])
        left = left + penalty * unit + 1e-5 * np.diag(gram.diagonal())  # single precision needs the last
        return cho_solve(cho_factor(left, check_finite=False), right, check_finite=False)

    def held_out(penalty: float, fold: int) -> np.ndarray:
        return shares + (values[parts[fold]] - middle) @ solved(penalty, fold)

    def loss(penalty: float) -> float:
        return sum(
            float(
                examples.weights[rows] @ np.square(scores).sum(axis=1)
                - 2 * marks[rows].multiply(scores).sum()
            )
            for fold, rows in enumerate(parts[:3])
            for scores in [held_out(penalty, fold)]
        )

    best, own = min(_PENALTIES, key=loss), np.empty((len(values), examples.size), np.float32)
    for fold, rows in enumerate(parts):
        own[rows] = held_out(best, fold)
    slopes = solved(best, None)
    return Scores(own, lambda rows: shares + (rows - middle) @ slopes)


def kernel_map(
    values: np.ndarray, count: int, rng: np.random.Generator
) -> Callable[[np.ndarray], np.ndarray]:
    """Gives features whose products approximate a Matérn kernel, from this many of the rows."""
    landmarks = values[rng.permutation(len(values))[:count]]
    squares = np.square(landmarks).sum(axis=1)

    def distances(rows: np.ndarray) -> np.ndarray:
        return np.sqrt(np.abs(np.square(rows).sum(axis=1)[:, None] + squares - 2 * rows @ landmarks.T))

    length = np.float32(_LENGTH * distances(landmarks).mean() or 1)

    def kernel(rows: np.ndarray) -> np.ndarray:
        gaps = distances(rows) / length
        return (1 + gaps) * np.exp(-gaps)

    identity = np.eye(len(landmarks))
    root = np.linalg.cholesky(kernel(landmarks.astype(float)) + 1e-3 * identity)
    whitening = solve_triangular(root, identity, lower=True).T.astype(np.float32)

    def mapped(rows: np.ndarray) -> np.ndarray:
        blocks = np.array_split(rows, 1 + len(rows) // _BLOCK_ROWS)
        return np.vstack(run_tasks(lambda block: kernel(block) @ whitening, zip(blocks), local=True))

    return mapped


def discriminant(values: np.ndarray, examples: Examples, folds: np.ndarray) -> Scores:
    """Normal classes with one covariance. It needs few rows a class, and costs little for each class."""
    marks, width = examples.marks(), values.shape[1]

    def moments(rows: np.ndarray) -> list[np.ndarray]:
        part = values[rows].astype(float)
        return [marks[rows].sum(axis=0), marks[rows].T @ part, (part.T * examples.weights[rows]) @ part]

    def fitted(counts: np.ndarray, sums: np.ndarray, gram: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        counts = counts.clip(min=0) + 1e-3
        centres = sums / counts[:, None]
        covariance, shrinkage = (gram - centres.T @ sums) / counts.sum(), _SHRINKAGE + width / counts.sum()
        covariance += (shrinkage * abs(np.trace(covariance)) / width + 1e-5) * np.eye(width)
        slopes = np.linalg.solve(covariance, centres.T)
        offsets = np.log(counts) - np.einsum("kd,dk->k", centres, slopes) / 2
        # Halved, since real classes have longer tails than normal ones.
        return lambda rows: softmax((rows @ slopes + offsets) / 2, axis=1).astype(np.float32)

    parts = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
    each, own = list(map(moments, parts)), np.empty((len(values), examples.size), np.float32)
    totals = [np.sum(column, axis=0) for column in zip(*each, strict=True)]
    for rows, part in zip(parts, each, strict=True):
        own[rows] = fitted(*map(np.subtract, totals, part))(values[rows])
    return Scores(own, fitted(*totals))


def logistic(values: np.ndarray, examples: Examples, folds: np.ndarray) -> Scores:
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(C=30 / (values.var(axis=0).sum() + 1), max_iter=60, tol=1e-3)
    with warnings.catch_warnings(action="ignore"):  # it need not converge, and a class may have one row
        return _cross_fitted(model, values, examples, folds % 5, examples.weights > 0, examples.weights)


def boosted(values: np.ndarray, examples: Examples, folds: np.ndarray, trees: int, seed: int) -> Scores:
    from sklearn.ensemble import HistGradientBoostingClassifier

    model = HistGradientBoostingClassifier(
        learning_rate=0.25,
        max_iter=trees,
        max_leaf_nodes=int(np.clip(len(values) // 200, 4, 31)),
        max_bins=63,
        min_samples_leaf=10,
        l2_regularization=2,
        early_stopping=False,
        random_state=seed,
    )
    # Passing weights would double the time, so a row takes part with a chance equal to its weight.
    return _cross_fitted(
        model, values, examples, folds, np.random.default_rng(seed).random(len(values)) < examples.weights
    )


def _cross_fitted(
    model: Any,
    values: np.ndarray,
    examples: Examples,
    folds: np.ndarray,
    is_used: np.ndarray,
    weights: np.ndarray | None = None,
) -> Scores:
    unseen, own = (
        [folds == fold for fold in np.unique(folds)],
        np.empty((len(values), examples.size), np.float32),
    )
    seen = [is_used & ~rows for rows in unseen]
    tasks = (
        (model, values[rows], examples.classes[rows], None if weights is None else weights[rows])
        for rows in seen
    )
    copies = run_tasks(_fitted, tasks)

    def chances(copy: Any, rows: np.ndarray) -> np.ndarray:
        every = np.zeros((len(rows), examples.size), np.float32)
        if copy is not None:
            with threadpool_limits(1, "openmp"):
                every[:, copy.classes_] = copy.predict_proba(rows)
        return every

    queries = zip(copies, (values[rows] for rows in unseen), strict=True)
    for rows, scores in zip(unseen, run_tasks(chances, queries, local=True), strict=True):
        own[rows] = scores
    return Scores(own, lambda rows: np.mean([chances(copy, rows) for copy in copies], axis=0))


def _fitted(model: Any, values: np.ndarray, classes: np.ndarray, weights: np.ndarray | None) -> Any:
    """None where there are not two classes to tell apart."""
    from sklearn.base import clone

    # A fold to a core: threads inside one fit stall badly whenever anything else is running.
    with threadpool_limits(1, "openmp"):
        return clone(model).fit(values, classes, weights) if len(np.unique(classes)) > 1 else None

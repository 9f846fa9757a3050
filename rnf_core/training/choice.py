"""Which treatment suits some rows, by two quick stand-ins for the user's model.

They are tested on held-out labels that stay as given, and the corrections that they train on are made afresh
without those labels. So no model gains by agreeing with a correction.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.optimize import nnls
from threadpoolctl import threadpool_limits

from rnf_core.base.treatment import Treatment
from rnf_core.detect.contract import LIKELY
from rnf_core.explain.ranking import Ranking
from rnf_core.features.dataset import Dataset
from rnf_core.models import classifiers
from rnf_core.models.folds import assign_folds
from rnf_core.models.forest import Forest
from rnf_core.models.neighbours import nearest
from rnf_core.models.text_ridge import TextRidge
from rnf_core.models.views import Projection, Views
from rnf_core.training.treatments import Doubts, Treated

FEWEST_ROWS, _MOST_ROWS, _FOLDS, _TREES, _NEIGHBOURS = 50, 3_000, 3, 12, 5
_MATERIAL = 0.01  # the share of the rows, or of the squared misses, that errors must make up
_CLEARLY = 2.5  # standard errors


# Gains that differ by less are a toss-up, and then the treatment that keeps most of each row is the safest.
_AS_GOOD, _PREFERRED = 0.05, (Treatment.SOFTEN, Treatment.CORRECT, Treatment.WEIGHT, Treatment.REMOVE)
NEIGHBOURS, LINEAR = 0, 1  # the stand-ins


@dataclass(frozen=True)
class Choice:
    treatment: Treatment
    reason: str

    @classmethod
    def asked(cls, treatment: Treatment) -> "Choice":
        return cls(treatment, f"As asked, {treatment.description}.")


@dataclass(frozen=True)
class Evidence:
    """For each treatment and stand-in, the share of the held-out error that it saved."""

    gains: Mapping[Treatment, np.ndarray] = field(default_factory=dict)
    least: Mapping[Treatment, np.ndarray] | None = None  # where no errors were found, what chance could give
    is_class: bool = False

    def choice(self, *, is_linear: bool = False, takes_weights: bool = True) -> Choice:
        """A linear model averages noise away by itself, and any other gains as neighbours do."""
        alike = [NEIGHBOURS, LINEAR] if self.is_class else [LINEAR if is_linear else NEIGHBOURS]
        gains = {
            treatment: float(each[alike].mean())
            for treatment, each in self.gains.items()
            if takes_weights or treatment != Treatment.WEIGHT
            if self.least is None or (each > self.least[treatment])[alike].all()
        }
        if max(gains.values(), default=0) < 1e-9:
            obstacle = (
                "No treatment lowered the error on held-out labels"
                if self.gains
                else "There are too few rows, groups or features to compare treatments"
            )
            return Choice(Treatment.NONE, f"{obstacle}, so {Treatment.NONE.description}.")
        least = max(1e-9, max(gains.values()) - _AS_GOOD)
        best = next(each for each in _PREFERRED if gains.get(each, 0) >= least)
        saved = f"That lowered a quick model's error on held-out labels by {gains[best]:.1%}."
        return Choice(best, f"{best.description[0].upper()}{best.description[1:]}. {saved}")


def weigh(dataset: Dataset, ranking: Ranking, doubts: Doubts, seed: int = 0) -> Evidence:
    rng = np.random.default_rng(seed)
    rows = np.sort(rng.permutation(ranking.order[: ranking.scored])[:_MOST_ROWS])
    groups, features = rows if dataset.groups is None else dataset.groups[rows], dataset.features.take(rows)
    if len(np.unique(groups)) < 3 * _FOLDS or not (features.values.size or features.words.size):
        return Evidence()
    treatments = list(Treatment) if ranking.probability is not None else [Treatment.NONE, Treatment.REMOVE]
    treatments = [each for each in treatments if each != Treatment.SOFTEN or not doubts.is_disputed]
    views, folds = Projection(features).views(features), assign_folds(groups, _FOLDS, rng)
    errors = np.empty((len(treatments), 2, len(rows)))
    with threadpool_limits(1, "blas"):
        for is_test in (folds == fold for fold in range(_FOLDS)):
            train = Views(views.kernel[~is_test], views.shared, views.trees[~is_test])
            own = _made_afresh(doubts.take(rows[~is_test]), train, groups[~is_test], rng)
            models = _stand_ins(train.kernel, views.kernel[is_test], is_class=dataset.label_type.is_class)
            for at, treatment in enumerate(treatments):
                misses = dataset.label_type.difference(
                    models(own.treated(treatment)), doubts.labels[rows[is_test]]
                )
                errors[at][:, is_test] = np.abs(misses)
    saved = (errors[0] - errors) / (errors[0].mean(axis=1, keepdims=True) + 1e-12)
    gains, standard_errors = saved.mean(axis=2), saved.std(axis=2) / np.sqrt(len(rows))
    least = None if _has_errors(doubts) else dict(zip(treatments, _CLEARLY * standard_errors, strict=True))
    return Evidence(dict(zip(treatments, gains, strict=True)), least, dataset.label_type.is_class)


def _has_errors(doubts: Doubts) -> bool:
    is_flagged = doubts.probability >= LIKELY
    squares = np.nan_to_num(np.square(doubts.label_type.difference(doubts.labels, doubts.predicted)))
    is_costly = not doubts.label_type.is_class and squares[is_flagged].sum() > 20 * _MATERIAL * squares.sum()
    return bool(is_flagged.mean() >= _MATERIAL or is_costly)


def _made_afresh(doubts: Doubts, views: Views, groups: np.ndarray, rng: np.random.Generator) -> Doubts:
    """With predictions that only these rows have taught."""
    labels, trust = doubts.labels, 1 - doubts.probability + 1e-6
    if doubts.label_type.is_class:
        values, classes = np.unique(labels, return_inverse=True)
        examples, folds = classifiers.Examples(classes, trust, len(values)), assign_folds(groups, 10, rng)
        by_forest = classifiers.forest(views.trees, examples, groups, 2 * _TREES, rng)[0].own
        predicted = values[
            (by_forest + classifiers.discriminant(views.kernel, examples, folds).own).argmax(axis=1)
        ]
    else:
        middle = np.average(labels, weights=trust)
        target = (labels - middle).clip(
            *np.quantile((labels - middle)[trust >= np.median(trust) / 2], [0, 1])
        )
        forest = Forest(views.trees, target, trust, groups, trees=_TREES, leaf=3, rng=rng)
        members = np.column_stack(
            [forest.smooth(target, trust)[0], TextRidge(views.kernel, groups).fit(target, trust)[0]]
        )
        predicted = middle + members @ nnls(members * np.sqrt(trust)[:, None], target * np.sqrt(trust))[0]
    return replace(doubts, instead=predicted, predicted=predicted)


def _stand_ins(values: np.ndarray, queries: np.ndarray, *, is_class: bool) -> Callable[[Treated], np.ndarray]:
    """Gives the predictions of nearest neighbours and of a ridge regression, trained on treated labels."""
    near = nearest(values, queries, 4 * _NEIGHBOURS)
    design, asked = (np.column_stack([np.ones(len(each)), each]) for each in (values, queries))

    def predictions(treated: Treated) -> np.ndarray:
        labels, weights = treated
        classes = np.unique(labels) if is_class else None
        targets = (
            labels[:, None] - labels.mean() if classes is None else (labels[:, None] == classes).astype(float)
        )
        say = weights[near] * (np.cumsum(weights[near] > 0, axis=1) <= _NEIGHBOURS) + 1e-9 / np.arange(
            1, near.shape[1] + 1
        )
        by_neighbours = (
            sum(say[:, [at]] * targets[near[:, at]] for at in range(near.shape[1])) / say.sum(axis=1)[:, None]
        )
        gram = (design.T * weights) @ design + np.eye(design.shape[1])
        both = np.array([by_neighbours, asked @ np.linalg.solve(gram, (design.T * weights) @ targets)])
        return both[..., 0] + labels.mean() if classes is None else classes[both.argmax(axis=2)]

    return predictions

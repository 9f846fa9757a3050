"""Did cleaning help? One model is trained on raw, reviewed and filtered labels, and tested alike."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit
from threadpoolctl import threadpool_limits

from rnf_core.audits.causes import real_by_cause
from rnf_core.base.errors import InputError
from rnf_core.base.progress import Progress, silent
from rnf_core.batch.checking import file_batch, frame_batch
from rnf_core.features.dataset import Dataset
from rnf_core.features.encode import principal_components
from rnf_core.features.inputs import Inputs
from rnf_core.models.folds import assign_folds
from rnf_core.models.user_model import ModelRows, fitted_copy
from rnf_core.pipeline import rank
from rnf_core.report.gain import (
    GRADUAL,
    QUESTION,
    TREATMENTS,
    Arm,
    Gain,
    GainFinding,
    decided_by_cause,
    fingerprint,
)
from rnf_core.report.overview import gamma_span
from rnf_core.review.decisions import FIRM, edits
from rnf_core.review.stopping import called_real
from rnf_core.store import writing
from rnf_core.store.saved import SavedAudit
from rnf_core.training.second_opinion import doubts_of
from rnf_core.training.treatments import Doubts

MOST_ROWS, _MOST_WITH_A_TEST, _FEWEST_ROWS = 6_000, 30_000, 30
_FOLDS, _WIDEST, _COMPONENTS = 3, 100, 40
_CURVE = np.array([0.03, 0.07, 0.12, 0.18, 0.35, 0.5, 0.75, 1])  # as shares of the γ axis
Training = tuple[Arm, float]  # the arm, and the γ that it drops or treats


@dataclass(frozen=True)
class _Split:
    """`train` holds rows of the audit, worst first by a scoring that saw no test row."""

    train: np.ndarray
    doubts: Doubts  # of those rows, by that scoring
    test: Dataset
    truth: np.ndarray


def measure_gain(
    audit: SavedAudit,
    test: pd.DataFrame | str | Path | None = None,
    *,
    model: Any = None,
    progress: Progress = silent,
) -> Gain:
    """`test` holds other rows, with right labels. Without it, each third of the rows is held out in turn.

    `model` is a scikit-learn regressor. The result is saved with the audit.
    """
    run, dataset, gamma, outcomes = audit.run, audit.dataset, audit.ranking.gamma, audit.outcomes()
    merged, is_class = dataset.label_type.merged, dataset.label_type.is_class
    dataset = replace(dataset, labels=merged(dataset.labels))
    reviewed, rng = (
        merged(_with_edits(dataset.labels, edits(outcomes))),
        np.random.default_rng(run.settings.seed),
    )
    most = MOST_ROWS if test is None else _MOST_WITH_A_TEST
    rows = np.sort(
        rng.permutation(np.flatnonzero(~np.isnan(dataset.labels) & audit.ranking.is_sampled))[:most]
    )
    if test is not None:  # its texts are encoded afresh, so the training rows' must be too
        dataset = dataset.with_words()
    if not dataset.features.values.size and not dataset.features.words.size:
        raise InputError("A model needs features to train on, and this audit has only predictions.")
    trainings: list[Training] = [(Arm.RAW, 0.0)]
    if (reviewed[rows] != dataset.labels[rows]).any():
        trainings += [(Arm.REVIEWED, 0.0)]
    if gamma * len(rows) >= 1:
        trainings += [(Arm.DROPPED, gamma), (Arm.RANDOM, gamma)]
    cuts = _CURVE * min(0.9, gamma_span(max(gamma, 0.03)))
    trainings += [(Arm.CURVE, each) for each in cuts]
    if audit.ranking.probability is not None:
        trainings += [(arm, each) for arm in GRADUAL for each in (*cuts[[3, 5, 7]], 1.0)]

    progress(0, "Ranking the training rows")
    truth = merged(_test_labels(audit)) if test is None else dataset.labels
    splits = (
        _held_out(audit, rows, truth, rng) if test is None else [_against(audit, rows, _trusted(audit, test))]
    )
    parts = _FOLDS if test is None else 1
    errors, clusters, trained = [], [], 0
    for part, split in enumerate(splits):
        features, queries = _model_rows(dataset.take(split.train), split.test)
        predicted = {}
        for step, training in enumerate(trainings):
            progress((part + step / len(trainings)) / parts, f"Training models, part {part + 1} of {parts}")
            labels = (reviewed if training[0] is Arm.REVIEWED else dataset.labels)[split.train]
            kept, weights = _kept(labels, *training, rng), np.ones(len(labels))
            if training[0] in GRADUAL:
                reach = np.arange(len(labels)) < training[1] * len(labels)
                labels, weights = split.doubts.treated(TREATMENTS[training[0]], reach)
                labels, kept = merged(labels), np.flatnonzero(weights > 0)
            kept = kept[np.argsort(split.train[kept])]  # in the file's order, so that like gives like
            predicted[training] = _predicted(
                model,
                features[kept],
                labels[kept],
                weights[kept],
                queries,
                run.settings.seed,
                is_class=is_class,
            )
        misses = pd.DataFrame(dict(enumerate(predicted.values())))
        taught = pd.Series(dataset.labels[split.train])
        misses["guess"] = taught.mode()[0] if is_class else taught.median()
        errors.append(misses.apply(dataset.label_type.difference, others=split.truth).abs())
        groups = np.arange(len(split.truth)) if split.test.groups is None else split.test.groups
        clusters.append(groups * parts + part)
        trained = max(trained, len(split.train))

    lines = _compared(trainings, pd.concat(errors, ignore_index=True), np.concatenate(clusters)).assign(
        model=type(model).__name__
        if model is not None
        else "A logistic regression"
        if is_class
        else "Gradient boosting",
        test=Path(test).name if isinstance(test, str | Path) else "" if test is None else "a data frame",
        trained=trained,
        tested=sum(map(len, errors)),
        by_cause=int((truth[rows] != dataset.labels[rows]).sum()),
        audit_gamma=gamma,
        decisions=fingerprint(outcomes),
    )
    writing.save_study(audit, run.id, QUESTION, lines)
    return Gain(lines)


def _trusted(audit: SavedAudit, test: pd.DataFrame | str | Path) -> Dataset:
    """A frame, a file or a zip of pictures like the audit's own, whose labels are taken to be right."""
    if not isinstance(test, str | Path):
        return frame_batch(audit.dataset, test, None, None)[0]
    return file_batch(audit, Inputs(str(test), audit.run.inputs.plan), None, audit.cache, silent)[0]


def _with_edits(labels: np.ndarray, changes: pd.DataFrame) -> np.ndarray:
    """A removed row has no value, so it becomes NaN."""
    edited = labels.copy()
    edited[changes.index] = changes["value"]
    return edited


def _test_labels(audit: SavedAudit) -> np.ndarray:
    """Test labels stay as the file has them, since a correction may be a model's own suggestion.

    A shared mistake is the exception, because it would reward the model that learnt it. Its rows take what
    was decided about it, and are NaN until then.
    """
    log, outcomes, ranking = audit.log(), audit.outcomes(), audit.chosen_ranking()
    flagged = np.setdiff1d(np.flatnonzero(ranking.by_cause), called_real(ranking, log))
    changes = edits(outcomes)
    truth = _with_edits(audit.labels, changes[changes.index.isin(np.r_[decided_by_cause(log), flagged])])
    truth[np.setdiff1d(flagged, outcomes.index[outcomes["action"].isin(FIRM)])] = np.nan
    return truth


def _held_out(
    audit: SavedAudit, rows: np.ndarray, truth: np.ndarray, rng: np.random.Generator
) -> Iterator[_Split]:
    dataset = audit.dataset
    groups = rows if dataset.groups is None else dataset.groups[rows]
    if len(np.unique(groups)) < _FEWEST_ROWS:
        raise InputError(f"This needs at least {_FEWEST_ROWS} rows or groups, to hold some out.")
    answers, folds = real_by_cause(audit), assign_folds(groups, _FOLDS, rng)
    for fold in range(_FOLDS):
        train, test = rows[folds != fold], rows[(folds == fold) & ~np.isnan(truth[rows])]
        ranking = rank(taught := dataset.take(train), audit.run.settings, answers=answers)
        yield _Split(
            train[ranking.order],
            doubts_of(ranking, taught).take(ranking.order),
            dataset.take(test),
            truth[test],
        )


def _against(audit: SavedAudit, rows: np.ndarray, test: Dataset) -> _Split:
    labelled = test.take(~np.isnan(test.labels))
    if len(labelled.labels if labelled.groups is None else np.unique(labelled.groups)) < _FEWEST_ROWS:
        raise InputError(f"The test file needs at least {_FEWEST_ROWS} rows or groups with a label.")
    rows = rows[np.argsort(audit.ranking.column("place")[rows])]
    return _Split(rows, doubts_of(audit.ranking, audit.dataset).take(rows), labelled, labelled.labels)


def _model_rows(train: Dataset, test: Dataset) -> list[ModelRows]:
    values = np.vstack(
        [np.hstack([part.features.values, part.features.leading_words]) for part in (train, test)]
    )
    if values.shape[1] > _WIDEST:
        values = principal_components(values - values.mean(axis=0), _COMPONENTS)
    parts = zip(np.split(values, [len(train.labels)]), (train, test), strict=True)
    return [ModelRows(own, part.cells.drop(columns=part.label_name)) for own, part in parts]


def _kept(labels: np.ndarray, arm: Arm, gamma: float, rng: np.random.Generator) -> np.ndarray:
    order = rng.permutation(len(labels)) if arm is Arm.RANDOM else np.arange(len(labels))
    kept = order[0 if arm in GRADUAL else min(round(gamma * len(order)), len(order) - 1) :]
    if np.isnan(labels[kept]).all():
        raise InputError("The review removed so many rows that none is left to train on.")
    return kept[~np.isnan(labels[kept])]


def _predicted(
    model: Any,
    rows: ModelRows,
    labels: np.ndarray,
    weights: np.ndarray,
    queries: ModelRows,
    seed: int,
    *,
    is_class: bool,
) -> np.ndarray:
    """A row takes part with a chance equal to its weight, since not every model takes weights."""
    if (is_drawn := np.random.default_rng(seed).random(len(labels)) < weights).any():
        rows, labels = rows[np.flatnonzero(is_drawn)], labels[is_drawn]
    if model is not None:
        return fitted_copy(model, rows, labels, seed)(queries)
    return (
        _classified(rows.values, labels, queries.values)
        if is_class
        else _boosted(rows.values, labels, queries.values, seed)
    )


def _boosted(values: np.ndarray, labels: np.ndarray, queries: np.ndarray, seed: int) -> np.ndarray:
    from sklearn.ensemble import HistGradientBoostingRegressor

    leaf, centre, spread = int(np.clip(len(labels) // 40, 2, 20)), labels.mean(), labels.std() or 1
    boosting = HistGradientBoostingRegressor(
        max_iter=50,
        learning_rate=0.2,
        max_leaf_nodes=20,
        max_bins=63,
        min_samples_leaf=leaf,
        early_stopping=False,
        random_state=seed,
    )
    with threadpool_limits(1, "openmp"):  # on a few thousand rows, threads cost more than they save
        return centre + spread * boosting.fit(values, (labels - centre) / spread).predict(queries)


def _classified(values: np.ndarray, labels: np.ndarray, queries: np.ndarray) -> np.ndarray:
    from sklearn.linear_model import LogisticRegression

    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        return np.full(len(queries), classes[0])
    with warnings.catch_warnings(action="ignore"):  # it need not converge
        return classes[LogisticRegression(max_iter=50).fit(values, codes).predict(queries)]


def _compared(trainings: list[Training], errors: pd.DataFrame, clusters: np.ndarray) -> pd.DataFrame:
    """`errors` has a line for each test row, and a column for each training and for guessing the median."""
    raw, arms, lines = errors[0], [arm for arm, _ in trainings], []
    for column, (arm, gamma) in enumerate(trainings):
        own = errors[column]
        gain, low, high = _paired(raw - own, clusters) / (raw.mean() or 1)
        if high < 0:
            finding = GainFinding.HARM
        elif low <= 0:
            finding = GainFinding.NONE
        # Where nothing can be learnt, dropping extreme labels still steadies a model. That is no gain.
        elif _paired(errors["guess"] - own, clusters)[1] <= 0:
            finding = GainFinding.LIKE_GUESSING
        elif arm is Arm.DROPPED and _paired(errors[arms.index(Arm.RANDOM)] - own, clusters)[1] <= 0:
            finding = GainFinding.LIKE_RANDOM
        else:
            finding = GainFinding.GAIN
        lines.append((arm.value, gamma, own.mean(), gain, low, high, finding.value))
    return pd.DataFrame(lines, columns=["arm", "gamma", "error", "gain", "low", "high", "finding"])


def _paired(differences: pd.Series, clusters: np.ndarray) -> np.ndarray:
    """Their mean and its 95% interval. The rows of one group count as one observation."""
    mean = differences.mean()
    sums = (differences - mean).groupby(clusters).sum()
    error = np.sqrt(len(sums)) * sums.std() / len(differences)
    return mean + stdtrit(len(sums) - 1, 0.975) * error * np.array([0, -1, 1])

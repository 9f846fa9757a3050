"""From a dataset to what a scorer is given."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from rnf_core.base.errors import InputError, NothingToAuditError, listed
from rnf_core.base.labels import ranked
from rnf_core.base.progress import Progress, silent
from rnf_core.detect.causes.stage import Examination
from rnf_core.detect.contract import Problem
from rnf_core.detect.methods import methods_that
from rnf_core.detect.settings import Settings
from rnf_core.detect.subjects.history import forecast
from rnf_core.detect.subjects.panel import panel_codes
from rnf_core.features.dataset import Dataset
from rnf_core.features.pictures.copies import merged_groups
from rnf_core.features.texts.presets import is_prose
from rnf_core.schema.label_copies import copies_in
from rnf_core.schema.roles import Role

FEWEST_ROWS = 6
# The share of the usual miss that is left once a subject's other rows are known.
_HISTORY_HELPS = 0.9


def refuse_unusable(dataset: Dataset, settings: Settings) -> None:
    labels, features = dataset.labels[~np.isnan(dataset.labels)], dataset.features
    if len(labels) < FEWEST_ROWS:
        raise NothingToAuditError(
            f"Too few rows: {len(labels)} with a usable label, and an audit "
            f"needs at least {FEWEST_ROWS}. Add rows."
        )
    label_type = dataset.label_type
    if not np.ptp(label_type.merged(labels)):
        raise NothingToAuditError(
            f"Nothing to audit: every label is {label_type.show(labels[0])}. Choose another label column."
        )
    if _lacks_its_order(dataset, settings) and label_type.words:
        able = methods_that(lambda method: method.takes_classes)
        raise InputError(f"The method {settings.method} needs labels with an order. For classes, use {able}.")
    if dataset.predictions is not None:
        if not settings.declared.takes_predictions:
            able = methods_that(lambda method: method.takes_predictions)
            raise InputError(
                f"Only the method {able} can use your predictions. Choose it, or leave them out."
            )
    elif not features.values.size and not (settings.declared.reads_text and features.words.size):
        fix = (
            f"Use the method {methods_that(lambda method: method.reads_text)}, which reads free text."
            if features.words.size
            else "Add columns that relate to the label."
        )
        if copies := [repr(column.name) for column in dataset.columns if column.copies_label]:
            fix = f"A copy of the label, as {listed(copies)} is, cannot judge it. {fix}"
        raise NothingToAuditError(
            f"No usable features: the other columns are ignored, constant, identifiers or text. {fix}"
        )


def order_note(dataset: Dataset, settings: Settings) -> list[str]:
    note = (
        f"The method {settings.method} takes the classes' codes for amounts. The methods auto and rnf do not."
    )
    return [note] if _lacks_its_order(dataset, settings) else []


def _lacks_its_order(dataset: Dataset, settings: Settings) -> bool:
    label_type = dataset.label_type
    return label_type.is_class and len(label_type.values) > 2 and not settings.declared.takes_classes


def scored_problem(
    dataset: Dataset, settings: Settings, trusted: np.ndarray | None = None, progress: Progress = silent
) -> tuple[Problem, np.ndarray]:
    """What a scorer sees of a dataset, and which of its rows those are."""
    refuse_unusable(dataset, settings)
    rows = np.flatnonzero(~np.isnan(dataset.labels))
    labels, features = dataset.labels[rows], dataset.features.take(rows)
    predictions = None if dataset.predictions is None else dataset.predictions[rows]
    groups = np.arange(len(rows)) if dataset.groups is None else pd.factorize(dataset.groups[rows])[0]
    trusted = None if trusted is None else trusted[rows]
    has_model = "model" in settings.used_options
    # A matrix's columns have no roles, so a copy of the label is left out here.
    first = features.values.shape[1] - features.embedded
    copies = (
        copies_in(features.values[:, first:], labels)
        if features.embedded > 1 and not dataset.label_type.is_class
        else []
    )
    blanked = [first + column for column in copies]
    problem = Problem(
        features.blanking(blanked),
        labels,
        groups,
        seed=settings.seed,
        predictions=predictions,
        trusted=trusted,
        progress=progress,
        of_pictures=dataset.copies is not None,
        of_prose=_rates_prose(dataset),
        numbers={
            name: values[rows] if len(rows) < len(values) else values
            for name, values in dataset.numbers.items()
        },
        label_type=dataset.label_type,
        cells=dataset.cells.iloc[rows].drop(columns=dataset.label_name) if has_model else None,
        blanked=blanked,
    )
    return problem, rows


def _rates_prose(dataset: Dataset) -> bool:
    """A number among other numbers is a measurement, though its row has a remark."""
    may_be_rating = bool(dataset.label_type.values) or not dataset.measurements
    return (
        may_be_rating
        and not dataset.label_type.is_class
        and any(c.role is Role.TEXT and is_prose(dataset.cells[c.name]) for c in dataset.columns)
    )


def with_context(problem: Problem, dataset: Dataset, rows: np.ndarray, examination: Examination) -> Problem:
    """With what each subject's other rows say, and a column for each difference that may be real."""
    if problem.label_type.values and (panel := panel_codes(dataset, rows)) is not None:
        # The ordinal model hears an item's other labels itself, so the features must not repeat them.
        features = dataset.features_without([str(dataset.subject_name), *dataset.sources]).take(rows)
        numbers = {name: problem.numbers[name] for name in dataset.measurements}
        groups = merged_groups(panel[0], problem.groups)
        return replace(problem, features=features, groups=groups, panel=panel, numbers=numbers)
    columns = [marks[rows] for marks in examination.differences()]
    own = None if problem.predictions is not None or problem.label_type.is_class else forecast(dataset, rows)
    if own is not None and own.remaining < _HISTORY_HELPS:
        ranks = ranked(own.labels) / len(rows)
        columns += [ndtri(ranks - 0.5 / len(rows)), own.standard_error - own.standard_error.mean()]
    if not columns:
        return problem
    features = problem.features
    values = np.hstack([np.column_stack(columns), features.values], dtype=np.float32)
    return replace(problem, features=replace(features, values=values, mirrored=None))

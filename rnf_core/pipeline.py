"""From a dataset to its ranking. The dashboard, the command line and Python all come through here."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from rnf_core.base.checks import Status
from rnf_core.base.errors import InputError, listed
from rnf_core.base.labels import ranked
from rnf_core.base.mentions import mentioned
from rnf_core.base.progress import Progress, portion, silent
from rnf_core.base.wording import shown
from rnf_core.detect.causes.stage import Examination, examine
from rnf_core.detect.contract import Problem, Scoring
from rnf_core.detect.settings import Settings
from rnf_core.detect.subjects.history import forecast
from rnf_core.detect.tuning import score
from rnf_core.explain.cause_rows import with_causes
from rnf_core.explain.checks import run_checks
from rnf_core.explain.detectability import measure_sight
from rnf_core.explain.disagreements import with_column_conflicts, with_picture_conflicts
from rnf_core.explain.predictions import check_predictions
from rnf_core.explain.ranking import Ranking
from rnf_core.explain.rows import odd_cell_note, row_table
from rnf_core.explain.unreadable import with_unreadable
from rnf_core.features.dataset import Dataset
from rnf_core.schema.label_copies import copies_in

FEWEST_ROWS = 6
# The share of the usual miss that is left once a subject's other rows are known.
_HISTORY_HELPS = 0.9


def _refuse_unusable(dataset: Dataset, settings: Settings) -> None:
    labels, features = dataset.labels[~np.isnan(dataset.labels)], dataset.features
    if len(labels) < FEWEST_ROWS:
        raise InputError(
            f"Too few rows: {len(labels)} with a numeric label, and an audit "
            f"needs at least {FEWEST_ROWS}. Add rows."
        )
    if labels.min() == labels.max():
        raise InputError(f"Nothing to audit: every label is {shown(labels[0])}. Choose another label column.")
    if dataset.predictions is not None:
        if settings.method != "auto":
            raise InputError("Only the method auto can use your predictions. Choose it, or leave them out.")
    elif not features.values.size and not (settings.method == "auto" and features.words.size):
        fix = (
            "Use the method auto, which reads free text."
            if features.words.size
            else "Add columns that relate to the label."
        )
        if copies := [repr(column.name) for column in dataset.columns if column.copies_label]:
            fix = f"A copy of the label, as {listed(copies)} is, cannot judge it. {fix}"
        raise InputError(
            f"No usable features: the other columns are ignored, constant, identifiers or text. {fix}"
        )


def scored_problem(
    dataset: Dataset, settings: Settings, trusted: np.ndarray | None = None, progress: Progress = silent
) -> tuple[Problem, np.ndarray]:
    """What a scorer sees of a dataset, and which of its rows those are."""
    _refuse_unusable(dataset, settings)
    rows = np.flatnonzero(~np.isnan(dataset.labels))
    labels, features = dataset.labels[rows], dataset.features.take(rows)
    predictions = None if dataset.predictions is None else dataset.predictions[rows]
    groups = np.arange(len(rows)) if dataset.groups is None else pd.factorize(dataset.groups[rows])[0]
    trusted = None if trusted is None else trusted[rows]
    has_model = "model" in settings.used_options
    # A matrix's columns have no roles, so a copy of the label is left out here.
    first = features.values.shape[1] - features.embedded
    copies = copies_in(features.values[:, first:], labels) if features.embedded > 1 else []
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
        numbers={
            name: values[rows] if len(rows) < len(values) else values
            for name, values in dataset.numbers.items()
        },
        period=dataset.period,
        cells=dataset.cells.iloc[rows].drop(columns=dataset.label_name) if has_model else None,
        blanked=blanked,
    )
    return problem, rows


def rank(
    dataset: Dataset,
    settings: Settings,
    *,
    trusted: np.ndarray | None = None,
    real_causes: Collection[str] = (),
    wrong_causes: Collection[str] = (),
    progress: Progress = silent,
) -> Ranking:
    """`real_causes` and `wrong_causes` are the ids that a reviewer called real differences and mistakes."""
    given = dataset
    _refuse_unusable(dataset, settings)
    progress(0, "Looking for mistakes that many rows share")
    examination = examine(dataset, trusted=trusted, real_causes=real_causes, wrong_causes=wrong_causes)
    if is_calibrated := settings.method == "auto":
        dataset = replace(dataset, labels=np.where(np.isnan(dataset.labels), np.nan, examination.mended))
    problem, rows = scored_problem(dataset, settings, trusted, portion(progress, 0.05, 0.93))
    # A model of the user's own gets the user's own columns, and no others.
    is_ours = is_calibrated and settings.used_options.get("model") is None

    def scored(problem: Problem) -> tuple[Problem, Scoring]:
        informed = _informed(problem, dataset, rows, examination) if is_ours else problem
        return informed, score(informed, settings)

    informed, scoring = scored(problem)
    of_predictions = [] if problem.predictions is None else [check_predictions(problem, scoring)]
    if any(check.status == Status.WARNING for check in of_predictions):
        informed, scoring = scored(problem := replace(problem, predictions=None))
    progress(0.94, "Explaining the suspects")
    table, sight = row_table(dataset, problem, scoring, rows), measure_sight(problem.labels, scoring)
    ranking = Ranking(
        rows=table,
        method=settings.method,
        count=int(scoring.removed.sum()),
        checks=[
            *run_checks(problem, scoring, sight, _left_out(dataset, problem)),
            *of_predictions,
            *examination.checks,
        ],
        notes=[
            *dataset.notes,
            *_unscored_notes(dataset),
            *settings.unused_note(),
            *scoring.notes,
            *odd_cell_note(table),
        ],
        error_interval=sight.widened(scoring.evidence.error_interval) if scoring.evidence and sight else None,
        causes=examination.causes,
    )
    ranking = with_column_conflicts(ranking, dataset, replace(informed, progress=silent), scoring, rows)
    ranking = with_picture_conflicts(ranking, dataset, trusted)
    ranking = with_unreadable(with_causes(ranking, given, examination), dataset)
    return replace(ranking, error_interval=None) if sight and sight.is_blind else ranking


def _informed(problem: Problem, dataset: Dataset, rows: np.ndarray, examination: Examination) -> Problem:
    """With what each subject's other rows say, and a column for each difference that may be real."""
    columns = [marks[rows] for marks in examination.differences()]
    own = None if problem.predictions is not None else forecast(dataset, rows)
    if own is not None and own.remaining < _HISTORY_HELPS:
        ranks = ranked(own.labels) / len(rows)
        columns += [ndtri(ranks - 0.5 / len(rows)), own.doubt - own.doubt.mean()]
    if not columns:
        return problem
    features = problem.features
    values = np.hstack([np.column_stack(columns), features.values], dtype=np.float32)
    return replace(problem, features=replace(features, values=values, mirrored=None))


def _left_out(dataset: Dataset, problem: Problem) -> list[str]:
    """The columns that copy the label."""
    first = dataset.features.values.shape[1] - dataset.features.embedded
    return [
        *(repr(column.name) for column in dataset.columns if column.copies_label),
        *(f"column {column - first} (counted from 0) of the matrix" for column in problem.blanked),
    ]


def _unscored_notes(dataset: Dataset) -> list[str]:
    unreadable = dataset.unreadable.tolist()
    kinds = {
        "Flagged but not scored, for holding no label": unreadable,
        "Kept but not scored": sorted(set(dataset.unscored).difference(unreadable)),
    }
    return [
        f"{title}: {mentioned(rows)}. {'In the first: ' * (len(rows) > 1)}{dataset.unscored[rows[0]]}"
        for title, rows in kinds.items()
        if rows
    ]

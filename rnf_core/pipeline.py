"""From a dataset to its ranking, in the order of docs/method.md. Every front end comes through here."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from rnf_core.base.checks import Check, Status
from rnf_core.base.parallel import meanwhile
from rnf_core.base.progress import Progress, portion, silent
from rnf_core.detect.causes.cause import respelt
from rnf_core.detect.causes.stage import Examination, examine
from rnf_core.detect.classes.causes import examine_classes
from rnf_core.detect.contract import Problem, Scoring
from rnf_core.detect.problem import order_note, refuse_unusable, scored_problem, with_context
from rnf_core.detect.settings import Settings
from rnf_core.detect.subjects.panel import rater_summaries, unanimous
from rnf_core.detect.tuning import score
from rnf_core.explain.broken_rules import with_rules
from rnf_core.explain.cause_rows import with_causes
from rnf_core.explain.checks import run_checks
from rnf_core.explain.classes import strays_note, with_class_causes
from rnf_core.explain.detectability import measure_detectability
from rnf_core.explain.disagreements import with_column_conflicts, with_picture_conflicts
from rnf_core.explain.flagging import with_own_evidence
from rnf_core.explain.predictions import check_predictions
from rnf_core.explain.ranking import Ranking
from rnf_core.explain.rows import odd_cell_note, row_table, unscored_notes
from rnf_core.explain.unreadable import with_unreadable
from rnf_core.features.dataset import Dataset


def rank(
    given: Dataset,
    settings: Settings,
    *,
    trusted: np.ndarray | None = None,
    answers: Mapping[str, bool] | None = None,
    progress: Progress = silent,
) -> Ranking:
    """`trusted` marks confirmed labels, and `answers` says whether a reviewer called each cause real."""
    refuse_unusable(given, settings)
    if (agreed := unanimous(given)).any():  # the other raters have confirmed those
        trusted = agreed if trusted is None else trusted | agreed

    # 1. Find the mistakes that many rows share. A model would learn those, so it gets them corrected.
    progress(0, "Looking for mistakes that many rows share")
    is_class = given.label_type.is_class
    shared = (examine_classes if is_class else examine)(given, trusted=trusted, answers=answers or {})
    dataset = shared.corrected_dataset(given) if settings.declared.is_probabilistic else given
    if is_class and not settings.declared.is_probabilistic:
        dataset = replace(given, labels=respelt(given.labels, shared.causes))

    # 2. Score each label against its row.
    problem, rows = scored_problem(dataset, settings, trusted, portion(progress, 0.05, 0.93))
    problem, informed, scoring, of_predictions = _scored(problem, dataset, rows, shared, settings)

    # 3. Explain each suspect, and check how far the result can be trusted.
    progress(0.94, "Explaining the suspects")
    with meanwhile() as start:
        explained = start(row_table, dataset, problem, scoring, rows)
        detectability = measure_detectability(problem.labels, scoring)
        checks = run_checks(dataset, problem, scoring, detectability)
    table = explained.result()
    notes = [
        *unscored_notes(dataset),
        *settings.unused_note(),
        *order_note(dataset, settings),
        *scoring.notes,
        *odd_cell_note(table),
        *strays_note(table),
    ]
    ranking = Ranking(
        rows=table,
        method=settings.method,
        count=int(scoring.removed.sum()),
        checks=[*checks, *of_predictions, *shared.checks],
        notes=[*dataset.notes, *notes],
        error_interval=None if detectability is None else detectability.error_interval,
        causes=shared.causes,
        label_type=given.label_type,
        raters=rater_summaries(given),
    )

    # 4. Add the errors that need no model: contradictions, broken rules, shared causes and unreadable cells.
    ranking = with_own_evidence(ranking)
    if is_class:
        ranking = with_class_causes(with_picture_conflicts(ranking, dataset, trusted), given)
    else:
        ranking = with_column_conflicts(ranking, dataset, replace(informed, progress=silent), scoring, rows)
        ranking = with_rules(with_picture_conflicts(ranking, dataset, trusted), dataset, trusted)
        ranking = with_causes(ranking, given, shared)
    ranking = with_unreadable(ranking, dataset)
    return replace(ranking, error_interval=None) if detectability and detectability.is_blind else ranking


def _scored(
    problem: Problem, dataset: Dataset, rows: np.ndarray, shared: Examination, settings: Settings
) -> tuple[Problem, Problem, Scoring, list[Check]]:
    """The problem, the same with the context that the scorer got, its scoring, and the check of any
    predictions. Predictions that have seen their labels are dropped."""
    # A model of the user's own gets the user's own columns, and no others.
    gets_context = settings.declared.is_probabilistic and settings.used_options.get("model") is None
    informed = with_context(problem, dataset, rows, shared) if gets_context else problem
    scoring = score(informed, settings)
    checks = [] if problem.predictions is None else [check_predictions(problem, scoring)]
    if any(check.status == Status.WARNING for check in checks):
        problem, informed, scoring, _ = _scored(
            replace(problem, predictions=None), dataset, rows, shared, settings
        )
    return problem, informed, scoring, checks

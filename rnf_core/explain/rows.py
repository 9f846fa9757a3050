"""A scoring as a line for each row of the input: its place, its suggestion and its reason."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rnf_core.base.labels import precision, robust_spread, round_to
from rnf_core.base.mentions import mentioned
from rnf_core.base.other_cells import cells_text
from rnf_core.detect.contract import LIKELY, Problem, Scoring
from rnf_core.explain.classes import class_rows
from rnf_core.explain.grades import grade_reasons
from rnf_core.explain.misplaced import misplaced_cells
from rnf_core.explain.odd_cells import odd_cells
from rnf_core.explain.ranking import CHANCE
from rnf_core.explain.reasons import (
    FITTING_REPEAT,
    WITHIN_RANGE,
    explain,
    missed_reason,
    placeholders,
    unlikely_reason,
)
from rnf_core.explain.row_model import RowModel
from rnf_core.explain.suspects import Explanation, Suspects
from rnf_core.explain.twins import find_twins
from rnf_core.explain.typos import ErrorKind
from rnf_core.features.dataset import Dataset
from rnf_core.schema.label_types import NUMBER, LabelType
from rnf_core.schema.roles import Role

# When a suggestion is safe to apply unreviewed. Set on the development labels.
_SURE_REPAIR, _SURE_ERROR = 0.95, 0.99
_WIDTHS_OUTSIDE, _DEVIATIONS_OUTSIDE = 2, 1.5  # how far past its range a label with no named cause must lie
_WIDEST_RANGE = 0.5  # of the middle 90% of the labels: a wider one says little about the right value


def row_table(dataset: Dataset, problem: Problem, scoring: Scoring, rows: np.ndarray) -> pd.DataFrame:
    """The `rows` of a `Ranking`. The argument says which of the dataset's rows were scored."""
    table = (
        class_rows(problem, scoring)
        if problem.label_type.is_class
        else _scored_rows(dataset, problem, scoring, rows)
    )
    table = table.set_axis(rows).reindex(range(len(dataset.labels)))
    table["place"] = np.argsort(np.r_[rows[scoring.order], np.flatnonzero(np.isnan(dataset.labels))])
    table[["too_high", "is_safe"]] = table[["too_high", "is_safe"]].eq(True)
    table[["error_kind", "cells"]] = table[["error_kind", "cells"]].fillna("")
    table.loc[list(dataset.unscored), "remark"] = [f"Not scored. {why}" for why in dataset.unscored.values()]
    return table


def odd_cell_note(table: pd.DataFrame) -> list[str]:
    """Such rows seldom rank high, since their labels are probably right."""
    rows = np.flatnonzero(table["error_kind"] == ErrorKind.ODD_FEATURE).tolist()
    if not rows:
        return []
    which = "In the first: " if len(rows) > 1 else ""
    return [f"A feature looks wrong in {mentioned(rows)}. {which}{table['remark'].iloc[rows[0]]}"]


def _scored_rows(dataset: Dataset, problem: Problem, scoring: Scoring, rows: np.ndarray) -> pd.DataFrame:
    labels, evidence, probability = problem.labels, scoring.evidence, scoring.probability
    inliers = scoring.inliers(labels)
    step = precision(inliers) or precision(inliers if evidence else labels, share=0.55)
    suggested, low, high = (
        (problem.label_type.nearest(values) if problem.label_type.values else round_to(values, step)).copy()
        for values in (scoring.suggested, scoring.low, scoring.high)
    )
    typos, remarks = np.full(len(labels), "", dtype=object), np.full(len(labels), "", dtype=object)
    label_type, is_safe = problem.label_type if evidence else NUMBER, np.zeros(len(labels), dtype=bool)
    chances: dict[str, np.ndarray] = {}
    period, cells, own_evidence = label_type.period, remarks.copy(), np.zeros(len(labels))
    if evidence is not None and probability is not None:
        flagged = scoring.order[: int((probability >= LIKELY).sum())]
        measured = {column.name for column in dataset.columns if column.role is Role.NUMBER}
        numbers = {name: values for name, values in problem.numbers.items() if name in measured}
        suspects = Suspects(
            flagged, dataset.label_name, labels, probability, suggested, low, high, step, numbers, evidence
        )
        explanations = (
            dict(placeholders(suspects)) if period else _explanations(dataset, problem, suspects, rows)
        )
        is_safe = _safe_to_apply(suspects, explanations, label_type)
        if evidence.grades is not None:
            chances = {
                f"{CHANCE} {at}": each.astype(np.float32) for at, each in enumerate(evidence.grades.chances.T)
            }
        if period:
            remarks = _circular_remarks(suspects, label_type, period)
        else:
            fitting = (low <= labels) & (labels <= high) & (probability >= LIKELY)
            for row in map(int, np.flatnonzero(fitting)):
                if evidence.repeat_surprise[row]:
                    remarks[row] = FITTING_REPEAT
                elif labels[row] != suggested[row]:
                    remarks[row] = unlikely_reason(labels[row], suggested[row], low[row], high[row])
        for row, explanation in explanations.items():
            typos[row], remarks[row] = explanation.kind or "", explanation.sentence
            cells[row], own_evidence[row] = cells_text(explanation.cells), explanation.evidence
            if explanation.repair is not None:
                suggested[row] = explanation.repair
    columns = {
        "label": labels,
        "score": scoring.score,
        "noise": scoring.score if scoring.noise is None else scoring.noise,
        "suggested": suggested,
        "expected": scoring.centres(problem.label_type),
        "low": np.minimum(low, suggested),
        "high": np.maximum(high, suggested),
        "too_high": label_type.difference(labels, np.where(labels == suggested, scoring.suggested, suggested))
        > 0,
        "error_kind": pd.array(typos, dtype="str"),
        "remark": pd.array(remarks, dtype="str"),
        "is_safe": is_safe,
        "cells": pd.array(cells, dtype="str"),
        "own_evidence": own_evidence,
    }
    return pd.DataFrame(columns | chances | ({} if probability is None else {"probability": probability}))


def _explanations(
    dataset: Dataset, problem: Problem, suspects: Suspects, rows: np.ndarray
) -> dict[int, Explanation]:
    if (grades := suspects.evidence.grades) is not None:  # only a label that is off the scale can be a typo
        typed = replace(suspects, rows=suspects.rows[suspects.evidence.off_scale[suspects.rows]])
        return grade_reasons(suspects, grades, problem.label_type) | explain(typed, {}, {})
    twins = {}
    if suspects.rows.size and not suspects.evidence.is_batch:
        copies = None if dataset.copies is None else dataset.copies[rows]
        twins = find_twins(problem.features, copies, problem.labels, suspects.rows)
    of_the_row = {}
    if model := RowModel.of(suspects):
        of_the_row = odd_cells(model) | misplaced_cells(model, suspects, [c.name for c in dataset.columns])
    return explain(suspects, {row: (twin, int(rows[twin])) for row, twin in twins.items()}, of_the_row)


def _safe_to_apply(
    suspects: Suspects, explanations: dict[int, Explanation], label_type: LabelType
) -> np.ndarray:
    """Either the repair is sure, or the label is surely wrong and its range is narrow."""
    width = suspects.high - suspects.low
    turned = suspects.suggested + label_type.difference(suspects.labels, suspects.suggested)
    outside = np.maximum(suspects.low - turned, turned - suspects.high)
    is_narrow = width <= _WIDEST_RANGE * np.ptp(np.quantile(suspects.evidence.inliers, [0.05, 0.95]))
    is_sure = (suspects.probability >= _SURE_ERROR) & is_narrow
    # Where models are nearly exact, a right label can be many widths out, but seldom far on its own scale.
    far = np.maximum(_WIDTHS_OUTSIDE * width, _DEVIATIONS_OUTSIDE * robust_spread(suspects.evidence.inliers))
    is_safe = is_sure & (outside > far)
    for row, explanation in explanations.items():
        is_safe[row] |= explanation.certainty >= _SURE_REPAIR
        is_safe[row] |= explanation.kind is ErrorKind.PLACEHOLDER and is_sure[row]
        is_safe[row] &= explanation.kind is not ErrorKind.ODD_FEATURE
    return is_safe


def _circular_remarks(suspects: Suspects, label_type: LabelType, period: float) -> np.ndarray:
    """Wherever the plain reason, which knows no circle, would mislead."""
    labels, suggested, low, high = suspects.labels, suspects.suggested, suspects.low, suspects.high
    start, step = suspects.evidence.bounds[0], suspects.step
    turn = round_to(label_type.difference(labels, suggested), step)
    inside = (low - step / 2 <= suggested + turn) & (suggested + turn <= high + step / 2)
    remarks = np.full(len(labels), "", dtype=object)
    remarks[inside] = WITHIN_RANGE
    is_angle = (start <= labels) & (labels <= start + period)
    for row in np.flatnonzero(~inside & is_angle):
        ends = round_to((np.array([low[row], high[row]]) - start) % period + start, step)
        remarks[row] = missed_reason(labels[row], label_type.describe_miss(turn[row]), suggested[row], *ends)
    return remarks


def unscored_notes(dataset: Dataset) -> list[str]:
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

"""What a reviewer is shown about a row, as plain JSON values."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd

from rnf_core.base.other_cells import read_cells_text
from rnf_core.detect.subjects.history import history
from rnf_core.explain.ranking import Ranking
from rnf_core.explain.similar import look_alikes
from rnf_core.features.texts.presets import is_prose
from rnf_core.io.cells.style import NumberStyle
from rnf_core.report.html import data_uri
from rnf_core.report.samples import shown_reason
from rnf_core.review.agreement import outcomes
from rnf_core.review.decisions import Action, Via, described, standing
from rnf_core.review.stopping import called_real
from rnf_core.schema.roles import Role
from rnf_core.screens.classes import class_pairs, contrasted_classes, typical_of
from rnf_core.store.row_names import row_names, row_places
from rnf_core.store.saved import SavedAudit

_ON_A_CARD, _LONGEST_CELL, _LONGEST_TEXT, _TEXTS_SAMPLED = 4, 400, 20_000, 200
_HISTORY_REACH = 40  # points drawn on either side of a row

_NUMBERS = ("label", "suggested", "low", "high")
_MARKS: dict[str, str] = {
    Action.KEEP: "",
    Action.CORRECT: "corrected",
    Action.REMOVE: "removed",
    Action.DISPUTED: "disputed",
}

Card = dict[str, Any]


def cards(audit: SavedAudit, ranking: Ranking, rows: list[int], hidden: Collection[int] = ()) -> list[Card]:
    """A card in `hidden` leaves out the label and all that hints at it, so the browser never has them."""
    copies, style, result = audit.dataset.copies, audit.style, []
    prose = [
        c.name
        for c in audit.encoding.columns
        if c.role is Role.TEXT and is_prose(audit.cells[c.name].iloc[:_TEXTS_SAMPLED])
    ]
    for row, fact, name, place, cells, written, picture, reason, direction in zip(
        rows,
        ranking.rows.iloc[rows].to_dict("records"),
        row_names(audit, rows, file_names=not hidden),
        row_places(audit, rows),
        _cells(audit, rows, _ON_A_CARD, blind=bool(hidden)),
        audit.cells[audit.origin.label].iloc[rows],
        audit.pictures(rows),
        ranking.reasons(np.array(rows, dtype=int)),
        ranking.directions(np.array(rows, dtype=int)),
        strict=True,
    ):
        card = {
            "row": row,
            "rank": int(ranking.ranks[row]),
            "name": name,
            "place": place,
            "values": [pair for pair in cells if pair[0] not in prose],
            "texts": [[each, _text(audit.cells[each].iloc[row], style, _LONGEST_TEXT)] for each in prose],
            "picture": data_uri(picture),
            "copyOf": None if copies is None else int(copies[row]),
        }
        if row not in hidden:
            numbers = {name: fact[name] for name in _NUMBERS if not np.isnan(fact[name])}
            texts = {name: style.show(value) for name, value in numbers.items()}
            card |= numbers | {
                "text": {"label": _text(written, style)} | texts,
                "reason": shown_reason(audit, reason, (fact[each] for each in _NUMBERS)),
                "direction": direction,
                "error_kind": fact["error_kind"],
                "cells": _other_cells(audit, row, fact.get("cells")),
                "chances": _chances(ranking, row, style),
            }
            if "label" in numbers:
                card["probability"] = fact.get("probability")
        result.append(card)
    return result


def standings(audit: SavedAudit, log: pd.DataFrame, rows: Iterable[int], reviewer: str) -> dict[int, Card]:
    """What the export will do with a row, where that is not simply what the reviewer said."""
    is_own = (log["reviewer"].to_numpy() == reviewer) & (log["via"].to_numpy() != Via.CAUSE)
    others_rows = log["row"].to_numpy()[~is_own | log["settles"].to_numpy()]
    if not (rows := set(rows).intersection(others_rows.tolist())):
        return {}
    log, result, by_row = log[log["row"].isin(rows)], dict[int, Card](), defaultdict(list)
    for line in standing(log).itertuples():
        by_row[line.row].append(line)
    for row, action, value in outcomes(log, audit.team.tolerance).itertuples():
        given = by_row[row]
        what, ways = described(action, value, audit.style.show), {line.via for line in given}
        answered = any(line.reviewer == reviewer and line.via != Via.CARRIED for line in given)
        if rulings := [line for line in given if line.settles]:
            result[row] = {
                "short": f"Ruled: {what}",
                "text": f"{rulings[-1].reviewer} ruled: {what}. The export follows that, whatever is "
                "answered here. It can be changed on the Team page.",
            }
        elif Via.CAUSE in ways:
            result[row] = {
                "short": f"With its cause: {what}",
                "text": f"Decided with its shared cause: {what}. The export follows that.",
            }
            if action == Action.CORRECT:
                result[row]["repaired"] = value
        elif answered and action == Action.DISPUTED:
            result[row] = {"short": "Disputed", "text": "The answers differ. Settle this on the Team page."}
        elif (
            answered
            and action != Action.UNSURE
            and not any(_says(line, reviewer, action, value) for line in given)
        ):
            result[row] = {"short": f"Team: {what}", "text": f"All answers together make it: {what}."}
        elif not answered and Via.CARRIED in ways:
            result[row] = {"short": f"Earlier: {what}", "text": f"Decided in an earlier version: {what}."}
        elif not answered and Via.IMPORTED in ways:
            result[row] = {"short": f"Imported: {what}", "text": f"Decided in an imported file: {what}."}
        if row in result:
            result[row]["value"] = None if np.isnan(value) else value
    return result


def details(
    audit: SavedAudit, log: pd.DataFrame, rows: list[int], reviewer: str, hidden: Collection[int] = ()
) -> list[Card]:
    """Others' verdicts appear only once the reviewer has given their own."""
    is_blind, show, result = audit.team.blind, audit.style.show, []
    # Other rows' labels would be shown with these, and in a blind review each is hidden until its turn.
    alikes = [[] for _ in rows] if is_blind else look_alikes(audit.dataset, rows)
    labels = _marked_labels(audit, log, [row for each in alikes for row in each])
    log = log[log["row"].isin(rows)]
    verdicts = (
        [v for v in standing(log).itertuples() if not v.settles and v.via != Via.CAUSE] if len(log) else []
    )
    notes = [line for line in log.itertuples() if line.note and not line.undone] if len(log) else []
    for row, alike in zip(rows, alikes, strict=True):
        given = [verdict for verdict in verdicts if verdict.row == row]
        answered = any(verdict.reviewer == reviewer for verdict in given) and row not in hidden
        own, *theirs = _cells(audit, [row, *alike], None, blind=row in hidden)
        similar = zip(alike, row_names(audit, alike), theirs, audit.pictures(alike), strict=True)
        result.append(
            {
                "row": row,
                "values": own,
                "history": None if is_blind else _history(audit, row),
                "typical": _typical(audit, row) if audit.style.is_class and not is_blind else [],
                "similar": [
                    {"name": name, **labels[r], "values": v[:3], "picture": data_uri(p)}
                    for r, name, v, p in similar
                ],
                "others": [
                    f"{v.reviewer}: {described(v.action, v.value, show, v.cells)}"
                    for v in given
                    if answered and v.reviewer != reviewer
                ],
                "notes": [
                    f"{n.reviewer}: {n.note}"
                    for n in notes
                    if n.row == row and (answered or n.reviewer == reviewer)
                ],
            }
        )
    return result


def _chances(ranking: Ranking, row: int, style: NumberStyle) -> list[list[float]]:
    """Each grade, or each of the likeliest classes, with its chance."""
    found = (
        ranking.class_chances(row)
        if style.is_class
        else zip(style.grades, ranking.grade_chances(row), strict=False)
    )
    return [
        [value, round(chance, 3)] for value, chance in found if value in style.grades and not np.isnan(chance)
    ]


def _typical(audit: SavedAudit, row: int) -> list[Card]:
    """Rows of the given class, and of its rival."""
    ranking, sides = audit.chosen_ranking(), []
    for value in contrasted_classes(ranking, row):
        rows, (given, suggested) = (
            typical_of(audit, value, row),
            class_pairs(ranking, np.array([row])).iloc[0],
        )
        shown = zip(
            row_names(audit, rows),
            _cells(audit, rows, _ON_A_CARD, blind=False),
            audit.pictures(rows),
            strict=True,
        )
        sides.append(
            {
                "name": audit.style.show(value),
                "role": "given"
                if value == given
                else "suggested"
                if value == suggested
                else "next likeliest",
                "rows": [
                    {"name": name, "values": values, "picture": data_uri(picture)}
                    for name, values, picture in shown
                ],
            }
        )
    return sides


def _other_cells(audit: SavedAudit, row: int, text: object) -> list[list[str]]:
    """The name, the cell and the new value of each other cell that the suggestion changes."""
    style = NumberStyle(audit.style.decimal)
    return [
        [name, _text(audit.cells[name].iloc[row], style), style.show(value)]
        for name, value in read_cells_text(text).items()
    ]


def _marked_labels(audit: SavedAudit, log: pd.DataFrame, rows: list[int]) -> dict[int, Card]:
    """Each label as it will be written, with a mark on one that is no guide to a right label."""
    ranking, show, marked = audit.ranking, audit.style.show, {}
    decided = outcomes(log[log["row"].isin(rows)], audit.team.tolerance).reindex(rows)
    real = called_real(ranking, log)
    for row, action, value in decided.itertuples():
        is_suspect = ranking.ranks[row] <= ranking.suspects and row not in real
        mark = _MARKS.get(action, "suspect" if is_suspect else "")
        marked[row] = {"label": show(audit.labels[row] if np.isnan(value) else value), "mark": mark}
    return marked


def _history(audit: SavedAudit, row: int) -> Card | None:
    dataset = audit.dataset
    if (table := history(dataset, row)) is None or (table := table.dropna(subset="at")).empty:
        return None
    place = int(np.argmax(table["row"] == row))
    table = table.iloc[max(0, place - _HISTORY_REACH) : place + _HISTORY_REACH + 1]
    subject = f"{dataset.subject_name} {_text(audit.cells[dataset.subject_name].iloc[row], NumberStyle())}"
    is_timed = dataset.time is not None and table["at"].nunique() > 1
    points = table[["row"]].assign(
        at=table["at"] if is_timed else np.arange(len(table)),
        label=table["label"],
        when=table["time" if is_timed else "source"].fillna(""),
        text=table["label"].map(audit.style.show),
    )
    title = f"{subject} by {dataset.time_name}" if is_timed else f"All labels of {subject}"
    return {"title": title, "isTimed": bool(is_timed), "points": points.to_dict("records")}


def _says(line: Any, reviewer: str, action: str, value: float) -> bool:
    return (
        line.reviewer == reviewer
        and line.action == action
        and (action != Action.CORRECT or line.value == value)
    )


def _cells(audit: SavedAudit, rows: list[int], most: int | None, *, blind: bool) -> list[list[list[str]]]:
    """The shown columns' names and values. A file's name often holds its label: blind cards lack it."""
    encoding, style = audit.encoding, NumberStyle(audit.style.decimal)
    leaks = {c.name for c in encoding.columns if c.role in (Role.IMAGE, Role.PREDICTIONS, Role.IGNORED)}
    names = [name for name in encoding.shown_columns if not (blind and name in leaks)][:most]
    part = audit.cells.iloc[rows][names].to_numpy(object)
    return [[[name, _text(cell, style)] for name, cell in zip(names, line, strict=True)] for line in part]


def _text(cell: Any, style: NumberStyle, longest: int = _LONGEST_CELL) -> str:
    if isinstance(cell, float | np.floating):
        return "" if np.isnan(cell) else style.show(float(cell))
    return "" if cell is None or cell is pd.NA else str(cell)[:longest]

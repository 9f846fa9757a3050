"""What a reviewer is shown about a row, as plain JSON values."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd

from rnf_core.base.wording import shown
from rnf_core.data.roles import Role
from rnf_core.export.row_names import row_names, row_places
from rnf_core.findings.ranking import Ranking
from rnf_core.findings.similar import look_alikes
from rnf_core.findings.subjects.history import history
from rnf_core.read.style import NumberStyle
from rnf_core.report.html import data_uri
from rnf_core.review.agreement import outcomes
from rnf_core.review.decisions import Action, Via, described, standing
from rnf_core.store.saved import SavedAudit

_ON_A_CARD, _LONGEST_CELL = 4, 400
_HISTORY_REACH = 40  # points drawn on either side of a row
_ROW_OR_NUMBER = re.compile(r"(?<=duplicate of )row (\d+)|(?<![\w.,])-?\d+(?:,\d{3})*(?:\.\d+)?(?!\w|[.,]\d)")
Card = dict[str, Any]


def cards(audit: SavedAudit, ranking: Ranking, rows: list[int], hidden: Collection[int] = ()) -> list[Card]:
    """A card in `hidden` leaves out the label and all that hints at it, so the browser never has them."""
    copies, style, result = audit.dataset.copies, audit.style, []
    for row, fact, name, place, cells, written, picture, reason in zip(
        rows,
        ranking.rows.iloc[rows].to_dict("records"),
        row_names(audit, rows, file_names=not hidden),
        row_places(audit, rows),
        _cells(audit, rows, _ON_A_CARD, blind=bool(hidden)),
        audit.cells[audit.origin.label].iloc[rows],
        audit.pictures(rows),
        ranking.reasons(np.array(rows, dtype=int)),
        strict=True,
    ):
        card = {
            "row": row,
            "rank": fact["place"] + 1,
            "name": name,
            "place": place,
            "values": cells,
            "picture": data_uri(picture),
            "copyOf": None if copies is None else int(copies[row]),
        }
        if row not in hidden:
            numbers = {
                name: fact[name] for name in ("label", "suggested", "low", "high") if not np.isnan(fact[name])
            }
            texts = {name: style.show(value) for name, value in numbers.items()}
            card |= numbers | {
                "text": {"label": _text(written, style)} | texts,
                "reason": _restyled(audit, reason, numbers.values()) if "suggested" in numbers else reason,
            }
            if "suggested" in numbers:
                card |= {
                    "tooHigh": fact["too_high"],
                    "slip": fact["slip"],
                    "probability": fact.get("probability"),
                }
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
                "text": f"Decided with its shared cause: {what}.",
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
    return result


def details(
    audit: SavedAudit, log: pd.DataFrame, rows: list[int], reviewer: str, hidden: Collection[int] = ()
) -> list[Card]:
    """Others' verdicts appear only once the reviewer has given their own."""
    log, labels, show, result = log[log["row"].isin(rows)], audit.labels, audit.style.show, []
    verdicts = (
        [v for v in standing(log).itertuples() if not v.settles and v.via != Via.CAUSE] if len(log) else []
    )
    notes = [line for line in log.itertuples() if line.note and not line.undone] if len(log) else []
    for row, alike in zip(rows, look_alikes(audit.dataset, rows), strict=True):
        given = [verdict for verdict in verdicts if verdict.row == row]
        answered = any(verdict.reviewer == reviewer for verdict in given) and row not in hidden
        alike = [] if row in hidden else alike
        own, *theirs = _cells(audit, [row, *alike], None, blind=row in hidden)
        similar = zip(alike, row_names(audit, alike), theirs, audit.pictures(alike), strict=True)
        result.append(
            {
                "row": row,
                "values": own,
                "history": None if row in hidden else _history(audit, row),
                "similar": [
                    {"name": name, "label": show(labels[r]), "values": v[:3], "picture": data_uri(p)}
                    for r, name, v, p in similar
                ],
                "others": [
                    f"{v.reviewer}: {described(v.action, v.value, show)}"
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


def _restyled(audit: SavedAudit, reason: str, own: Iterable[float]) -> str:
    """A stored reason writes numbers and rows in one way for all files. A card follows this file."""
    style = audit.style
    texts = {shown(value): style.show(value) for value in own}

    def restyle(found: re.Match[str]) -> str:
        if found[1]:
            return row_names(audit, [int(found[1])])[0] if int(found[1]) < len(audit.labels) else found[0]
        # Any other number may be a year or a count, so it changes only if its marks could be misread.
        if found[0] in texts or style.clock_parts or found[0].lstrip("-").isdecimal():
            return texts.get(found[0], found[0])
        is_in_a_name = any(found[0] in name for name in audit.cells.columns)
        return found[0] if is_in_a_name else style.show(float(found[0].replace(",", "")))

    return _ROW_OR_NUMBER.sub(restyle, reason)


def _cells(audit: SavedAudit, rows: list[int], most: int | None, *, blind: bool) -> list[list[list[str]]]:
    """The telling columns' names and values. A file's name often holds its label: blind cards lack it."""
    encoding, style = audit.encoding, NumberStyle(audit.style.decimal)
    leaks = {c.name for c in encoding.columns if c.role in (Role.IMAGE, Role.PREDICTIONS, Role.IGNORED)}
    names = [name for name in encoding.shown_columns if not (blind and name in leaks)][:most]
    part = audit.cells.iloc[rows][names].to_numpy(object)
    return [[[name, _text(cell, style)] for name, cell in zip(names, line, strict=True)] for line in part]


def _text(cell: Any, style: NumberStyle) -> str:
    if isinstance(cell, float | np.floating):
        return "" if np.isnan(cell) else style.show(float(cell))
    return "" if cell is None or cell is pd.NA else str(cell)[:_LONGEST_CELL]

"""What a reviewer is shown about a row, as plain JSON values."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from rnf_core.base.wording import shown
from rnf_core.data.roles import Role
from rnf_core.findings.ranking import Ranking
from rnf_core.findings.similar import look_alikes
from rnf_core.report.html import data_uri
from rnf_core.review.decisions import described, standing
from rnf_core.store.saved import SavedAudit

_ON_A_CARD, _LONGEST_CELL = 4, 400
Card = dict[str, Any]


def cards(audit: SavedAudit, ranking: Ranking, rows: list[int], hidden: Collection[int] = ()) -> list[Card]:
    """A card in `hidden` leaves out the label and all that hints at it, so the browser never has them."""
    copies, result = audit.dataset.copies, []
    facts = ranking.rows.iloc[rows].to_dict("records")
    values = _cells(audit, rows, _ON_A_CARD, blind=bool(hidden))
    for row, fact, cells, picture, reason in zip(
        rows, facts, values, audit.pictures(rows), ranking.reasons(np.array(rows, dtype=int)), strict=True
    ):
        card = {
            "row": row,
            "rank": fact["place"] + 1,
            "values": cells,
            "picture": data_uri(picture),
            "copyOf": None if copies is None else int(copies[row]),
        }
        if row not in hidden:
            numbers = {
                name: fact[name] for name in ("label", "suggested", "low", "high") if not np.isnan(fact[name])
            }
            card |= numbers | {
                "text": {name: shown(value) for name, value in numbers.items()},
                "reason": reason,
            }
            if "suggested" in numbers:
                card |= {
                    "tooHigh": fact["too_high"],
                    "slip": fact["slip"],
                    "probability": fact.get("probability"),
                }
        result.append(card)
    return result


def details(audit: SavedAudit, rows: list[int], reviewer: str, hidden: Collection[int] = ()) -> list[Card]:
    """Others' verdicts appear only once the reviewer has given their own."""
    log, labels, result = audit.log(rows), audit.dataset.labels, []
    verdicts, notes = standing(log), log[(log["note"] != "") & ~log["undone"]]
    for row, alike in zip(rows, look_alikes(audit.dataset, rows), strict=True):
        given = verdicts[verdicts["row"] == row]
        answered = reviewer in given["reviewer"].tolist()
        alike = [] if row in hidden else alike
        own, *theirs = _cells(audit, [row, *alike], None, blind=row in hidden)
        similar = zip(alike, theirs, audit.pictures(alike), strict=True)
        result.append(
            {
                "row": row,
                "values": own,
                "similar": [
                    {"row": r, "label": shown(labels[r]), "values": v[:3], "picture": data_uri(p)}
                    for r, v, p in similar
                ],
                "others": [
                    f"{v.reviewer}: {described(v.action, v.value)}"
                    for v in given.itertuples()
                    if answered and v.reviewer != reviewer
                ],
                "notes": [
                    f"{n.reviewer}: {n.note}"
                    for n in notes[notes["row"] == row].itertuples()
                    if answered or n.reviewer == reviewer
                ],
            }
        )
    return result


def _cells(audit: SavedAudit, rows: list[int], most: int | None, *, blind: bool) -> list[list[list[str]]]:
    """The telling columns' names and values. A file's name often holds its label: blind cards lack it."""
    leaks = {c.name for c in audit.dataset.columns if c.role in (Role.IMAGE, Role.PREDICTIONS, Role.IGNORED)}
    names = [name for name in audit.encoding.shown_columns if not (blind and name in leaks)][:most]
    part = audit.dataset.cells.iloc[rows][names].astype(object)
    return [[[name, _text(cell)] for name, cell in zip(names, line, strict=True)] for line in part.to_numpy()]


def _text(cell: Any) -> str:
    if isinstance(cell, float | np.floating):
        return "" if np.isnan(cell) else shown(float(cell))
    return "" if cell is None or cell is pd.NA else str(cell)[:_LONGEST_CELL]

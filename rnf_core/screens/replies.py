"""What the review screen is told about a list, about the log since it opened, and about the counts."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from rnf_core.base.other_cells import read_cells_text
from rnf_core.base.wording import counted
from rnf_core.explain.ranking import Ranking
from rnf_core.review.decisions import ELSEWHERE, VERDICTS, Action, Via, standing
from rnf_core.review.tally import Tally
from rnf_core.review.usual_values import usual_range
from rnf_core.screens.classes import confusion_matrix
from rnf_core.screens.queue import Show, View, own_verdicts, taken_rows
from rnf_core.store.saved import SavedAudit

_SEARCHED_FOR_REASONS = 5_000
Message = dict[str, Any]


def opening(audit: SavedAudit, log: pd.DataFrame, view: View, rows: np.ndarray, reviewer: str) -> Message:
    ranking = audit.ranking
    ranks, mine = ranking.ranks, own_verdicts(standing(log), reviewer)
    taken = taken_rows(ranking, log, audit.team.tolerance)
    undecided = np.flatnonzero(~np.isin(rows[: len(mine) + 1], mine["row"]))
    bands: list[Message] = next((c.figures["bands"] for c in ranking.checks if "bands" in c.figures), [])
    typos = ranking.rows["error_kind"].iloc[ranking.suspect_rows[:_SEARCHED_FOR_REASONS]]
    if is_class := ranking.label_type.is_class:  # a row may be ambiguous, or fit no class, and be no suspect
        typos = ranking.rows["error_kind"].drop_duplicates()
    if audit.team.blind:  # both tell of the labels
        bands, typos = [], typos.iloc[:0]
    taken_suspects = taken[ranks[taken] <= ranking.suspects]
    return {
        "view": asdict(view),
        "total": len(rows),
        "start": int(undecided[0]) if undecided.size and view.first is None else 0,
        "suspects": ranking.suspects,
        "takenSuspects": len(np.setdiff1d(taken_suspects, mine["row"])),
        "team": asdict(audit.team),
        "history": _history(log, ranking, reviewer),
        "style": asdict(audit.style),
        "limits": usual_range(ranking),
        "bands": [[band["from"], band["to"], _band_name(audit, band)] for band in bands],
        "confusions": confusion_matrix(ranking) if is_class and not audit.team.blind else None,
        "reasons": sorted(set(typos) - {""}),
        "lists": {
            Show.SPOT_CHECK: bool(audit.state.spot_check),
            Show.CONFLICTS: audit.has_pictures,
            Show.COPIES: audit.has_pictures,
            Show.UNSCORED: ranking.scored < len(ranks),
        },
    }


def news(log: pd.DataFrame, since: int, ranking: Ranking, reviewer: str) -> Message:
    """The reviewer's verdicts as they were stored, on the rows that anyone has touched after line `since`."""
    if (new := log[log["seq"] > since]).empty:
        return {"seq": since, "verdicts": [], "ids": [], "changesTheList": False}
    touched = log[(log["seq"] > since) | log["id"].isin(new["undoes"].dropna())]
    is_for_everyone = touched["via"].isin([Via.CAUSE, *ELSEWHERE])
    rows = touched.loc[~is_for_everyone, "row"].unique().tolist()
    mine = own_verdicts(standing(log[log["row"].isin(rows)]), reviewer)
    verdicts = {verdict["row"]: verdict for verdict in _verdicts(mine, ranking)}
    return {
        "seq": int(new["seq"].max()),
        "verdicts": [[row, verdicts.get(row)] for row in rows],
        "ids": own_verdicts(new[new["action"].isin(VERDICTS) & ~new["via"].isin(ELSEWHERE)], reviewer)["id"]
        .unique()
        .tolist(),
        "changesTheList": bool(is_for_everyone.any()),
    }


def status(tally: Tally) -> Message:
    return {
        "suspects": tally.suspects,
        "undecided": tally.undecided,
        "reviewers": tally.reviewers,
        "spotChecked": tally.outlook.spot_checked,
        "found": f"{counted(tally.found, 'error')} found." if tally.found else "",
        "remaining": tally.outlook.remaining_sentence(),
        "next": tally.outlook.next_sentence(),
        "basis": f"{tally.outlook.basis_sentence()} {tally.unheld_sentence()}".strip(),
    }


def _history(log: pd.DataFrame, ranking: Ranking, reviewer: str) -> list[Message]:
    """The reviewer's decisions, oldest first. A shared cause is one entry, without its many rows."""
    mine = log[(log["reviewer"] == reviewer) & ~log["undone"] & ~log["settles"]]
    mine = mine[~mine["action"].isin([Action.NOTE, Action.UNDO])]
    entries: dict[str, Message] = {
        first.id: {
            "id": first.id,
            "verdicts": [],
            "via": first.via,
            "row": first.row,
            "event": {"note": first.note},
        }
        for first in mine.drop_duplicates("id").itertuples()
    }
    for verdict in _verdicts(mine[mine["via"] != Via.CAUSE], ranking):
        entries[verdict["id"]]["verdicts"].append(verdict)
    return list(entries.values())


def _verdicts(lines: pd.DataFrame, ranking: Ranking) -> list[Message]:
    columns = (lines[name].tolist() for name in ("id", "row", "action", "value", "cells"))
    return [
        {
            "id": name,
            "row": row,
            "rank": int(ranking.ranks[row]),
            "action": action,
            "value": None if np.isnan(value) else value,
            "cells": list(read_cells_text(cells)),
        }
        for name, row, action, value, cells in zip(*columns, strict=True)
    ]


def _band_name(audit: SavedAudit, band: Message) -> str:
    return " to ".join(dict.fromkeys(audit.style.show(band[end]) for end in ("from", "to")))

"""Adding decisions that were made elsewhere. docs/versions.md says what a file may look like."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rnf_core.audits.locating import locate
from rnf_core.base.wording import counted, shown
from rnf_core.data.dataset import survey_columns
from rnf_core.findings.ranking import RANKED_COLUMNS
from rnf_core.read.source import open_source
from rnf_core.read.table import Reading, ReadOptions, Table, unique_names
from rnf_core.review.decisions import VERDICTS, Action, Decision, Via, standing
from rnf_core.review.filled_in import FilledIn
from rnf_core.store.saved import SavedAudit

NO_NAME = "imported"
_SPREADSHEET_ROUNDING = 1e-5  # a CSV saved from a spreadsheet keeps only the digits that were shown


@dataclass(frozen=True)
class Imported:
    """`unmatched` has `line` (among the file's data rows, from 1), `row`, `key` and `why`."""

    added: int
    known: int
    unmatched: pd.DataFrame

    def sentence(self) -> str:
        text = f"Added {counted(self.added, 'decision')}."
        if self.known:
            text += f" {counted(self.known, 'was', 'were')} there already, or replaced by a later one."
        if len(self.unmatched):
            text += f" {counted(len(self.unmatched), 'line does', 'lines do')} not match."
        return text

    def problems(self) -> list[str]:
        return [
            f"Line {line}{f', row {row}' if row else ''}{f', key {key!r}' if key else ''}: {why}"
            for line, row, key, why in self.unmatched.itertuples(index=False)
        ]


def import_decisions(
    audit: SavedAudit, source: str | Path | pd.DataFrame, reviewer: str | None = None
) -> Imported:
    """`reviewer` is for lines that name nobody."""
    if isinstance(source, pd.DataFrame):
        table = Table(
            source.reset_index(drop=True).set_axis(unique_names(source.columns), axis=1), Reading("frame")
        )
    else:
        table = open_source(Path(source), ReadOptions()).table
    # A ranked table has the data's own columns after ours, and a log has none of them.
    is_ranked = sum(name in table.cells for name in ("rank", "score", "suggested", "reason")) >= 2
    names = {name: f"{name}_input" if name in RANKED_COLUMNS else name for name in audit.cells}
    ours = ("action", "value", "time", "reviewer", "note", "key", "cause")
    own = {n: theirs for n, theirs in names.items() if theirs in table.cells and (is_ranked or n not in ours)}
    decimal = survey_columns(table).decimal
    file = FilledIn(table.cells, set(own.values()), decimal)

    places = locate(audit, file, own)
    rows, labels = places["found"].to_numpy(), audit.labels[places["found"]]
    ranked_label, own_label = (
        file.numbers(name).values for name in (file.column("label"), own.get(audit.origin.label))
    )
    is_ours, is_own = _same(ranked_label, labels), _same(own_label, labels)
    typed_over = np.where(is_ours, own_label, ranked_label)
    is_edit = (rows >= 0) & (is_ours != is_own) & ~np.isnan(typed_over) & (audit.origin.label in own)
    lines = file.lines(dict(zip(np.flatnonzero(is_edit).tolist(), typed_over[is_edit], strict=True)))
    lines = lines.assign(reviewer=lines["reviewer"].replace("", (reviewer or "").strip() or NO_NAME))

    at, stated = lines.index, np.where(np.isnan(ranked_label), own_label, ranked_label)
    # The label may have been corrected since, to this very value.
    holds = (is_ours | is_own | np.isnan(stated))[at] | _same(lines["value"].to_numpy(), labels[at])
    changed = [
        f"Its label is {shown(here)} here, not {shown(there)}."
        for here, there in zip(labels[at], stated[at], strict=True)
    ]
    why = np.select(
        [lines["problem"] != "", rows[at] < 0, ~holds], [lines["problem"], places["why"][at], changed], ""
    )
    by_position = (places["key"][at] == "").to_numpy() & (rows[at] >= 0)
    if len(own) < 2 and np.sum(by_position & ~holds) > np.sum(by_position) / 2:
        why = np.where(why == "", "The file seems to be from another version, and has no key.", why)
    unmatched = places.loc[at, ["row", "key"]].assign(why=why)[(why != "") & ~lines["undone"]]
    unmatched.insert(0, "line", unmatched.index + 1)

    lines = lines.assign(row=rows[at])[why == ""]
    added = audit.database.record(_new_decisions(audit.log(), lines))
    return Imported(added, max(0, int((~lines["undone"]).sum()) - added), unmatched.reset_index(drop=True))


def _new_decisions(log: pd.DataFrame, lines: pd.DataFrame) -> list[Decision]:
    """Less those that would change nothing, or overrule what the same reviewer said later."""
    latest = {(e["row"], e["reviewer"], e["settles"]): e for e in standing(log).to_dict("records")}
    said = set(zip(log["row"], log["reviewer"], log["action"], log["note"], strict=True))
    ids, decisions = set(log["id"]), []
    is_replaced = lines.index.isin(
        lines[lines["action"].isin(VERDICTS)].index.difference(standing(lines).index)
    )
    for line, replaced in zip(lines.to_dict("records"), is_replaced, strict=True):
        decision, before = _decision(line), latest.get((line["row"], line["reviewer"], line["settles"]))
        if line["undone"]:
            if decision.id in ids:  # it came with an earlier copy of this log
                undo = f"undo {decision.id}"
                decisions.append(
                    Decision(undo, decision.row, decision.reviewer, Action.UNDO, undoes=decision.id)
                )
        elif line["action"] not in VERDICTS:
            if (line["row"], line["reviewer"], line["action"], line["note"]) not in said:
                decisions.append(decision)
        elif not replaced and not (before and _outranks(before, decision)):
            decisions.append(decision)
    return decisions


def _decision(line: dict[Any, Any]) -> Decision:
    """Its id follows from what it says, so that the same line is never stored twice."""
    value, time = (None if pd.isna(line[part]) else line[part] for part in ("value", "time"))
    said = (
        line["row"],
        line["reviewer"],
        str(line["action"]),
        value and float(f"{value:.10g}"),
        line["note"],
        time,
    )
    name = hashlib.sha256(repr(said).encode()).hexdigest()[:32]
    return Decision(
        name,
        line["row"],
        line["reviewer"],
        line["action"],
        value,
        line["note"],
        line["blind"],
        line["settles"],
        via=Via.IMPORTED,
        cause=line["cause"] or None,
        time=time,
    )


def _outranks(stored: dict[Any, Any], decision: Decision) -> bool:
    values = np.array([stored["value"], decision.value], dtype=float)
    is_same = stored["action"] == decision.action and bool(
        np.isclose(values[0], values[1], rtol=1e-9, atol=0, equal_nan=True)
    )
    return is_same or (decision.time is not None and stored["time"] >= decision.time)


def _same(theirs: np.ndarray, ours: np.ndarray) -> np.ndarray:
    tolerance = np.where(ours % 1 == 0, 0, _SPREADSHEET_ROUNDING)
    return np.abs(theirs - ours) <= tolerance * np.abs(ours)

"""Adding decisions that were made elsewhere. docs/versions.md says what a file may look like."""

import hashlib
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rnf_core.base.wording import counted
from rnf_core.importing.lines import CONFIRM, read_lines
from rnf_core.review.decisions import VERDICTS, Action, Decision, Via, described, last_seen
from rnf_core.store import intake
from rnf_core.store.row_names import row_names
from rnf_core.store.saved import SavedAudit

NO_NAME = "imported"
IMPORT = "import-"  # an import's id starts so, and the id of each of its decisions starts with that id

Line = dict[Any, Any]


@dataclass(frozen=True)
class Imported:
    """What an import adds, or would add while it is a preview.

    Attributes
    ----------
    added, known : int
        How many decisions are new, and how many lines were there already or are replaced by a later one.
    changes : data frame
        A line for each decision, with `line` (from 1), `row`, `where`, `label`, `reviewer` and `decision`.
    unmatched : data frame
        The lines that are not applied, with `line`, `row`, `key` and `why`.
    id : str or None
        What `Audit.undo` takes. It is None in a preview, and if nothing was added.
    """

    added: int
    known: int
    unmatched: pd.DataFrame
    changes: pd.DataFrame
    id: str | None = None
    is_preview: bool = True
    decisions: Sequence[Decision] = field(default=(), repr=False)
    seen: int = field(default=0, repr=False)

    @property
    def unusual(self) -> int:
        """How many lines wait only for their values to be confirmed."""
        return sum(why.endswith(CONFIRM) for why in self.unmatched["why"])

    def sentence(self) -> str:
        text = f"{'It would add' if self.is_preview else 'Added'} {counted(self.added, 'decision')}."
        if self.known:
            text += f" {counted(self.known, 'was', 'were')} there already, or replaced by a later one."
        if len(self.unmatched):
            text += f" {counted(len(self.unmatched), 'line is', 'lines are')} left out."
        return text

    def problems(self) -> list[str]:
        return [
            f"Line {line}{f', row {row}' if row else ''}{f', key {key!r}' if key else ''}: {why}"
            for line, row, key, why in self.unmatched.itertuples(index=False)
        ]


def preview_import(
    audit: SavedAudit,
    source: str | Path | pd.DataFrame,
    reviewer: str | None = None,
    *,
    confirm: bool = False,
) -> Imported:
    """`reviewer` is for lines that name nobody. Nothing is recorded."""
    lines, log = read_lines(audit, source, confirm=confirm), audit.database.log()
    given = lines["reviewer"].replace("", (reviewer or "").strip() or NO_NAME)
    lines = lines.assign(reviewer=given.map(intake.reviewer_names(audit, given)))
    decisions, outdated = _Merger(log, audit).merge(lines[lines["problem"] == ""])
    lines = lines.assign(problem=[outdated.get(line, why) for line, why in lines["problem"].items()])

    left_out = lines[(lines["problem"] != "") & ~lines["undone"]]
    unmatched = pd.DataFrame(
        {
            "line": left_out.index + 1,
            "row": left_out["written_row"],
            "key": left_out["key"],
            "why": left_out["problem"],
        }
    )
    known = ((lines["problem"] == "") & ~lines["undone"] & ~lines.index.isin(list(decisions))).sum()
    return Imported(
        len(decisions),
        int(known),
        unmatched.reset_index(drop=True),
        _changes(audit, decisions),
        decisions=list(decisions.values()),
        seen=last_seen(log),
    )


def record_import(audit: SavedAudit, preview: Imported) -> Imported:
    """Record exactly what the preview showed. Its unusual values have been asked about."""
    if not preview.decisions:
        return replace(preview, is_preview=False)
    intake.record(audit, preview.decisions, seen=preview.seen, confirm=True)
    return replace(preview, id=import_id(preview.decisions[0].id), is_preview=False)


def import_id(decision: str) -> str:
    return decision.partition(" ")[0]


def standing_imports(log: pd.DataFrame) -> pd.DataFrame:
    """By id, the `reviewers` and the number of `decisions` of each import that stands, newest first."""
    lines = log[log["id"].astype("str").str.startswith(IMPORT) & ~log["undone"]]
    by_import = lines.groupby(lines["id"].map(import_id), sort=False)["reviewer"]
    return by_import.agg(reviewers="unique", decisions="size").iloc[::-1]


def _changes(audit: SavedAudit, decisions: dict[int, Decision]) -> pd.DataFrame:
    rows, show = [each.row for each in decisions.values()], audit.style.show
    return pd.DataFrame(
        {
            "line": np.array(list(decisions), dtype=int) + 1,
            "row": np.array(rows, dtype=int),
            "where": row_names(audit, rows),
            "label": ["" if np.isnan(label) else show(label) for label in audit.labels[rows]],
            "reviewer": [each.reviewer for each in decisions.values()],
            "decision": [
                described(each.action, np.nan if each.value is None else each.value, show, each.cells)
                for each in decisions.values()
            ],
        }
    )


class _Merger:
    """Lays a file's lines over the log, so that nothing is added twice and nothing newer is overruled."""

    def __init__(self, log: pd.DataFrame, audit: SavedAudit) -> None:
        self._name, self._show = IMPORT + uuid.uuid4().hex[:8], audit.style.show
        taken_back = log.loc[log["id"].astype("str").str.startswith(f"undo {IMPORT}"), "undoes"]
        self._log = log[~log["id"].isin(taken_back) & (log["action"] != Action.UNDO)]
        stored = self._log.to_dict("records")
        self._by_time = {(_content(line), line["time"]): line for line in stored}
        self._contents = {_content(line) for line in stored}
        self._imported = {_content(line) for line in stored if line["via"] == Via.IMPORTED}

    def merge(self, lines: pd.DataFrame) -> tuple[dict[int, Decision], dict[int, str]]:
        """By line, the decisions to add, and why others are outdated."""
        records = lines.sort_values("time", kind="stable").to_dict("index")
        decisions, outdated = self._undos(records), {}
        active = self._log[~self._log["id"].isin([each.undoes for each in decisions.values()])]
        verdicts = active[active["action"].isin(VERDICTS) & ~active["undone"]].to_dict("records")
        current = {_verdict_key(line): line for line in verdicts}
        last = {
            _verdict_key(line): n
            for n, line in records.items()
            if line["action"] in VERDICTS and not line["undone"]
        }

        for number, line in records.items():
            if line["undone"] or (_content(line), line["time"]) in self._by_time:
                continue
            if line["action"] not in VERDICTS:
                if _content(line) not in self._contents or line["time"] is not None:
                    self._contents.add(_content(line))
                    decisions[number] = self._decision(line)
            elif last[_verdict_key(line)] == number:
                before = current.get(_verdict_key(line))
                if before is not None and _content(before) == _content(line):
                    continue
                if before is not None and self._is_older(line, before):
                    what = described(before["action"], before["value"], self._show)
                    outdated[number] = f"{before['reviewer']} has decided this row since: {what}."
                else:
                    decisions[number] = self._decision(line)
        return decisions, outdated

    def _undos(self, records: dict[int, Line]) -> dict[int, Decision]:
        """For decisions that came with an earlier copy of this log, and have been taken back in it."""
        undos: dict[str, tuple[int, Decision]] = {}
        for number, line in records.items():
            stored = self._by_time.get((_content(line), line["time"])) if line["undone"] else None
            if stored is not None and not stored["undone"]:
                name, row, reviewer = f"{self._name} undo {stored['id']}", stored["row"], stored["reviewer"]
                undo = Decision(name, row, reviewer, Action.UNDO, undoes=stored["id"], via=Via.IMPORTED)
                undos.setdefault(name, (number, undo))
        return dict(undos.values())

    def _is_older(self, line: Line, stored: Line) -> bool:
        if line["time"] is not None:
            return stored["time"] > line["time"]
        # A table has no times. But if it was imported once already, what was decided here came later.
        return stored["via"] != Via.IMPORTED and (_content(line) in self._imported or line["settles"])

    def _decision(self, line: Line) -> Decision:
        """Lines that were decided together share an id again, so that a shared cause stays one entry."""
        together = (_verdict_key(line)[1:], line["action"], line["time"], line["cause"], line["note"])
        alone = () if line["cause"] else (line["row"],)
        name = f"{self._name} {hashlib.sha256(repr((together, alone)).encode()).hexdigest()[:16]}"
        return Decision.of_line(line, id=name, via=Via.CAUSE if _is_of_a_cause(line) else Via.IMPORTED)


def _is_of_a_cause(line: Line) -> bool:
    return line["via"] == Via.CAUSE and bool(line["cause"])


def _verdict_key(line: Line) -> tuple[int, str, bool, bool]:
    """Of the verdicts with the same key, only the last stands. All rulings on a row share one."""
    is_shared = _is_of_a_cause(line)
    return line["row"], "" if line["settles"] or is_shared else line["reviewer"], line["settles"], is_shared


def _content(line: Line) -> tuple[object, ...]:
    value = None if np.isnan(line["value"]) else float(f"{line['value']:.10g}")
    cause = line["cause"] if isinstance(line["cause"], str) else ""
    return (
        line["row"],
        line["reviewer"],
        str(line["action"]),
        value,
        line["note"].strip(),
        line["settles"],
        cause,
        line["cells"],
    )

"""What each line of someone else's table says about an audit's row, or why it cannot be applied."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rnf_core.base.errors import InputError, listed
from rnf_core.base.labels import precision
from rnf_core.explain.ranking import RANKED_COLUMNS, Ranking
from rnf_core.importing.filled_in import ACTIONS, HOW_TO_FILL_IN, FilledIn
from rnf_core.importing.locating import locate
from rnf_core.importing.typed_over import typed_over
from rnf_core.io.cells.numbers import read_numbers
from rnf_core.io.source import open_source
from rnf_core.io.table import ReadOptions, folded, frame_table
from rnf_core.io.workbook.reader import with_percent_signs
from rnf_core.review.decisions import Action
from rnf_core.review.usual_values import is_unusual, usual_range
from rnf_core.store.intake import cells_problem, unusual_value_message
from rnf_core.store.saved import SavedAudit
from rnf_core.versions.matching import same_labels

CONFIRM = "If it is meant, confirm the unusual values (--confirm)."
_IN_VALUE = "To correct the label, put the right one in a column 'value'."
_LOG_COLUMNS = ("action", "value", "time", "reviewer", "note", "key", "cause", "cells")
_MOST = 0.8


def read_lines(audit: SavedAudit, source: str | Path | pd.DataFrame, *, confirm: bool) -> pd.DataFrame:
    """The lines that say something, by their position in the file.

    Each has the columns of a decision log, `row` (-1 if none was found), `written_row` and `key` as the file
    has them, and a `problem`, which is empty if it can be applied.
    """
    file, own = _opened(audit, source)
    return _Reader(audit, file, own, confirm).lines()


def _opened(audit: SavedAudit, source: str | Path | pd.DataFrame) -> tuple[FilledIn, dict[str, str]]:
    """The file, and its name for each of the audit's columns that it has."""
    in_percent = (
        audit.cells[audit.origin.label].dropna().iloc[:200].astype("str").str.contains("%").mean() > 0.5
    )
    if isinstance(source, pd.DataFrame):
        table = frame_table(source)
    else:
        opened = open_source(Path(source), ReadOptions())
        table = opened.table
        if in_percent and table.reading.format == "xlsx":
            table = with_percent_signs(table, opened.content)
    # A ranked table has the data's own columns after ours, and a log has none of them.
    is_ranked = sum(name in table.cells for name in ("rank", "score", "suggested", "reason")) >= 2
    names = {name: f"{name}_input" if name in RANKED_COLUMNS else name for name in audit.cells}
    own = {
        name: theirs
        for name, theirs in names.items()
        if theirs in table.cells and (is_ranked or name not in _LOG_COLUMNS)
    }
    hides_percents = in_percent and table.reading.format == "workbook"
    return FilledIn(table, set(own.values()), audit.style, bool(hides_percents)), own


@dataclass(frozen=True)
class _Reader:
    audit: SavedAudit
    file: FilledIn
    own: Mapping[str, str]
    confirm: bool

    def lines(self) -> pd.DataFrame:
        file, places = self.file, self._places
        columns = {part: file.column(part) for part in ("action", "value", "note")}
        said, typed, notes = (file.texts(name) for name in columns.values())
        speaks = (
            (said != "") | ~typed.map(self.audit.style.is_blank).astype(bool) | (notes != "") | self._edited
        )
        if not (columns["action"] or columns["value"] or speaks.any()):
            raise InputError(f"The file holds no decisions. {HOW_TO_FILL_IN}")

        at = np.flatnonzero(speaks)
        cells = zip(
            at.tolist(),
            said.iloc[at],
            file.readings(columns["action"], at),
            typed.iloc[at],
            file.readings(columns["value"], at),
            strict=True,
        )
        meanings = [self._meaning_or_problem(*each) for each in cells]
        times = pd.to_datetime(
            file.texts(file.column("time")).iloc[at], format="ISO8601", utc=True, errors="coerce"
        )
        lines = pd.DataFrame(meanings, at, ["action", "value", "problem"]).assign(
            row=places["found"],
            written_row=places["row"],
            key=places["key"],
            note=notes,
            time=[None if pd.isna(time) else time.isoformat(timespec="milliseconds") for time in times],
            **{part: file.texts(file.column(part)) for part in ("reviewer", "cause", "via")},
            cells=file.texts(file.column("cells") if file.is_log else None),
            **{part: file.flags(part) for part in ("blind", "settles", "undone")},
        )
        lines = lines.loc[at].astype({"value": float, "row": int, "action": object, "problem": object})
        if len(more := lines[(lines["cells"] != "") & (lines["problem"] == "")]):
            lines.loc[more.index, "problem"] = list(
                map(partial(cells_problem, self.audit), more["action"], more["cells"])
            )
        return self._asked_about(self._unless_from_another_version(lines[lines["action"] != Action.UNDO]))

    def _meaning_or_problem(self, line: int, *cells: Any) -> tuple[str, float, str]:
        try:
            return (*self._meaning(line, *cells), "")
        except InputError as error:
            return "", np.nan, str(error)

    def _meaning(
        self, line: int, said: str, said_as_number: set[float], typed: str, typed_as_number: set[float]
    ) -> tuple[str, float]:
        """The line's action and its value, wherever that was typed."""
        action = ACTIONS.get(folded(said).rstrip(".!"))
        if action is Action.UNDO:
            return action, np.nan
        if said and not action and not said_as_number:
            raise InputError(f"{said!r} is not a decision. Use keep, correct, remove or unsure.")
        if (row := self._rows[line]) < 0:
            raise InputError(self._places.at[line, "why"])
        values = [self._number(row, said, said_as_number)] if said and not action else []
        values += [] if self.audit.style.is_blank(typed) else [self._number(row, typed, typed_as_number)]
        label, show = self._labels[[line]], self.audit.style.show
        # The label may have been corrected since, to this very value.
        if not (values and same_labels(np.array(values[:1]), label).all()):
            values += self._typed_over_label(line, row)
        if not same_labels(np.array(values), np.array(values[:1])).all():
            raise InputError(f"It gives different values: {listed(map(show, dict.fromkeys(values)))}.")
        if not values:
            if action is Action.CORRECT:
                raise InputError("A correction needs a value. If the label is right, write keep.")
            if not action and (stray := self._stray_edits.get(line)):
                raise InputError(stray)
            return action or Action.NOTE, np.nan
        if action in (None, Action.CORRECT):
            return Action.CORRECT, values[0]
        if action is Action.KEEP and (self.file.is_log or same_labels(np.array(values[:1]), label).all()):
            return action, values[0]  # a blind answer that was close enough, or the label itself
        raise InputError(f"It says {action}, but also gives another value.")

    def _number(self, row: int, text: str, readings: set[float]) -> float:
        if not readings:
            self.audit.style.read(text)  # says what is wrong with it, as the review screen would
            raise InputError(f"{text!r} is not a number.")
        if len(readings) > 1:
            usual = {value for value in readings if not self._is_unusual(row, value)}
            if len(usual) != 1:
                either = " or ".join(map(self.audit.style.show, sorted(readings)))
                raise InputError(f"{text!r} could mean {either}. Type it so that it reads one way.")
            readings = usual
        return next(iter(readings))

    def _typed_over_label(self, line: int, row: int) -> list[float]:
        changed = [edits[line] for edits in self._label_edits if line in edits]
        if not changed:
            return []
        # Where no column still has the label, only our own ranks show that the file is of this version.
        is_edit = len(changed) < len(self._label_edits) or self._exported is not None
        if not is_edit and all(self.audit.style.is_blank(cell["text"]) for cell in changed):
            return []
        if not is_edit:
            here = "blank" if np.isnan(self._labels[line]) else self.audit.style.show(self._labels[line])
            raise InputError(f"Its label is {here} here, not {changed[-1]['text']}.")
        for cell in changed:
            if self.audit.style.is_blank(cell["text"]):
                raise InputError(
                    "Its label was cleared. To remove the row, write remove in a column 'action'."
                )
            if cell["may_be_misread"]:
                raise InputError(
                    f"{cell['text']!r} may only be how a spreadsheet read the label. {_IN_VALUE}"
                )
        return [self._number(row, cell["text"], cell["readings"]) for cell in changed]

    def _asked_about(self, lines: pd.DataFrame) -> pd.DataFrame:
        given = lines[(lines["problem"] == "") & lines["value"].notna() & ~lines["undone"]]
        if self.confirm or given.empty:
            return lines
        rows, values = given["row"].to_numpy(), given["value"].to_numpy()
        unusual = is_unusual(self._ranking, rows, values, blind=given["blind"].to_numpy())
        if self.file.is_log:
            # Its values were asked about when they were given. But a spreadsheet may since have lost a point.
            has_lost_a_point = ~is_unusual(self._ranking, rows, values / 1000) & self._has_three_decimals
            unusual &= given["time"].isna().to_numpy() | has_lost_a_point
        lines = lines.copy()
        lines.loc[given.index[unusual], "problem"] = [
            f"{unusual_value_message(self.audit, value)} {CONFIRM}" for value in values[unusual]
        ]
        return lines

    @property
    def _has_three_decimals(self) -> bool:
        return precision(self.audit.labels[~np.isnan(self.audit.labels)]) < 0.01

    def _unless_from_another_version(self, lines: pd.DataFrame) -> pd.DataFrame:
        """With only row numbers to go by, a label that still fits may do so by chance."""
        by_position = lines[(lines["key"] == "") & (lines["row"] >= 0)]
        differing = by_position["problem"].str.startswith("Its label is ").sum() if len(by_position) else 0
        if len(self.own) >= 2 or differing <= len(by_position) / 2:
            return lines
        return lines.replace({"problem": {"": "The file seems to be from another version, and has no key."}})

    @cached_property
    def _ranking(self) -> Ranking:
        return self.audit.chosen_ranking()

    @cached_property
    def _limits(self) -> tuple[float, float]:
        return usual_range(self._ranking)

    def _is_unusual(self, row: int, value: float) -> bool:
        return bool(is_unusual(self._ranking, np.array([row]), np.array([value]), limits=self._limits)[0])

    @cached_property
    def _exported(self) -> Ranking | None:
        """The scoring that the file is the ranked table of, if it is one of this audit's."""
        rows, ranks = self.file.whole_numbers("row"), self.file.whole_numbers("rank")
        is_row = (rows >= 0) & (rows < len(self.audit.labels))
        if not (is_row & (ranks > 0)).any():
            return None
        current = self.audit.state.run
        for run in sorted(self.audit.runs, key=lambda run: run != current):
            ranking = self.audit.chosen_ranking(run)
            if np.mean(is_row & (ranking.ranks[rows * is_row] == ranks)) >= _MOST:
                return ranking
        return None

    @cached_property
    def _places(self) -> pd.DataFrame:
        return locate(self.audit, self.file, self.own, trust_rows=self._exported is not None)

    @cached_property
    def _rows(self) -> np.ndarray:
        return self._places["found"].to_numpy()

    @cached_property
    def _labels(self) -> np.ndarray:
        return self.audit.labels[self._rows]

    def _changed(
        self, name: str | None, values: np.ndarray, texts: pd.Series | None = None
    ) -> dict[Any, Any]:
        """By line, the cells of a column that no longer hold `values`. Both have an entry for each row."""
        texts = pd.Series(values).astype("str") if texts is None else texts.astype("str").str.strip()
        written = texts.fillna("").iloc[self._rows].reset_index(drop=True)[self._rows >= 0]

        def is_far(line: int, value: float) -> bool:
            return not self.file.is_log and self._is_unusual(self._rows[line], value)

        return typed_over(self.file, name, written, values[self._rows], is_far).to_dict("index")

    @cached_property
    def _label_edits(self) -> list[dict[int, Any]]:
        """For each column of the file that holds the label."""
        audit, label = self.audit, self.audit.origin.label
        columns = ((self.file.column("label"), None), (self.own.get(label), audit.cells[label]))
        return [self._changed(name, audit.labels, texts) for name, texts in columns if name is not None]

    @cached_property
    def _stray_edits(self) -> dict[int, str]:
        """By line, what was typed into a column that decides nothing."""
        if self._exported is None:
            return {}
        strays = {
            line: f"The suggestion was typed over with {cell['text']!r}. {_IN_VALUE}"
            for line, cell in self._changed(
                self.file.column("suggested"), self._exported.column("suggested")
            ).items()
            if not cell["may_be_misread"]
        }
        order = np.argsort(self._exported.column("place")[self._rows], kind="stable")
        order = order[self._rows[order] >= 0]
        removed = self.file.flags("removed").to_numpy(bool)[order]
        cut = np.argmax(np.r_[0, np.where(removed, 1, -1).cumsum()])  # γ removes the top of the ranking
        flipped = order[removed != (np.arange(len(order)) < cut)].tolist()
        return (
            dict.fromkeys(
                flipped, "'removed' only says what γ removes. Write keep or remove in a column 'action'."
            )
            | strays
        )

    @property
    def _edited(self) -> np.ndarray:
        """Whether something was typed over on each line."""
        edited = np.isin(
            np.arange(len(self._rows)), [n for e in (*self._label_edits, self._stray_edits) for n in e]
        )
        ours, own = self.file.column("label"), self.own.get(self.audit.origin.label)
        if ours is None or own is None or (self._rows >= 0).all():
            return edited
        # A line whose row was not found can only be compared with itself.
        first = read_numbers(self.file.cells[ours], fallback=self.file.decimal).values
        second = read_numbers(self.file.cells[own], fallback=self.audit.style.decimal).values
        return edited | ((self._rows < 0) & ~same_labels(first, second))

"""A table that came from elsewhere: a decision log, or a ranked table that someone filled in."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from rnf_core.base.errors import InputError
from rnf_core.io.cells.numbers import is_plain, plain_number, read_numbers
from rnf_core.io.cells.style import NumberStyle
from rnf_core.io.table import Table, folded
from rnf_core.review.decisions import Action
from rnf_core.schema.names import words

_HEADINGS = {
    "action": ("action", "decision", "verdict", "review"),
    "value": (
        *("value", "correction", "corrected", "corrected value", "corrected label", "correct value"),
        *("correct label", "new value", "new label", "fixed", "correct"),
    ),
    "reviewer": ("reviewer", "reviewed by"),
    "note": ("note", "notes", "comment", "comments"),
}
_WORDS = {
    Action.KEEP: ("keep", "kept", "k", "ok", "fine"),
    Action.CORRECT: ("correct", "corrected", "c", "fix", "fixed", "change"),
    Action.REMOVE: ("remove", "removed", "r", "delete", "drop"),
    Action.UNSURE: ("unsure", "u", "?", "not sure"),
    **{action: (str(action),) for action in (Action.NOTE, Action.UNDO, Action.REAL, Action.MISTAKE)},
}
ACTIONS = {word: action for action, each in _WORDS.items() for word in each}
_TRUE = ("true", "1", "1.0", "yes", "wahr", "vrai", "verdadero", "vero", "waar", "verdadeiro")
_DEFUSED = r"^'(?=\s*[=+\-@])"  # our own exports put an apostrophe before what would be a formula
_TIME_OF_DAY = r"^(\d\d?)(:\d\d:\d\d)\s?([AP])M$"  # how an English spreadsheet saves what it took for one
_OUR_NUMBERS = ("score", "probability", "label", "suggested", "low", "high")
HOW_TO_FILL_IN = (
    "Add a column 'action' with keep, correct, remove or unsure, and a column 'value' for the corrections."
)


@dataclass(frozen=True)
class FilledIn:
    """`own` names the columns that hold the audited data, and `style` is how the audit spells its labels."""

    table: Table
    own: Collection[str]
    style: NumberStyle
    hides_percents: bool = False  # the labels are percentages, and the file's 0.12 may stand for 12%

    @property
    def cells(self) -> pd.DataFrame:
        return self.table.cells

    def column(self, heading: str) -> str | None:
        """The column under this heading or a synonym. One that the data has too is numbered, as value_2."""
        names = {
            " ".join(w for w in words(name) if not w.isdecimal()): name
            for name in self.cells
            if name not in self.own
        }
        return next((names[each] for each in _HEADINGS.get(heading, (heading,)) if each in names), None)

    def texts(self, name: str | None) -> pd.Series:
        cells = pd.Series("", self.cells.index) if name is None else self.cells[name]
        return cells.astype("str").fillna("").str.strip().str.replace(_DEFUSED, "", regex=True)

    def whole_numbers(self, heading: str) -> np.ndarray:
        """Such as row numbers, which a spreadsheet may have grouped. -1 stands for anything else."""
        texts = self.texts(self.column(heading)).str.replace(r"[.,' ](?=\d{3}\b)|[.,]0+$", "", regex=True)
        return texts.where(texts.str.fullmatch(r"[0-9]{1,15}"), "-1").astype(int).to_numpy()

    def flags(self, heading: str) -> pd.Series:
        return self.texts(self.column(heading)).map(folded).isin(_TRUE)

    @cached_property
    def is_log(self) -> bool:
        """Whether RNF Audit wrote it as a decision log, so that its values were checked once already."""
        return None not in (self.column("time"), self.column("undone"))

    @cached_property
    def decimal(self) -> str:
        """The mark of the numbers that RNF Audit wrote, as they were saved again."""
        names = filter(None, map(self.column, (*_OUR_NUMBERS, *["value"] * self.is_log)))
        marks = (read_numbers(self.texts(name)).decimal for name in names)
        return next(filter(None, marks), "." if self.is_log else self.style.decimal)

    def readings(self, name: str | None, lines: np.ndarray) -> list[set[float]]:
        """The numbers that each of these cells could mean, by the audit's spelling or by the file's."""
        if name is None:
            return [set() for _ in lines]
        texts, known = self.texts(name), dict[str, set[float]]()
        marks = {self.decimal, read_numbers(texts).decimal or self.decimal}
        if self.table.reading.separator == ";" and not self.is_log:  # as saved where the mark is a comma
            marks.add(",")
        if self.style.clock_parts:
            texts = texts.str.replace(_TIME_OF_DAY, _in_24_hours, regex=True)
        styles = [replace(self.style, decimal=m, grouping="," if m == "." else ".") for m in marks]
        if name not in self.own:  # our columns give a duration in seconds
            styles += [replace(each, clock_parts=0) for each in styles if each.clock_parts]
        if not self.is_log:
            styles = [
                self.style,
                *(each for each in styles if each.decimal != self.style.decimal or self.style.clock_parts),
            ]

        def read(cell: object, text: str) -> set[float]:
            if self.style.is_blank(text):
                return set()
            if self._is_stored_number(cell, text):
                return {float(text), *[round(100 * float(text), 10)] * self.hides_percents}
            if text not in known:
                known[text] = set()
                for style in styles:
                    with suppress(InputError):
                        known[text].add(style.read(text))
            return known[text]

        cells = self.cells[name].to_numpy(object)[lines]
        return [read(cell, text) for cell, text in zip(cells, texts.to_numpy(object)[lines], strict=True)]

    def _is_stored_number(self, cell: object, text: str) -> bool:
        """A number in a workbook or a frame has no spelling, so its point is a decimal point."""
        if not is_plain(text) or not np.isfinite(float(text)):
            return False
        is_in_a_sheet = self.table.reading.sheet is not None and plain_number(float(text)) == text
        return is_in_a_sheet or not isinstance(cell, str)


def _in_24_hours(time: re.Match[str]) -> str:
    return f"{int(time[1]) % 12 + 12 * (time[3] == 'P')}{time[2]}"

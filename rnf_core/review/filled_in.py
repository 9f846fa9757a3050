"""The decisions in a table that came from elsewhere: a log, or a ranked table that someone filled in."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rnf_core.base.errors import InputError
from rnf_core.data.names import words
from rnf_core.read.numbers import NumberColumn, read_numbers
from rnf_core.read.table import folded
from rnf_core.review.decisions import Action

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
_ACTIONS = {word: action for action, each in _WORDS.items() for word in each}
_TRUE = ("true", "1", "1.0", "yes", "wahr", "vrai", "verdadero", "vero", "waar", "verdadeiro")
_DEFUSED = r"^'(?=\s*[=+\-@])"  # our own exports put an apostrophe before what would be a formula
HOW_TO_FILL_IN = (
    "Add a column 'action' with keep, correct, remove or unsure, and a column 'value' for the corrections."
)


@dataclass(frozen=True)
class FilledIn:
    """`cells` is the whole table, and `own` names the columns that hold the audited data."""

    cells: pd.DataFrame
    own: Collection[str]
    decimal: str

    def column(self, *headings: str) -> str | None:
        """A heading that the data has too comes with a number, as in value_2."""
        names = {
            " ".join(w for w in words(name) if not w.isdecimal()): name
            for name in self.cells
            if name not in self.own
        }
        return next((names[heading] for heading in headings if heading in names), None)

    def texts(self, name: str | None) -> pd.Series:
        cells = pd.Series("", self.cells.index) if name is None else self.cells[name]
        return cells.astype("str").fillna("").str.strip().str.replace(_DEFUSED, "", regex=True)

    def numbers(self, name: str | None) -> NumberColumn:
        return read_numbers(self.texts(None) if name is None else self.cells[name], fallback=self.decimal)

    def flags(self, heading: str) -> pd.Series:
        return self.texts(self.column(heading)).map(folded).isin(_TRUE)

    def lines(self, edits: Mapping[int, float]) -> pd.DataFrame:
        """One for each row that says something, with a `problem` where that cannot be understood.

        `edits` are labels that were typed over, which count as corrections.
        """
        found = {part: self.column(*headings) for part, headings in _HEADINGS.items()}
        if not (found["action"] or found["value"] or edits):
            raise InputError(f"The file holds no decisions. {HOW_TO_FILL_IN}")
        said, typed = self.texts(found["action"]), self.numbers(found["value"])
        as_number = self.numbers(found["action"]).values
        values = pd.Series(np.where(typed.blank, as_number, typed.values)).fillna(
            pd.Series(edits, dtype=float)
        )
        actions = said.map(lambda text: _ACTIONS.get(folded(text).rstrip(".!"), "")).astype(object)
        notes = self.texts(found["note"])
        actions[((said == "") | ~np.isnan(as_number)) & values.notna()] = Action.CORRECT
        actions[(said == "") & (actions == "") & (notes != "")] = Action.NOTE
        labels = self.numbers(self.column("label")).values
        problems = np.select(
            [
                (said != "") & (actions == ""),
                typed.unreadable,
                (actions == Action.CORRECT) & ~np.isfinite(values),
                (actions == Action.KEEP) & values.notna() & (values != labels),
            ],
            [
                said.map("{!r} is not a decision. Use keep, correct, remove or unsure.".format),
                self.texts(found["value"]).map("The value {!r} is not a number.".format),
                "A correction needs a value. If the label is right, write keep.",
                "It says keep, but also gives another value.",
            ],
            "",
        )
        times = pd.to_datetime(self.texts(self.column("time")), format="ISO8601", utc=True, errors="coerce")
        lines = pd.DataFrame(
            {
                "action": actions,
                "value": values.where(actions == Action.CORRECT),
                "reviewer": self.texts(found["reviewer"]),
                "note": notes,
                "time": [
                    None if pd.isna(time) else time.isoformat(timespec="milliseconds") for time in times
                ],
                "cause": self.texts(self.column("cause")),
                **{heading: self.flags(heading) for heading in ("blind", "settles", "undone")},
                "problem": problems,
            }
        )
        return lines[((actions != "") | (problems != "")) & (actions != Action.UNDO)]

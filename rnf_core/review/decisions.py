"""What a reviewer can decide, and which lines of the append-only log stand."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from rnf_core.base.errors import InputError
from rnf_core.base.other_cells import cells_in_words
from rnf_core.base.wording import shown


class Action(StrEnum):
    KEEP = "keep"
    CORRECT = "correct"
    REMOVE = "remove"
    UNSURE = "unsure"
    NOTE = "note"
    UNDO = "undo"
    REAL = "real"  # said of a shared cause: the difference is no mistake
    MISTAKE = "mistake"  # and the opposite, leaving its rows to be reviewed one by one
    DISPUTED = "disputed"  # an outcome, never a line of the log


class Via(StrEnum):
    """How a row came before the reviewer. Only some ways make it a fair test of the ranking."""

    UNKNOWN = ""  # format 1 did not record it
    QUEUE = "queue"
    SPOT_CHECK = "spot check"
    PICKED = "picked"
    BULK = "bulk"
    CAUSE = "cause"
    IMPORTED = "imported"
    CARRIED = "carried"  # from an earlier version of the file


FIRM = (Action.KEEP, Action.CORRECT, Action.REMOVE)
VERDICTS = (*FIRM, Action.UNSURE)
FOR_EVERYONE = (Via.CAUSE, Via.CARRIED)  # nobody has looked at these rows in this audit
ELSEWHERE = (Via.CARRIED, Via.IMPORTED)  # a row that is settled by these alone is in nobody's queue


@dataclass(frozen=True)
class Decision:
    """One line of the log. Rows decided together share an `id`, and are undone together."""

    id: str
    row: int
    reviewer: str
    action: str
    value: float | None = None
    note: str = ""
    blind: bool = False
    settles: bool = False
    undoes: str | None = None  # the id that an undo takes back
    via: str = Via.PICKED
    cause: str | None = None  # the shared cause that was decided
    time: str | None = None  # given only for a decision that was made elsewhere
    cells: str = ""  # the row's other cells that a correction changes, as `cells_text` writes them

    def __post_init__(self) -> None:
        if self.action not in set(Action) - {Action.DISPUTED}:
            raise InputError(f"{self.action!r} is not a decision. Use one of {', '.join(VERDICTS)}.")
        if self.action == Action.CORRECT and not (isinstance(self.value, Real) and math.isfinite(self.value)):
            raise InputError("A correction needs a number. Give one, such as 4.5.")

    @classmethod
    def of_line(cls, line: Mapping[Any, Any], **changes: Any) -> "Decision":
        """A line of another log, in which a missing value is NaN. `changes` include its `id`."""
        same = ("row", "reviewer", "action", "note", "blind", "settles", "time", "cells")
        value = None if np.isnan(line["value"]) else line["value"]
        cause = line["cause"] if isinstance(line["cause"], str) and line["cause"] else None
        return cls(**{name: line[name] for name in same} | changes, value=value, cause=cause)


def standing(log: pd.DataFrame) -> pd.DataFrame:
    """Each reviewer's latest verdict on each row, and each row's rulings, less what was undone.

    A shared cause's line is nobody's own opinion of its row: it stands until anyone gives a firm one.
    """
    verdicts = log[np.isin(log["action"].to_numpy(), VERDICTS) & ~log["undone"].to_numpy(bool)]
    if verdicts["row"].is_unique:
        return verdicts
    is_shared = verdicts["via"] == Via.CAUSE
    single = verdicts[~is_shared].drop_duplicates(["row", "reviewer", "settles"], keep="last")
    if not is_shared.any():
        return single
    shared = verdicts[is_shared & ~verdicts["row"].isin(single.loc[single["action"].isin(FIRM), "row"])]
    return pd.concat([single, shared.drop_duplicates("row", keep="last")]).sort_index()


def cause_answers(log: pd.DataFrame) -> pd.DataFrame:
    """By shared cause, a line of the latest decision on it that was not undone."""
    lines = log[log["cause"].notna() & ~log["undone"]].drop_duplicates("cause", keep="last")
    # A repair keeps a label that has its value already, as in a later version of the cleaned file.
    if (keeps := lines["action"].to_numpy() == Action.KEEP).any():
        lines = lines.assign(action=lines["action"].mask(keeps, Action.CORRECT.value))
    return lines.set_index("cause")


def edits(outcomes: pd.DataFrame) -> pd.DataFrame:
    """The outcomes that change the data."""
    return outcomes.loc[outcomes["action"].isin([Action.CORRECT, Action.REMOVE]), ["action", "value"]]


def other_cells(log: pd.DataFrame, outcomes: pd.DataFrame) -> pd.Series:
    """By row, the cells beside the label that its standing correction changes, as text."""
    lines = standing(log[log["row"].isin(log.loc[log["cells"] != "", "row"])])
    lines = lines[lines["settles"] | ~lines["row"].isin(lines.loc[lines["settles"], "row"])]
    lines = lines[lines["value"].to_numpy() == outcomes["value"].reindex(lines["row"]).to_numpy()]
    lines = lines[lines["settles"] | (lines["cells"] != "")].drop_duplicates("row", keep="last")
    return lines[lines["cells"] != ""].set_index("row")["cells"]


def last_seen(log: pd.DataFrame) -> int:
    """The number of the log's last line, by which a decision says what it knew."""
    return int(log["seq"].max()) if len(log) else 0


def withdrawals(log: pd.DataFrame, row: int, reviewer: str) -> list[Decision]:
    """The lines that take back every ruling on a row, since an earlier one would come into force again."""
    rulings = log.loc[(log["row"] == row) & log["settles"] & ~log["undone"], "id"]
    return [Decision(f"undo {ruling}", row, reviewer, Action.UNDO, undoes=ruling) for ruling in rulings]


def described(action: str, value: float, show: Callable[[float], str] = shown, cells: str = "") -> str:
    if action == Action.KEEP and pd.notna(value):
        return f"keep (answered {show(value)})"
    return f"correct to {show(value)}{cells_in_words(cells)}" if action == Action.CORRECT else action

"""The one way into the log. A key, a ruling, an import and Python all pass these checks."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from rnf_core.base.errors import InputError, listed
from rnf_core.base.other_cells import read_cells_text
from rnf_core.base.permissions import is_owner
from rnf_core.io.table import folded
from rnf_core.review.decisions import FIRM, VERDICTS, Action, Decision, Via, described
from rnf_core.review.usual_values import is_unusual
from rnf_core.store.row_names import row_names
from rnf_core.store.saved import SavedAudit

NO_NAME = "me"


class RefusedError(InputError):
    """The decisions did not pass, and would not if they were sent again. `hint` is for programs alone."""

    def __init__(self, reason: str, hint: str = "") -> None:
        super().__init__(f"{reason} {hint}".strip())
        self.reason = reason


class UnusualValueError(RefusedError):
    """A correction is so far from the labels that it is recorded only once it is confirmed."""


def record(
    audit: SavedAudit, decisions: Iterable[Decision], *, seen: int | None = None, confirm: bool = False
) -> int:
    """Store all of the decisions or none, and return how many were new.

    seen: the last line of the log that was known when they were made. None means the log as it is now.
    confirm: the user has been asked about unusual values, and means them.
    """
    lines, rows = list(decisions), audit.run.rows
    has_values = any(line.value is not None for line in lines)
    allowed = (
        set(scale.values) if has_values and ((scale := audit.label_type).words or scale.is_class) else ()
    )
    for line in lines:
        if (
            isinstance(line.row, bool)
            or not isinstance(line.row, int | np.integer)
            or not 0 <= line.row < rows
        ):
            raise RefusedError(f"There is no row {line.row!r}. Give positions from 0 to {rows - 1:,}.")
        if line.value is not None and allowed and line.value not in allowed:
            raise RefusedError(audit.style.refusal(line.value))
        if line.cells and (problem := cells_problem(audit, line.action, line.cells)):
            raise RefusedError(problem)
    names = reviewer_names(audit, [line.reviewer for line in lines])
    lines = [replace(line, reviewer=names[line.reviewer]) for line in lines]
    if any(map(_needs_an_owner, lines)) and not is_owner():
        raise RefusedError("Only an owner can rule on a dispute, decide a shared cause or import decisions.")
    if not confirm:
        _ask_about_unusual_values(audit, lines)
    return audit.database.record(lines, partial(_check_against_log, audit, lines, seen))


def reviewer_names(audit: SavedAudit, typed: Iterable[str]) -> dict[str, str]:
    """Each typed name as the log spells it. Names that differ only in case or spacing are one reviewer."""
    known = audit.database.reviewers()
    spelling, names = {folded(name): name for name in reversed(known)}, {}
    for name in dict.fromkeys(typed):
        tidy = str(name or "").strip() or NO_NAME
        names[name] = tidy if tidy in known else spelling.setdefault(folded(tidy), tidy)
    return names


def cells_problem(audit: SavedAudit, action: str, text: str) -> str:
    """Why a decision cannot change these other cells, or nothing."""
    try:
        cells = dict(read_cells_text(text))
    except (ValueError, TypeError):
        return f'{text!r} does not name cells. Write them like {{"height": 172}}.'
    if action != Action.CORRECT:
        return "Only a correction changes other cells."
    columns = [column.name for column in audit.encoding.columns if column.name != audit.origin.label]
    for name, value in cells.items():
        if name not in columns:
            return (
                f"There is no other column {name!r} to correct. Choose one of {listed(map(repr, columns))}."
            )
        if isinstance(value, bool) or not isinstance(value, int | float) or not np.isfinite(value):
            return f"The correction of {name!r} needs a number, such as 4.5."
    return ""


def unusual_value_message(audit: SavedAudit, value: float) -> str:
    return f"{audit.style.show(value)} is far outside the usual range."


def _needs_an_owner(line: Decision) -> bool:
    return line.settles or line.cause is not None or line.via in (Via.CAUSE, Via.IMPORTED, Via.CARRIED)


def _ask_about_unusual_values(audit: SavedAudit, lines: Sequence[Decision]) -> None:
    if not (given := [line for line in lines if line.action == Action.CORRECT]):
        return
    rows, values, blind = (
        np.array([getattr(line, part) for line in given]) for part in ("row", "value", "blind")
    )
    if (unusual := is_unusual(audit.chosen_ranking(), rows, values.astype(float), blind=blind)).any():
        message = unusual_value_message(audit, float(values[unusual][0]))
        raise UnusualValueError(f"{message} Nothing was recorded.", "If you mean it, pass confirm=True.")


def _check_against_log(
    audit: SavedAudit, lines: Sequence[Decision], seen: int | None, log: pd.DataFrame
) -> None:
    """It runs while the log is locked, so that two decisions cannot both be first."""
    stored = set(log["id"])
    if not (lines := [line for line in lines if line.id not in stored]):  # a browser sent them again
        return
    undone = log[log["id"].isin({line.undoes for line in lines})]
    is_own = undone["reviewer"].isin({line.reviewer for line in lines}) & (undone["action"] != Action.UNDO)
    if (~is_own | undone["settles"] | undone["cause"].notna()).any() and not is_owner():
        raise RefusedError("Only an owner can take back a ruling, a shared cause or someone else's decision.")
    if seen is None:
        return

    verdicts = log[log["action"].isin(VERDICTS)]
    missed = verdicts[(verdicts["seq"] > seen) | verdicts["id"].isin(log.loc[log["seq"] > seen, "undoes"])]
    # Reviewers answer independently, so a colleague's answer outdates only what would overrule it.
    if not (any(line.settles for line in lines) or undone["settles"].any()):
        missed = missed[missed["via"].isin([Via.CAUSE, Via.IMPORTED])]
        lines = [line for line in lines if line.action in FIRM]
    if len(missed := missed[missed["row"].isin({line.row for line in lines})]):
        last = missed.iloc[-1]
        deed = "ruling" if last["settles"] else "decision"
        is_hidden = audit.team.blind and not is_owner()
        what = f"{last['reviewer']}'s {deed}"
        what += "" if is_hidden else f" ({described(last['action'], last['value'], audit.style.show)})"
        name = row_names(audit, [last["row"]], file_names=not is_hidden)[0]
        raise RefusedError(
            f"Nothing was recorded for {name}, because {what} was "
            f"{'taken back' if last['undone'] else 'made'} after this page was drawn. Look at the row again."
        )

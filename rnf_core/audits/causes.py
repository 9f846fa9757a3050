"""One decision for all the rows of a shared cause."""

import uuid
from enum import StrEnum

import numpy as np

from rnf_core.base.errors import InputError, listed
from rnf_core.detect.causes.cause import Cause
from rnf_core.review.decisions import FIRM, Action, Decision, Via, cause_answers, last_seen
from rnf_core.store import intake
from rnf_core.store.saved import SavedAudit
from rnf_core.store.writing import keep_statements


class Answer(StrEnum):
    REPAIR = "repair"
    REMOVE = "remove"
    REAL = "real"
    MISTAKE = "mistake"  # it is not real, and its rows are to be reviewed one by one


def real_by_cause(audit: SavedAudit) -> dict[str, bool]:
    """For each cause that has an answer, whether that was "real"."""
    return (cause_answers(audit.log())["action"] == Action.REAL).to_dict()


def open_causes(audit: SavedAudit) -> list[Cause]:
    """Those that nobody has settled, at once or row by row."""
    return [state.cause for state in audit.causes if state.is_open and state.cause is not None]


def changes_the_ranking(audit: SavedAudit) -> bool:
    """Whether the answers now differ from what the last scoring assumed: that only a question is real."""
    answers, assumed = real_by_cause(audit), dict(audit.run.answers)
    if audit.run.whole is not None:  # it is never scored again
        return False
    if not assumed.items() <= answers.items():
        return True
    guessed = {cause.id: cause.is_question for cause in audit.chosen_ranking().causes} | assumed
    return any(guessed.get(cause, is_real) != is_real for cause, is_real in answers.items())


def find_cause(audit: SavedAudit, cause_id: str) -> Cause:
    causes = {cause.id: cause for cause in audit.chosen_ranking().causes}
    if cause_id not in causes:
        fix = f"Choose one of {listed(map(repr, causes))}." if causes else "The last scoring found none."
        raise InputError(f"There is no shared cause {cause_id!r}. {fix}")
    return causes[cause_id]


def affected_rows(audit: SavedAudit, cause: Cause, answer: Answer) -> np.ndarray:
    """Whether a repair or a removal would touch each of the cause's rows.

    Rows that someone decided singly stay as decided. A repair touches only the rows that it makes right.
    """
    outcomes, ranking = audit.outcomes(), audit.chosen_ranking()
    is_open = ~np.isin(cause.rows, outcomes.index[outcomes["action"].isin([*FIRM, Action.DISPUTED])])
    if answer is Answer.REMOVE:
        return is_open
    if cause.repaired is None:
        raise InputError("This cause has no repair. Remove its rows, or review them one by one.")
    if ranking.by_cause[cause.rows].any():  # the detector has judged these rows as repaired
        is_open &= ~np.isin(cause.rows, ranking.single_suspects)
    return is_open & ~np.isnan(cause.repaired)


def answer_cause(audit: SavedAudit, cause_id: str, answer: Answer, reviewer: str) -> str:
    """Record the answer, and return the id that takes back all of its rows."""
    cause, name = find_cause(audit, cause_id), uuid.uuid4().hex

    def line(row: int, action: Action, value: float | None = None, cells: str = "") -> Decision:
        return Decision(name, int(row), reviewer, action, value, via=Via.CAUSE, cause=cause.id, cells=cells)

    seen = last_seen(audit.database.log())
    if any(s.id == cause.id and s.action not in ("", Action.MISTAKE) for s in audit.causes):
        raise InputError("This cause is decided already. Undo that decision to give another.")
    if answer in (Answer.REAL, Answer.MISTAKE):
        lines = [line(cause.rows[0], Action(answer))]
    elif not (affected := affected_rows(audit, cause, answer)).any():
        raise InputError("Every row that this would change is decided already.")
    elif answer is Answer.REMOVE or cause.repaired is None:
        lines = [line(row, Action.REMOVE) for row in cause.rows[affected]]
    else:
        rows = cause.rows[affected]
        repairs = zip(rows, cause.repaired[affected], cause.other_cells(audit.dataset, rows), strict=True)
        lines = [line(row, Action.CORRECT, value, cells) for row, value, cells in repairs]
    # The values are the product's own, and may lie outside the range of the other sources' labels.
    intake.record(audit, lines, seen=seen, confirm=True)
    keep_statements(audit, {cause.id: cause.statement})
    return name

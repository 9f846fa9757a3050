"""One decision for all the rows of a shared cause."""

import uuid
from enum import StrEnum

import numpy as np

from rnf_core.base.errors import InputError, listed
from rnf_core.findings.causes.cause import Cause
from rnf_core.review.decisions import FIRM, Action, Decision, Via
from rnf_core.store.saved import SavedAudit


class Answer(StrEnum):
    REPAIR = "repair"
    REMOVE = "remove"
    REAL = "real"
    MISTAKE = "mistake"  # it is not real, and its rows are to be reviewed one by one


def find_cause(audit: SavedAudit, cause_id: str) -> Cause:
    causes = {cause.id: cause for cause in audit.chosen_ranking().causes}
    if cause_id not in causes:
        fix = f"Choose one of {listed(map(repr, causes))}." if causes else "The last scoring found none."
        raise InputError(f"There is no shared cause {cause_id!r}. {fix}")
    return causes[cause_id]


def cause_decisions(audit: SavedAudit, cause: Cause, answer: Answer, reviewer: str) -> list[Decision]:
    """They share one id, so one undo takes them back. Rows that someone decided singly stay as decided."""
    name = uuid.uuid4().hex

    def line(row: int, action: Action, value: float | None = None) -> Decision:
        return Decision(name, int(row), reviewer, action, value, via=Via.CAUSE, cause=cause.id)

    if answer in (Answer.REAL, Answer.MISTAKE):
        return [line(cause.rows[0], Action(answer))]
    outcomes = audit.outcomes()
    is_open = ~np.isin(cause.rows, outcomes.index[outcomes["action"].isin([*FIRM, Action.DISPUTED])])
    if answer is Answer.REMOVE:
        return [line(row, Action.REMOVE) for row in cause.rows[is_open]]
    if cause.repaired is None:
        raise InputError("This cause has no repair. Remove its rows, or review them one by one.")
    # A row that is a slip as well would still be wrong once repaired, so it stays in the queue.
    is_open &= ~np.isnan(cause.repaired) & ~np.isin(cause.rows, _slips(audit))
    return [
        line(row, Action.CORRECT, value)
        for row, value in zip(cause.rows[is_open], cause.repaired[is_open], strict=True)
    ]


def _slips(audit: SavedAudit) -> np.ndarray:
    ranking = audit.chosen_ranking()
    return ranking.single_suspects if ranking.by_cause.any() else np.empty(0, dtype=int)

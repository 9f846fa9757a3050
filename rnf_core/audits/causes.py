"""One decision for all the rows of a shared cause."""

import uuid
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from rnf_core.base.errors import InputError, listed
from rnf_core.base.wording import counted
from rnf_core.findings.causes.cause import Cause
from rnf_core.review.decisions import FIRM, Action, Decision, Via, cause_answers
from rnf_core.store.saved import SavedAudit


class Answer(StrEnum):
    REPAIR = "repair"
    REMOVE = "remove"
    REAL = "real"
    MISTAKE = "mistake"  # it is not real, and its rows are to be reviewed one by one


class Answered(NamedTuple):
    cause: str
    decision: str
    sentence: str


def called_real(audit: SavedAudit) -> dict[str, bool]:
    """For each cause that has an answer, whether that was "real"."""
    return (cause_answers(audit.log())["action"] == Action.REAL).to_dict()


def open_causes(audit: SavedAudit) -> list[Cause]:
    """Those that nobody has settled, at once or row by row."""
    if not (causes := audit.chosen_ranking().causes):
        return []
    settled, decided = {answered.cause for answered in answered_causes(audit)}, audit.outcomes().index
    return [cause for cause in causes if cause.id not in settled and not np.isin(cause.rows, decided).all()]


def answered_causes(audit: SavedAudit) -> list[Answered]:
    """From the log, since a cause that is mended is no longer found."""
    log, answered = audit.log(), []
    for cause, line in cause_answers(log).iterrows():
        rows = counted(int((log["id"] == line["id"]).sum()), "row")
        deeds = {
            Action.CORRECT: f"{rows} repaired",
            Action.REMOVE: f"{rows} removed",
            Action.REAL: "called real",
        }
        if line["action"] in deeds:
            sentence = f"Shared cause {cause}: {deeds[line['action']]} by {line['reviewer']}."
            answered.append(Answered(str(cause), line["id"], sentence))
    return answered


def changes_the_ranking(audit: SavedAudit) -> bool:
    """Whether the answers now differ from what the last scoring assumed: that only a question is real."""
    answers, assumed = called_real(audit), dict(audit.run.answers)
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
    is_open &= ~np.isnan(cause.repaired)
    return [
        line(row, Action.CORRECT, value)
        for row, value in zip(cause.rows[is_open], cause.repaired[is_open], strict=True)
    ]

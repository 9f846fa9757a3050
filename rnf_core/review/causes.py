"""Where each shared cause stands. The pages, the report and the ranked table all take it from here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rnf_core.base.wording import counted
from rnf_core.detect.causes.cause import Cause, CauseKind
from rnf_core.detect.causes.checks import checks_after_decisions
from rnf_core.explain.ranking import Ranking
from rnf_core.review.decisions import FIRM, Action, cause_answers

_ANSWERS: Mapping[str, str] = {
    Action.CORRECT: "{rows} repaired by {reviewer}.",
    Action.REMOVE: "{rows} removed by {reviewer}.",
    Action.REAL: "Called real by {reviewer}, so it stays as it is.",
    Action.MISTAKE: "Called a mistake by {reviewer}, to be reviewed row by row.",
}


@dataclass(frozen=True)
class CauseState:
    """`cause` is None where the current scoring no longer finds it."""

    id: str
    cause: Cause | None
    statement: str
    is_open: bool  # it waits for a decision, as a whole or on some of its rows
    action: str = ""  # of the decision on it as a whole
    decision: str = ""  # that decision's id
    answer: str = ""  # who decided what, in a sentence


def cause_states(
    ranking: Ranking, log: pd.DataFrame, outcomes: pd.DataFrame, statements: Mapping[str, str]
) -> list[CauseState]:
    """The current scoring's causes, then those that were answered and are no longer found.

    `statements` says, by id, what each answered cause was when it was answered.
    """
    decided = outcomes.index[outcomes["action"].isin(FIRM)]
    states = {
        cause.id: CauseState(cause.id, cause, cause.statement, not np.isin(cause.rows, decided).all())
        for cause in ranking.causes
    }
    for name, line in cause_answers(log).to_dict("index").items():
        state = states.get(name) or CauseState(name, None, statements.get(name) or _by_its_kind(name), False)
        rows = counted(int((log["id"] == line["id"]).sum()), "row")
        rows = rows if ranking.whole is None else "Its rows in the whole folder were"
        states[name] = replace(
            state,
            is_open=state.is_open and line["action"] == Action.MISTAKE,
            action=line["action"],
            decision=line["id"],
            answer=_ANSWERS[line["action"]].format(reviewer=line["reviewer"], rows=rows),
        )
    return list(states.values())


def after_decisions(ranking: Ranking, states: Sequence[CauseState]) -> Ranking:
    """A cause that is settled no longer warns, and one that is real is no cause."""
    found = [(state, state.cause) for state in states if state.cause is not None]
    if not (settled := [cause for state, cause in found if not state.is_open]):
        return ranking
    return replace(
        ranking,
        causes=[cause for state, cause in found if state.action != Action.REAL],
        checks=checks_after_decisions(ranking.checks, [c for state, c in found if state.is_open], settled),
    )


def _by_its_kind(cause_id: str) -> str:
    kind = cause_id.partition("-")[0]
    of_a_kind = f" of the kind {kind!r}" if kind in list(CauseKind) else ""
    return f"An earlier scoring found a shared cause{of_a_kind}."

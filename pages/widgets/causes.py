"""Shared causes: what each looks like, and the one decision that settles all its rows."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import numpy as np
import pandas as pd
import streamlit as st

from pages.widgets import jobs, session
from pages.widgets.charts import draw
from pages.widgets.text import literal, message
from rnf_core.audits.audit import Audit
from rnf_core.audits.causes import Answer, affected_rows, changes_the_ranking, open_causes
from rnf_core.base.errors import InputError
from rnf_core.base.wording import counted
from rnf_core.detect.causes.cause import Cause, CauseKind
from rnf_core.report.cause_figures import cause_figure
from rnf_core.review.causes import CauseState
from rnf_core.review.decisions import Action
from rnf_core.store.row_names import in_file_terms, row_names

ANSWERS_CHANGED = "cause answers changed"
DOUBLE_CLICK_SECONDS = 0.8
_PREVIEW_ROWS = 200
_REPAIR_VERBS = {
    CauseKind.UNIT: "Convert",
    CauseKind.REVERSED: "Mirror",
    CauseKind.MISALIGNED: "Move back",
    CauseKind.COLUMNS: "Move back",
    CauseKind.SPELLING: "Respell",
}


def cause_notices(audit: Audit) -> None:
    """A line for each cause that still waits for a decision."""
    for cause in open_causes(audit):
        with st.container(horizontal=True, vertical_alignment="center", key=f"cause {cause.id}"):
            icon = ":material/help:" if cause.is_question else ":material/join_inner:"
            (st.info if cause.is_question else st.warning)(_said(audit, cause.message), icon=icon)
            if st.button("Decide", key=f"decide {cause.id}", type="primary"):
                st.session_state[_key(audit, "shown")] = cause.id
                session.go_to("review")


def show_causes(audit: Audit) -> list[int] | None:
    """Draws them above the single suspects. Returns a cause's rows while the reviewer goes through those."""
    if st.session_state.pop(ANSWERS_CHANGED, False):
        refresh_causes(audit)
    waiting = open_causes(audit)
    if audit.team.blind:  # a cause's sentence and picture show the labels
        if waiting:
            st.caption(f"{counted(len(waiting), 'shared cause')} can be decided once blind review is off.")
        return None
    if (rows := _rows_being_reviewed(audit)) is not None:
        return rows
    for state in audit.causes:
        if state.action not in ("", Action.MISTAKE):
            _show_answer(audit, state)
    wanted = st.session_state.get(_key(audit, "shown"))
    for place, cause in enumerate(sorted(waiting, key=lambda cause: cause.id != wanted)):
        with st.expander(_said(audit, cause.message), expanded=not place, icon=":material/join_inner:"):
            _show_cause(audit, cause)
    return None


def _said(audit: Audit, sentence: str) -> str:
    return literal(in_file_terms(audit, sentence))


def _key(audit: Audit, what: str) -> str:
    return f"cause {what} {audit.id}"


def _rows_being_reviewed(audit: Audit) -> list[int] | None:
    causes = {cause.id: cause for cause in audit.chosen_ranking().causes}
    if (cause := causes.get(st.session_state.get(_key(audit, "by row"), ""))) is None:
        return None
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**Row by row:** {_said(audit, cause.message)}", width="stretch")
        st.button("Back to all suspects", on_click=st.session_state.pop, args=(_key(audit, "by row"), None))
    return cause.rows.tolist()


def _show_cause(audit: Audit, cause: Cause) -> None:
    picture, preview = st.columns([3, 2], gap="medium")
    with picture:
        draw(cause_figure(cause, audit.origin.label).update_layout(height=280), key=f"picture {cause.id}")
    deeds = {Answer.REPAIR: _REPAIR_VERBS.get(cause.kind, "Repair"), Answer.REMOVE: "Remove"}
    if cause.repaired is None:
        del deeds[Answer.REPAIR]
    if cause.kind is CauseKind.SPELLING:  # those rows have nothing wrong with them
        del deeds[Answer.REMOVE]
    affected = {answer: affected_rows(audit, cause, answer) for answer in deeds}
    table = _before_and_after(audit, cause, affected.get(Answer.REPAIR))
    preview.dataframe(table, hide_index=True, height=280, placeholder="")
    rows = counted(cause.size, "row")
    choices = {
        answer: f"{deeds[answer]} {'' if each.all() or cause.whole_rows else f'{each.sum():,} of '}the {rows}"
        for answer, each in affected.items()
        if each.any()
    }
    with st.container(horizontal=True):
        for answer, text in (
            choices | {Answer.REAL: "This is real", Answer.MISTAKE: "Go row by row"}
        ).items():
            kind: Literal["primary", "secondary"] = (
                "primary" if answer is Answer.REPAIR and not cause.is_question else "secondary"
            )
            st.button(
                text,
                f"{answer} {audit.id} {cause.id}",
                on_click=_decide,
                args=(audit, cause, answer),
                type=kind,
            )


def _before_and_after(audit: Audit, cause: Cause, is_repaired: np.ndarray | None) -> pd.DataFrame:
    """The rows that a repair would leave come first, since they are the ones to know of."""
    places = np.arange(len(cause.rows))
    if is_repaired is not None and not cause.whole_rows:  # of a large folder, they would be all that shows
        places = np.argsort(is_repaired, kind="stable")
    rows, show = cause.rows[places := places[:_PREVIEW_ROWS]], audit.style.show
    if cause.kind is CauseKind.SPELLING:  # in quotes, or a space would not show
        show = audit.label_type.show
    table = pd.DataFrame({"Row": row_names(audit, rows), "Now": list(map(show, audit.labels[rows]))})
    if is_repaired is not None and cause.repaired is not None:
        left = np.where(np.isin(rows, audit.outcomes().index), "Decided already", "Left for review")
        table["Repaired"] = np.where(is_repaired[places], list(map(show, cause.repaired[places])), left)
    return table


@contextmanager
def telling_refusals() -> Iterator[None]:
    """For a callback, whose error would take the place of the very page that the user must look at again."""
    try:
        yield
    except InputError as error:
        st.toast(message(error), icon=":material/error:", duration="infinite")


@telling_refusals()
def _decide(audit: Audit, cause: Cause, answer: Answer) -> None:
    """A callback, so that a click on a cause that a colleague has just decided gets an answer."""
    if time.monotonic() < st.session_state.get("cause decided at", 0) + DOUBLE_CLICK_SECONDS:
        return
    if answer is Answer.MISTAKE:
        st.session_state[_key(audit, "by row")] = cause.id
    # Going through a certain cause's rows says nothing new about it.
    if answer is not Answer.MISTAKE or cause.is_question:
        audit.decide_cause(cause.id, answer, reviewer=session.reviewer(), rescore=False)
    st.session_state.update({"cause decided at": time.monotonic(), ANSWERS_CHANGED: True})


def _show_answer(audit: Audit, state: CauseState) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(f":material/check: {_said(audit, f'{state.statement} {state.answer}')}", width="content")
        if st.button("Undo this", key=f"undo {state.decision}", type="tertiary", icon=":material/undo:"):
            audit.undo(state.decision, reviewer=session.reviewer(), rescore=False)
            refresh_causes(audit)


def refresh_causes(audit: Audit) -> None:
    if changes_the_ranking(audit) and not jobs.is_running():
        jobs.start("rescore", audit=audit.id)
    st.rerun()

"""Shared causes: what each looks like, and the one decision that settles all its rows."""

import numpy as np
import pandas as pd
import streamlit as st

from pages.widgets import jobs, session
from pages.widgets.charts import draw
from pages.widgets.text import literal
from rnf_core.audits.audit import Audit
from rnf_core.audits.causes import Answer, Answered, answered_causes, changes_the_ranking, open_causes
from rnf_core.base.wording import counted
from rnf_core.export.row_names import row_names
from rnf_core.findings.causes.cause import Cause, CauseKind
from rnf_core.report.cause_figures import cause_figure

_PREVIEW_ROWS = 200
_REPAIR_VERBS = {CauseKind.UNIT: "Convert", CauseKind.REVERSED: "Mirror", CauseKind.SLIPPED: "Move back"}


def cause_notices(audit: Audit) -> None:
    """A line for each cause that still waits for a decision."""
    for cause in open_causes(audit):
        with st.container(horizontal=True, vertical_alignment="center", key=f"cause {cause.id}"):
            icon = ":material/help:" if cause.is_question else ":material/join_inner:"
            (st.info if cause.is_question else st.warning)(literal(cause.message), icon=icon)
            if st.button("Decide", key=f"decide {cause.id}", type="primary"):
                st.session_state[_key(audit, "shown")] = cause.id
                session.go_to("review")


def show_causes(audit: Audit) -> list[int] | None:
    """Draws them above the single suspects. Returns a cause's rows while the reviewer goes through those."""
    waiting = open_causes(audit)
    if (rows := _rows_being_reviewed(audit)) is not None:
        return rows
    for answered in answered_causes(audit):
        _show_answer(audit, answered)
    if audit.team.blind:  # a cause's picture shows the labels
        if waiting:
            st.caption(f"{counted(len(waiting), 'shared cause')} can be decided once blind review is off.")
        return None
    wanted = st.session_state.get(_key(audit, "shown"))
    for place, cause in enumerate(sorted(waiting, key=lambda cause: cause.id != wanted)):
        with st.expander(literal(cause.message), expanded=not place, icon=":material/join_inner:"):
            _show_cause(audit, cause)
    return None


def _key(audit: Audit, what: str) -> str:
    return f"cause {what} {audit.id}"


def _rows_being_reviewed(audit: Audit) -> list[int] | None:
    causes = {cause.id: cause for cause in audit.chosen_ranking().causes}
    if (cause := causes.get(st.session_state.get(_key(audit, "by row"), ""))) is None:
        return None
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**Row by row:** {literal(cause.message)}", width="stretch")
        st.button("Back to all suspects", on_click=st.session_state.pop, args=(_key(audit, "by row"), None))
    return cause.rows.tolist()


def _show_cause(audit: Audit, cause: Cause) -> None:
    picture, preview = st.columns([3, 2], gap="medium")
    with picture:
        draw(cause_figure(cause, audit.origin.label).update_layout(height=280), key=f"picture {cause.id}")
    preview.dataframe(_before_and_after(audit, cause), hide_index=True, height=280, placeholder="")
    rows = counted(len(cause.rows), "row")
    choices = {
        Answer.REPAIR: f"{_REPAIR_VERBS.get(cause.kind, 'Repair')} the {rows}",
        Answer.REMOVE: f"Remove the {rows}",
        Answer.REAL: "This is real",
        Answer.MISTAKE: "Go row by row",
    }
    if cause.repaired is None:
        del choices[Answer.REPAIR]
    with st.container(horizontal=True):
        for answer, text in choices.items():
            kind = "primary" if answer is Answer.REPAIR and not cause.is_question else "secondary"
            if st.button(text, key=f"{answer} {audit.id} {cause.id}", type=kind):  # type: ignore[arg-type]
                _decide(audit, cause, answer)


def _before_and_after(audit: Audit, cause: Cause) -> pd.DataFrame:
    rows, show = cause.rows[:_PREVIEW_ROWS], audit.style.show
    table = pd.DataFrame(
        {"Row": row_names(audit, rows), "Now": [show(value) for value in audit.labels[rows]]}
    )
    if cause.repaired is not None:
        table["Repaired"] = [
            None if np.isnan(value) else show(value) for value in cause.repaired[:_PREVIEW_ROWS]
        ]
    return table


def _decide(audit: Audit, cause: Cause, answer: Answer) -> None:
    if answer is Answer.MISTAKE:
        st.session_state[_key(audit, "by row")] = cause.id
    # Going through a certain cause's rows says nothing new about it.
    if answer is not Answer.MISTAKE or cause.is_question:
        audit.decide_cause(cause.id, answer, reviewer=session.reviewer())
    refresh_causes(audit)


def _show_answer(audit: Audit, answered: Answered) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(f":material/check: {literal(answered.sentence)}", width="content")
        if st.button("Undo this", key=f"undo {answered.decision}", type="tertiary", icon=":material/undo:"):
            audit.undo(answered.decision, reviewer=session.reviewer())
            refresh_causes(audit)


def refresh_causes(audit: Audit) -> None:
    if changes_the_ranking(audit) and not jobs.is_running():
        jobs.start("rescore", audit=audit.id)
    st.rerun()

"""What an audit was run with, and scoring it again with something else."""

from dataclasses import replace

import streamlit as st

from pages.widgets import jobs
from pages.widgets.columns import ColumnForm, Surveyed
from pages.widgets.method import choose_method
from pages.widgets.text import literal
from rnf_core.audits.audit import Audit
from rnf_core.audits.listing import run_with
from rnf_core.io.source import Source
from rnf_core.schema.plan_edits import spelt_exactly
from rnf_core.schema.roles import Role
from rnf_core.schema.survey import survey_columns
from rnf_core.server.tasks import as_request

_KEY = "new settings"


def show_settings(audit: Audit) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(literal(run_with(audit)), width="stretch")
        if audit.run.whole is None and st.button(
            "Change settings", icon=":material/settings:", disabled=jobs.is_running()
        ):
            for key in [key for key in st.session_state if str(key).startswith(_KEY)]:
                del st.session_state[key]
            st.session_state[f"{_KEY} for"] = audit.id
    if st.session_state.get(f"{_KEY} for") == audit.id:
        _change(audit)


def _close() -> None:
    st.session_state.pop(f"{_KEY} for", None)


@st.cache_resource(max_entries=2, ttl=1800, show_spinner="Looking at the columns…")
def _surveyed(audit_id: str, _audit: Audit) -> Surveyed:
    table, inputs = _audit.table, _audit.run.inputs
    image = next((column.name for column in _audit.encoding.columns if column.role is Role.IMAGE), None)
    source = Source(table, _audit.origin.file, b"", image_column=image)
    has_matrix = _audit.has_pictures or inputs.features is not None
    return Surveyed(source, survey_columns(table, inputs.plan.decimal), has_matrix, audit_id)


@st.dialog("Change settings", width="large", on_dismiss=_close)
def _change(audit: Audit) -> None:
    run, table = audit.run, _surveyed(audit.id, audit)
    start = replace(spelt_exactly(run.inputs.plan, list(table.survey.cells)), label=audit.origin.label)
    form = ColumnForm(table, start, _KEY)
    form.choose_main_roles()
    settings = choose_method(run.settings, f"{_KEY} method")
    with st.expander("How each column is used"):
        form.choose_roles()
    with st.container(horizontal=True, vertical_alignment="center"):
        is_asked = st.button("Score again", type="primary")
        st.caption(
            "Scoring again learns from the verdicts so far: undecided rows move with the decided ones that "
            "are like them. Every decision is kept, and so is a γ that you set. Another label needs a new "
            "audit."
        )
    if is_asked:
        _close()
        inputs = run.inputs if form.plan == start else replace(run.inputs, plan=form.plan)
        jobs.start("rescore", audit=audit.id, request=as_request(inputs, settings))

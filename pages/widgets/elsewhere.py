"""Decisions that were made elsewhere: in a spreadsheet, or in the audit of another column."""

import streamlit as st

from pages.widgets.text import literal, message
from rnf_core.audits.audit import Audit
from rnf_core.audits.importing import NO_NAME
from rnf_core.base.errors import InputError
from rnf_core.review.filled_in import HOW_TO_FILL_IN
from rnf_core.server.stores import keep_upload


def choose_siblings(audit: Audit) -> list[str]:
    """The names of the audits whose decisions join this one's in the cleaned file."""
    return [
        other.name
        for other in audit.siblings()
        if st.checkbox(
            literal(f"Also apply the decisions on {other.origin.label!r}, from the audit {other.name!r}"),
            True,
            f"sibling {other.id}",
        )
    ]


def offer_import(audit: Audit) -> None:
    outcome_key = f"imported into {audit.id}"
    outcome = st.session_state.pop(outcome_key, None)
    with st.expander("Import decisions made elsewhere", expanded=outcome is not None):
        st.caption(f"A decision log, or the ranked table filled in with a spreadsheet. {HOW_TO_FILL_IN}")
        with st.form("import decisions", clear_on_submit=True, border=False):
            file = st.file_uploader("A decision log or a filled-in ranked table")
            reviewer = st.text_input(
                "Who decided, where the file does not say", placeholder=NO_NAME, max_chars=80
            )
            is_asked = st.form_submit_button("Import them")
        if is_asked and file is None:
            st.info("Choose a file first.")
        elif is_asked and file is not None:
            try:
                path = keep_upload(file.name, file.getbuffer())
                st.session_state[outcome_key] = audit.import_decisions(path, reviewer=reviewer)
            except InputError as error:
                st.error(message(error), icon=":material/error:")
            else:
                st.rerun()  # so that the page's counts follow
        if outcome is not None:
            (st.warning if len(outcome.unmatched) else st.success)(outcome.sentence())
            if len(outcome.unmatched):
                st.dataframe(outcome.unmatched, hide_index=True)

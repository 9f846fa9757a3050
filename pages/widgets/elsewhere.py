"""Decisions that were made elsewhere: in a spreadsheet, or in the audit of another column."""

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from pages.widgets import session
from pages.widgets.causes import refresh_causes
from pages.widgets.text import literal, message
from rnf_core.audits.audit import Audit
from rnf_core.base.errors import InputError, listed
from rnf_core.base.wording import counted
from rnf_core.importing.filled_in import HOW_TO_FILL_IN
from rnf_core.importing.preview import NO_NAME, Imported, record_import, standing_imports
from rnf_core.review.decisions import last_seen
from rnf_core.server.files import keep_upload

_LINE = "Line below the header"
_CHANGES = {"line": _LINE, "where": "Row", "label": "Label", "decision": "Decision", "reviewer": "By"}
_LEFT_OUT = {"line": _LINE, "row": "Its row", "key": "Its key", "why": "Why it is left out"}


def choose_siblings(audit: Audit) -> list[str]:
    """The names of the audits whose decisions join this one's in the cleaned file."""
    return [
        other.name
        for other in audit.siblings()
        if st.checkbox(
            literal(f"Also apply the decisions on {other.origin.label!r}, from the audit {other.name!r}"),
            other.origin.label != audit.origin.label,  # a second audit of one column may be a fresh start
            f"sibling {other.id}",
        )
    ]


def offer_import(audit: Audit) -> None:
    with st.expander("Import decisions made elsewhere", key=f"import {audit.id}", on_change="rerun"):
        st.caption(f"A decision log, or the ranked table filled in with a spreadsheet. {HOW_TO_FILL_IN}")
        file = st.file_uploader("A decision log or a filled-in ranked table", key=f"import file {audit.id}")
        if file is not None:
            reviewer = st.text_input(
                "Who decided, where the file does not say", placeholder=NO_NAME, max_chars=80
            )
            try:
                _offer_preview(audit, file, reviewer)
            except InputError as error:
                st.error(message(error), icon=":material/error:")
        _offer_undo(audit)


def _offer_preview(audit: Audit, file: UploadedFile, reviewer: str) -> None:
    seen = last_seen(audit.database.log())
    preview = _preview(audit.id, file.file_id, reviewer, False, seen, audit, file)
    if preview.unusual and st.checkbox(
        f"I mean the {counted(preview.unusual, 'unusual value')}", key=f"confirm {file.file_id}"
    ):
        preview = _preview(audit.id, file.file_id, reviewer, True, seen, audit, file)
    (st.warning if len(preview.unmatched) else st.info)(preview.sentence())
    for table, titles in ((preview.changes, _CHANGES), (preview.unmatched, _LEFT_OUT)):
        if len(table):
            shown = table[list(titles)].replace(r" \(--confirm\)", "", regex=True)
            st.dataframe(shown, hide_index=True, column_config=titles)
    if preview.added and st.button(
        f"Import {counted(preview.added, 'decision')}", f"import {seen}", type="primary"
    ):
        record_import(audit, preview)
        refresh_causes(audit)


@st.cache_resource(max_entries=4, ttl=600, show_spinner="Reading the decisions…")
def _preview(
    audit_id: str, file_id: str, reviewer: str, confirm: bool, seen: int, _audit: Audit, _file: UploadedFile
) -> Imported:
    path = keep_upload(_file.name, _file.getbuffer(), audit_id)
    return _audit.import_decisions(path, reviewer=reviewer, preview=True, confirm=confirm)


def _offer_undo(audit: Audit) -> None:
    for name, reviewers, count in standing_imports(audit.database.log()).itertuples():
        with st.container(horizontal=True, vertical_alignment="center"):
            text = f"Imported {counted(count, 'decision')} by {listed(reviewers, 3)}."
            st.markdown(f":material/check: {literal(text)}", width="content")
            if st.button("Undo this import", f"undo {name}", type="tertiary", icon=":material/undo:"):
                audit.undo(name, reviewer=session.reviewer(), rescore=False)
                refresh_causes(audit)

"""The review screen's mount. Its code is in assets/review, and `Desk` answers its requests."""

import hashlib
import json
from collections.abc import Sequence
from typing import NoReturn

import streamlit as st

from pages.widgets import session
from pages.widgets.causes import ANSWERS_CHANGED, refresh_causes
from pages.widgets.reruns import rerun_page_if_touched
from pages.widgets.reviewer import given_name, needs_name
from pages.widgets.scripts import component_sources
from rnf_core.audits.audit import Audit
from rnf_core.base.errors import InputError
from rnf_core.base.permissions import is_owner
from rnf_core.review.decisions import Action, cause_answers
from rnf_core.screens.review import ReviewBackend

_WANTED_ROW = "row to review"


def review_row(audit: Audit, row: int) -> NoReturn:
    """Switch to Review, with this row first."""
    st.session_state[_WANTED_ROW] = int(audit.source_rows(row))
    session.open_audit(audit, "review")


def wanted_row(audit: Audit) -> int | None:
    if _WANTED_ROW in st.session_state:
        st.query_params["row"] = str(st.session_state.pop(_WANTED_ROW))
    if (text := st.query_params.get("row")) is None:
        return None
    if text.isdecimal() and len(text) < 12 and (row := audit.held_rows([int(text)])[0]) >= 0:
        return int(row)
    held = f" Its rows run from 0 to {audit.run.rows - 1:,}." * (audit.run.whole is None)
    st.warning(f"The link names a row that this audit lacks.{held}")
    return None


def review_screen(audit: Audit, only: Sequence[int] | None, row: int | None) -> None:
    reviewer, is_nameless, answers = session.reviewer(), needs_name(audit), _cause_decisions(audit)
    owner = json.dumps([audit.id, reviewer])
    # A new key starts the screen afresh. Another reviewer's rescore must not: the queue holds still.
    identity = json.dumps([owner, given_name(), is_nameless, only, row, answers])
    key = "desk-" + hashlib.sha256(identity.encode()).hexdigest()[:16]
    sources = component_sources("review")
    component = st.components.v2.component("review_desk", js=sources["js"], css=sources["css"])
    settings = {
        "owner": owner,
        "audit": audit.id,
        "name": given_name(),
        "needsName": is_nameless,
        "label": audit.origin.label,
        "row": row,
        "isWhole": only is None,
        "canExport": is_owner(),
    }

    def answer() -> None:
        # A screen that has just been replaced has no state. Its successor sends its decisions again.
        if not (request := st.session_state.get(key, {}).get("request")):
            return
        try:
            reply = ReviewBackend(audit, reviewer, only, is_nameless).answer(request)
            if any(event["action"] == Action.UNDO for event in request.get("events", ())):
                st.session_state[ANSWERS_CHANGED] = _cause_decisions(audit) != answers
        except InputError as error:  # the audit itself can no longer be opened
            reply = {"id": request["id"], "stored": [], "error": str(error)}
        st.session_state["review reply"] = reply
        rerun_page_if_touched()

    @st.fragment
    def mount() -> None:
        if st.session_state.pop(ANSWERS_CHANGED, False):
            refresh_causes(audit)
        data = settings | {"reply": st.session_state.get("review reply")}
        if component(key=key, data=data, on_request_change=answer, on_export_change=lambda: None).get(
            "export"
        ):
            session.go_to("export")

    mount()


def _cause_decisions(audit: Audit) -> list[str]:
    return cause_answers(audit.log())["id"].tolist()

"""The review screen's mount. Its code is in assets/review, and `Desk` answers its requests."""

import hashlib
import json
from collections.abc import Sequence

import streamlit as st

from pages.widgets.scripts import component_sources
from rnf_core.audits.audit import Audit
from rnf_core.audits.desk import Desk
from rnf_core.base.errors import InputError


def review_screen(
    audit: Audit, reviewer: str, only: Sequence[int] | None, first_list: tuple[str, int]
) -> None:
    """`first_list` names the list to open, and counts the times that it was asked for."""
    owner = json.dumps([audit.id, reviewer])
    # A new key starts the screen afresh. Another reviewer's rescore must not: the queue holds still.
    identity = json.dumps([owner, only, first_list])
    key = "desk-" + hashlib.sha256(identity.encode()).hexdigest()[:16]
    sources = component_sources("review")
    component = st.components.v2.component("review_desk", js=sources["js"], css=sources["css"])

    def answer() -> None:
        if not (request := st.session_state[key].get("request")):
            return
        try:
            reply = Desk(audit, reviewer, only).answer(request)
        except InputError as error:  # the audit itself can no longer be opened
            reply = {"id": request["id"], "stored": [], "error": str(error)}
        st.session_state["desk reply"] = reply

    @st.fragment
    def mount() -> None:
        data = {
            "owner": owner,
            "show": first_list[0],
            "label": audit.origin.label,
            "decimal": audit.encoding.decimal,
            "reply": st.session_state.get("desk reply"),
        }
        component(key=key, data=data, on_request_change=answer)

    mount()

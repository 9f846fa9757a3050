"""The review screen's mount. Its code is in assets/review, and `Desk` answers its requests."""

import hashlib
import json
from collections.abc import Sequence
from functools import cache

import streamlit as st

from pages.widgets.session import ASSETS
from rnf_core.audits.desk import Desk
from rnf_core.base.errors import InputError
from rnf_core.store.saved import SavedAudit

_SCRIPTS = ("outbox.js", "queue.js", "parts.js", "strip.js", "focus.js", "gallery.js", "screen.js", "keys.js")


@cache
def _sources() -> dict[str, str]:
    folder = ASSETS / "review"
    return {
        "js": "\n".join((folder / name).read_text("utf-8") for name in _SCRIPTS),
        "css": (folder / "review.css").read_text("utf-8"),
    }


def review_screen(
    audit: SavedAudit, reviewer: str, only: Sequence[int] | None, first_list: tuple[str, int]
) -> None:
    """`first_list` names the list to open, and counts the times that it was asked for."""
    owner = json.dumps([audit.folder.name, reviewer])
    # A new key starts the screen afresh. Another reviewer's rescore must not: the queue holds still.
    identity = json.dumps([owner, only, first_list])
    key = "desk-" + hashlib.sha256(identity.encode()).hexdigest()[:16]
    sources = _sources()
    component = st.components.v2.component("review_desk", js=sources["js"], css=sources["css"])

    def answer() -> None:
        if not (request := st.session_state[key].get("request")):
            return
        try:
            reply = Desk(SavedAudit.at(audit.name, audit.folder), reviewer, only).answer(request)
        except InputError as error:  # the audit itself can no longer be opened
            reply = {"id": request["id"], "stored": [], "error": str(error)}
        st.session_state["desk reply"] = reply

    @st.fragment
    def mount() -> None:
        data = {
            "owner": owner,
            "show": first_list[0],
            "label": audit.settings["label"],
            "decimal": audit.settings["decimal"],
            "reply": st.session_state.get("desk reply"),
        }
        component(key=key, data=data, on_request_change=answer)

    mount()

"""The reviewer's name, and when one is needed."""

import streamlit as st

from pages.widgets import session, visitor
from rnf_core.audits.audit import Audit
from rnf_core.screens.queue import release
from rnf_core.server.policy import SignIn


def given_name() -> str:
    """Empty until one is typed, or known from the sign-in."""
    return (
        session.reviewer() if session.signed_in_name() or (session.recall("reviewer") or "").strip() else ""
    )


def needs_name(audit: Audit) -> bool:
    """Alone on one's own machine, "me" will do. Anywhere else, two of those would overwrite each other."""
    is_shared = visitor.policy().sign_in is not SignIn.LOCAL or audit.team.overlap is not None
    return is_shared and not given_name()


def name_box(audit: Audit) -> None:
    def rename() -> None:
        release(audit.database, session.reviewer())
        session.remember("reviewer", st.session_state["reviewer name"].strip() or None)

    st.session_state["reviewer name"] = given_name()
    st.text_input(
        "Reviewer",
        key="reviewer name",
        placeholder="Your name",
        label_visibility="collapsed",
        icon=":material/person:",
        width=190,
        max_chars=80,
        disabled=session.signed_in_name() is not None,
        on_change=rename,
    )

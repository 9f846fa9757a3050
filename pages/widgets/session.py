"""Which audit, reviewer and job a browser tab is on."""

from pathlib import Path

import streamlit as st

from pages.widgets.text import literal
from rnf_core.audits.audit import Audit
from rnf_core.base.errors import InputError

PAGES = Path(__file__).resolve().parent.parent
ASSETS = PAGES.parent / "assets"
_IN_THE_ADDRESS = ("audit", "reviewer", "job", "results")


def page_path(name: str) -> Path:
    return PAGES / f"{name}.py"


def restore() -> None:
    """A refresh empties the session and a page switch empties the address, so each restores the other."""
    for key in _IN_THE_ADDRESS:
        remember(key, st.query_params.get(key) or recall(key))


def recall(key: str) -> str | None:
    return st.session_state.get(f"address {key}")


def remember(key: str, value: str | None) -> None:
    st.session_state[f"address {key}"] = value
    if value is None:
        st.query_params.pop(key, None)
    elif st.query_params.get(key) != value:
        st.query_params[key] = value


def signed_in_name() -> str | None:
    return (
        str(st.user.get("email") or st.user.get("name") or st.user.get("sub"))
        if st.user.get("is_logged_in")
        else None
    )


def reviewer() -> str:
    return signed_in_name() or (recall("reviewer") or "").strip()[:80] or "me"


def next_step(page: str, label: str, *, primary: bool = True) -> None:
    if st.button(
        label,
        type="primary" if primary else "secondary",
        icon=":material/arrow_forward:",
        icon_position="right",
    ):
        st.switch_page(page_path(page))


def require_audit() -> Audit:
    """The open audit. Without one, the page says what to do next, and stops."""
    if name := recall("audit"):
        try:
            return Audit.open(name)
        except InputError as error:
            st.error(literal(error))
            remember("audit", None)
    st.header("No audit is open yet")
    st.write("This page shows an audit's results. Start one, or open one that is saved.")
    with st.container(horizontal=True):
        next_step("home", "Try a demo")
        next_step("data", "Upload data", primary=False)
        next_step("audits", "Open a saved audit", primary=False)
    return st.stop()

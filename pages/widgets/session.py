"""Which audit, reviewer, job and draft a browser tab is on. Only the user changes them."""

from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pages.widgets.text import literal, message
from rnf_core.audits.audit import Audit
from rnf_core.audits.listing import deleted_audits
from rnf_core.base.errors import InputError

PAGES = Path(__file__).resolve().parent.parent
ASSETS = PAGES.parent / "assets"
_PLACE = ("audit", "reviewer")  # Back and Forward bring these back
_WORK = ("job", "results", "draft")  # an older address must not bring these back


def page_path(name: str) -> Path:
    return PAGES / f"{name}.py"


def restore(page: str) -> None:
    """A refresh empties the session and a page switch empties the address, so each restores the other."""
    st.session_state["page"] = page
    for key in (*_PLACE, *_WORK):
        follows_address = key in _PLACE or f"address {key}" not in st.session_state
        given = st.query_params.get(key) if follows_address else None
        if key == "audit" and given and given != recall(key):
            given = _id_of(given)
        remember(key, given or recall(key))


def recall(key: str) -> str | None:
    return st.session_state.get(f"address {key}")


def remember(key: str, value: str | None) -> None:
    st.session_state[f"address {key}"] = value
    if value is None:
        st.query_params.pop(key, None)
    elif st.query_params.get(key) != value:
        st.query_params[key] = value


def current_page() -> str:
    return st.session_state["page"]


def go_to(page: str) -> NoReturn:
    address = {key: value for key in (*_PLACE, *_WORK) if (value := recall(key))}
    st.switch_page(page_path(page), query_params=address)


def open_audit(audit: Audit, page: str = "tune") -> NoReturn:
    remember("audit", audit.id)
    go_to(page)


def signed_in_name() -> str | None:
    return (
        str(st.user.get("email") or st.user.get("name") or st.user.get("sub"))
        if st.user.get("is_logged_in")
        else None
    )


def reviewer() -> str:
    return signed_in_name() or (recall("reviewer") or "").strip()[:80] or "me"


def next_step(page: str, label: str, *, primary: bool = True, key: str | None = None) -> None:
    """A label that can change needs a `key`, or a click made as it changes is lost."""
    if st.button(
        label,
        key,
        type="primary" if primary else "secondary",
        icon=":material/arrow_forward:",
        icon_position="right",
    ):
        go_to(page)


def notice(key: str = "job") -> DeltaGenerator:
    """A row that floats above the page, so that it is in view wherever its cause was."""
    return st.container(key=f"notice-{key}", horizontal=True, vertical_alignment="center")


def require_audit() -> Audit:
    """The open audit. Without one, the page says what to do next, and stops."""
    if held := recall("audit"):
        with suppress(InputError):
            return Audit.with_id(held)
        _explain_absence(held)
    st.header("No audit is open")
    st.write("This page shows an audit's results. Start one, or open one that is saved.")
    with st.container(horizontal=True):
        next_step("home", "Try a demo")
        next_step("data", "Upload data", primary=False)
        next_step("audits", "Open a saved audit", primary=False)
    return st.stop()


def _id_of(given: str) -> str:
    """A link may give an audit's name. The tab then holds its id, since a name can pass to other data."""
    with suppress(InputError):
        return Audit.with_id(given).id
    with suppress(InputError):
        return Audit.open(given).id
    return given


def _explain_absence(held: str) -> None:
    if name := deleted_audits().get(held):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.warning(f"The audit {literal(repr(name))} was deleted.", icon=":material/delete:")
            if st.button("Bring it back", icon=":material/undo:"):
                Audit.restore(held)
                st.rerun()
    else:
        st.error(message(f"There is no audit {held!r}. It may have been renamed or deleted."))
        remember("audit", None)

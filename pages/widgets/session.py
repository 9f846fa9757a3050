"""Which audit, reviewer, job and draft a browser tab is on. Only the user changes them."""

from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pages.widgets import visitor
from pages.widgets.guard import BROWSER_COOKIE
from pages.widgets.text import literal, message
from rnf_core.audits.audit import Audit
from rnf_core.audits.listing import deleted_audits
from rnf_core.base.errors import InputError
from rnf_core.base.permissions import is_owner
from rnf_core.server.drafts import copy_draft, sign_draft

PAGES = Path(__file__).resolve().parent.parent
ASSETS = PAGES.parent / "assets"
_PLACE = ("audit", "reviewer")  # Back and Forward bring these back
_WORK = ("job", "results", "draft")  # an older address must not bring these back


def page_path(name: str) -> Path:
    return PAGES / f"{name}.py"


def restore(page: str) -> None:
    """A refresh empties the session and a page switch empties the address, so each restores the other."""
    if st.session_state.get("page") != page:
        st.session_state.update(page=page, visit={})
    for key in (*_PLACE, *_WORK):
        follows_address = key in _PLACE or f"address {key}" not in st.session_state
        given = st.query_params.get(key) if follows_address else None
        if key == "audit" and given and given != recall(key):
            given = _id_of(given)
        if key == "draft" and given and is_owner():  # the tab that the address came from may still be open
            given = copy_draft(given, _author())
        remember(key, (given or recall(key)) if key == "audit" or is_owner() else None)


def recall(key: str) -> str | None:
    return st.session_state.get(f"address {key}")


def remember(key: str, value: str | None) -> None:
    if key == "draft" and value and value != recall(key):
        sign_draft(value, _author())
    st.session_state[f"address {key}"] = value
    if value is None:
        st.query_params.pop(key, None)
    elif st.query_params.get(key) != value:
        st.query_params[key] = value


def current_page() -> str:
    return st.session_state["page"]


def this_visit() -> dict[str, Any]:
    """State that lasts until the tab goes to another page."""
    return st.session_state["visit"]


def go_to(page: str) -> NoReturn:
    address = {key: value for key in (*_PLACE, *_WORK) if (value := recall(key))}
    st.switch_page(page_path(page), query_params=address)


def open_audit(audit: Audit, page: str = "tune") -> NoReturn:
    remember("audit", audit.id)
    go_to(page)


def signed_in_name() -> str | None:
    """The name that the sign-in has fixed. A reviewer always has one."""
    return (current.name or None) if (current := visitor.current()) else None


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
            return _unless_blind(Audit.with_id(held))
        _explain_absence(held)
    if not is_owner():
        offer_audits()
        st.stop()
    st.header("No audit is open")
    st.write("This page shows an audit's results. Start one, or open one that is saved.")
    with st.container(horizontal=True):
        next_step("home", "Try a demo")
        next_step("data", "Upload data", primary=False)
        next_step("audits", "Open a saved audit", primary=False)
    return st.stop()


def offer_audits() -> None:
    """A reviewer's way to pick an audit. It shows only their names."""
    with st.container(key="narrow"):
        st.header("Choose an audit to review")
        if not (audits := Audit.all()):
            st.write("Nothing is saved yet. An owner has to run an audit first.")
        for audit in audits:
            with st.container(border=True, horizontal=True, vertical_alignment="center"):
                st.subheader(literal(audit.name), anchor=False, width="stretch")
                if st.button("Review", f"review {audit.id}", type="primary"):
                    open_audit(audit, "review")


def _unless_blind(audit: Audit) -> Audit:
    """An owner may be reviewing too, so during a blind review only Review opens without asking."""
    asked, is_blind = f"labels of {audit.id}", False
    with suppress(InputError):  # the page explains the damage
        is_blind = audit.team.blind
    if current_page() == "review" or not is_blind or st.session_state.get(asked) or this_visit().get(asked):
        this_visit()[asked] = True  # a page that is on show stays, as when Team switches blind review on
        return audit
    with st.container(key="narrow"):
        st.header("Blind review is on")
        st.markdown(
            f"This page shows the labels of {literal(repr(audit.name))}, which reviewers do not see. "
            "If you are reviewing it too, your answers will no longer be independent."
        )
        with st.container(horizontal=True):
            next_step("review", "Go to Review")
            st.button("Show the labels", on_click=st.session_state.update, args=({asked: True},))
    return st.stop()


def _author() -> str:
    """Whose drafts these are: one person's, in one browser."""
    return f"{st.context.cookies.get(BROWSER_COOKIE)} {signed_in_name()}"


def _id_of(given: str) -> str:
    """A link may give an audit's name. The tab then holds its id, since a name can pass to other data."""
    with suppress(InputError):
        return Audit.with_id(given).id
    with suppress(InputError):
        return Audit.open(given).id
    return given


def _explain_absence(held: str) -> None:
    if is_owner() and (name := deleted_audits().get(held)):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.warning(f"The audit {literal(repr(name))} was deleted.", icon=":material/delete:")
            if st.button("Bring it back", icon=":material/undo:"):
                Audit.restore(held)
                st.rerun()
    else:
        st.error(message(f"There is no audit {held!r}. It may have been renamed or deleted."))
        remember("audit", None)

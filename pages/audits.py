"""Saved audits: open, rename, delete and restore, and bring one in from another machine."""

from contextlib import suppress

import streamlit as st

from pages.widgets import session
from pages.widgets.text import literal, message
from rnf_core.audits.audit import Audit
from rnf_core.audits.listing import KEPT_DAYS, Listing, deleted_audits, run_with
from rnf_core.base.errors import InputError
from rnf_core.base.wording import counted

SHOWN = 20


def close_box() -> None:
    session.this_visit().pop("box", None)


@st.dialog("Rename this audit", on_dismiss=close_box)
def rename(audit: Audit) -> None:
    with st.form(f"rename {audit.id}", border=False):
        name = st.text_input("New name", audit.name)
        if st.form_submit_button("Rename it", type="primary"):
            try:
                audit.rename(name)
            except InputError as error:
                st.error(message(error))
            else:
                close_box()
                st.rerun()


@st.dialog("Delete this audit?", on_dismiss=close_box)
def delete(audit: Audit) -> None:
    reviewed = Listing.of(audit).reviewed
    decisions = f" and its {counted(reviewed, 'reviewed row')}" if reviewed else ""
    st.markdown(f"This deletes {literal(repr(audit.name))}{decisions}, for everyone.")
    st.caption(f"You can bring it back for {counted(KEPT_DAYS, 'day')}. Then it is erased.")
    with st.container(horizontal=True):
        is_sure = st.button("Delete it", f"confirm {audit.id}", type="primary")
        if st.button("Keep it") or is_sure:
            if is_sure:
                with suppress(InputError):  # a double click, or someone else, was first
                    audit.delete(undoable=True)
                st.session_state["just deleted"] = audit.id
            close_box()
            st.rerun()


def offer_undo(audit_id: str, name: str, label: str) -> None:
    st.markdown(f"Deleted {literal(repr(name))}.", width="stretch")
    if st.button(label, f"{label} {audit_id}", icon=":material/undo:"):
        with suppress(InputError):
            Audit.restore(audit_id)
        st.rerun()


def show_audit(audit: Audit) -> None:
    listing = Listing.of(audit)
    with st.container(border=True, horizontal=True, vertical_alignment="center", key=f"audit-{audit.id}"):
        with st.container(gap="xxsmall"):
            here = " :violet-badge[Open in this tab]" if audit.id == session.recall("audit") else ""
            st.subheader(literal(audit.name) + here, anchor=False)
            if listing.damage:
                st.error(message(listing.damage), icon=":material/error:")
            else:
                st.markdown(listing.counts())
                with suppress(InputError):
                    st.caption(literal(run_with(audit)))
        if st.button("Export" if listing.damage else "Open", f"open {audit.id}", type="primary"):
            session.open_audit(audit, "export" if listing.damage else "tune")
        for label in BOXES:
            if st.button(label, f"{label} {audit.id}"):
                session.this_visit()["box"] = (label, audit.id)


def add_bundle() -> None:
    with st.form("import", clear_on_submit=True, border=False):
        file = st.file_uploader("A whole audit (.rnf), as downloaded from its Export page")
        if st.form_submit_button("Add it"):
            try:
                if file is None:
                    raise InputError("Choose a file first.")
                st.success(literal(f"Added {Audit.from_bundle(file).name!r}."))
            except InputError as error:
                st.error(message(error), icon=":material/error:")


def chosen_part(saved: list[Audit]) -> list[Audit]:
    if len(saved) <= SHOWN:
        return saved
    with st.container(horizontal=True, vertical_alignment="bottom"):
        wanted = st.text_input("Find by name").strip().casefold()
        found = [audit for audit in saved if wanted in audit.name.casefold()]
        if not found:
            st.write("No audit has that in its name.")
            return []

        def spanned(start: int) -> str:
            return f"{start + 1} to {min(start + SHOWN, len(found))} of {len(found)}"

        start = st.selectbox("Audits shown", range(0, len(found), SHOWN), format_func=spanned, width=220)
    return found[start : start + SHOWN]


BOXES = {"Rename": rename, "Delete": delete}

with st.container(key="narrow"):
    st.header("Saved audits")
    with st.expander("Add an audit from another machine"):
        add_bundle()
    audits, deleted = {audit.id: audit for audit in Audit.all()}, deleted_audits()
    with st.container():
        if not audits:
            st.write("Nothing is saved yet. Every audit that you run will be listed here.")
            session.next_step("data", "Audit your own data")
        for each in chosen_part(list(audits.values())):
            show_audit(each)
    if deleted:
        with st.expander(f"Deleted in the last {counted(KEPT_DAYS, 'day')} ({len(deleted)})"):
            for gone in deleted.items():
                with st.container(horizontal=True, vertical_alignment="center"):
                    offer_undo(*gone, "Bring it back")
if (latest := st.session_state.get("just deleted")) in deleted:
    with session.notice("deleted"):
        offer_undo(latest, deleted[latest], "Undo")
        st.button("Dismiss", "dismiss deletion", on_click=st.session_state.pop, args=("just deleted", None))
box, about = session.this_visit().get("box", (None, None))
if about in audits:
    BOXES[box](audits[about])

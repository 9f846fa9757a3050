"""Saved audits: open, rename, delete, and bring one in from another machine."""

import streamlit as st

from pages.widgets import session
from pages.widgets.text import literal
from rnf_core.audits.audit import Audit
from rnf_core.audits.listing import Listing

SHOWN = 20


def show_audit(audit: Audit) -> None:
    name = audit.name
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        with st.container(gap=None):
            st.subheader(literal(name), anchor=False)
            st.caption(literal(Listing.of(audit).line()))
        if st.button("Open", key=f"open {name}", type="primary"):
            session.open_audit(audit)
        with st.popover("Rename"), st.form(f"rename {name}", border=False):
            new_name = st.text_input("New name", name, key=f"new name {name}")
            if st.form_submit_button("Rename it"):
                audit.rename(new_name)
                st.rerun()
        with st.popover("Delete"):
            st.write("This deletes the audit and all its decisions, for everyone. It cannot be undone.")
            if st.button("Delete for good", key=f"delete {name}"):
                audit.delete()
                st.rerun()


with st.container(key="narrow"):
    st.header("Saved audits")
    with (
        st.expander("Add an audit from another machine"),
        st.form("import", clear_on_submit=True, border=False),
    ):
        file = st.file_uploader("A whole audit (.rnf), as downloaded from its Export page")
        if st.form_submit_button("Add it") and file:
            st.success(literal(f"Added {Audit.from_bundle(file).name!r}."))
    saved = Audit.all()
    if not saved:
        st.write("Nothing is saved yet. Every audit that you run will be listed here.")
        session.next_step("data", "Audit your own data")
    wanted = st.text_input("Find by name").casefold() if len(saved) > SHOWN else ""
    for each in [audit for audit in saved if wanted in audit.name.casefold()][:SHOWN]:
        show_audit(each)

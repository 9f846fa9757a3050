"""Saved audits: open, rename, delete, and bring one in from another machine."""

import streamlit as st

from pages.widgets import session
from pages.widgets.text import literal
from rnf_core.base.errors import InputError
from rnf_core.review.decisions import standing
from rnf_core.score.methods import METHODS
from rnf_core.store.bundle import read_bundle
from rnf_core.store.workspace import Workspace

SHOWN = 20


def describe(workspace: Workspace, name: str, created: str) -> str:
    try:
        audit = workspace.open(name)
        decided = standing(audit.store.log())["row"].nunique()
    except InputError as error:  # one damaged audit must not hide the others
        return str(error)
    method = METHODS[audit.request.method].title
    return (
        f"{audit.settings['file']} · {audit.run['rows']:,} rows · {method} · "
        f"{audit.run['suspects']:,} suspects · {decided:,} reviewed · {created[:10]}"
    )


def show_audit(workspace: Workspace, name: str, created: str) -> None:
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        with st.container(gap=None):
            st.subheader(literal(name), anchor=False)
            st.caption(literal(describe(workspace, name, created)))
        if st.button("Open", key=f"open {name}", type="primary"):
            session.remember("audit", name)
            st.switch_page(session.page_path("tune"))
        with st.popover("Rename"), st.form(f"rename {name}", border=False):
            new_name = st.text_input("New name", name, key=f"new name {name}")
            if st.form_submit_button("Rename it"):
                new_name = workspace.rename(name, new_name)
                if session.recall("audit") == name:
                    session.remember("audit", new_name)
                st.rerun()
        with st.popover("Delete"):
            st.write("This deletes the audit and all its decisions, for everyone. It cannot be undone.")
            if st.button("Delete for good", key=f"delete {name}"):
                workspace.delete(name)
                if session.recall("audit") == name:
                    session.remember("audit", None)
                st.rerun()


with st.container(key="narrow"):
    st.header("Saved audits")
    here = Workspace()
    with (
        st.expander("Add an audit from another machine"),
        st.form("import", clear_on_submit=True, border=False),
    ):
        file = st.file_uploader("A whole audit (.rnf), as downloaded from its Export page")
        if st.form_submit_button("Add it") and file:
            st.success(literal(f"Added {read_bundle(here, file).name!r}."))
    saved = here.created()
    if not saved:
        st.write("Nothing is saved yet. Every audit that you run will be listed here.")
        session.next_step("data", "Audit your own data")
    wanted = st.text_input("Find by name").casefold() if len(saved) > SHOWN else ""
    for each in [name for name in saved if wanted in name.casefold()][:SHOWN]:
        show_audit(here, each, saved[each])

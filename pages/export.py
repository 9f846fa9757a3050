"""Downloads: the cleaned file, the tables, and the report."""

from pathlib import PurePath

import streamlit as st

from pages.widgets import session
from pages.widgets.text import literal
from rnf_core.audits.audit import Audit
from rnf_core.export.cleaned import cleaned_name
from rnf_core.export.patch import check_patchable
from rnf_core.export.tables import FORMATS, fits_a_sheet

UNREVIEWED = {
    "leave": "Leave them as they are",
    "drop": "Drop those that γ removes",
    "suggest": "Use the suggested value",
    "weight": "Add a weight column",
}


def download(
    audit: Audit, label: str, what: str, file_name: str, *, primary: bool = False, **options: str
) -> None:
    """The file is made at the click, so it holds every decision up to then."""

    def content() -> bytes:
        return audit.export(what, **options)

    st.download_button(
        label,
        content,
        file_name,
        on_click="ignore",
        icon=":material/download:",
        type="primary" if primary else "secondary",
    )


opened = session.require_audit()
stem = PurePath(opened.origin.file).name.partition(".")[0] or "audit"
with st.container(key="narrow"):
    st.header("Export")
    with st.container(border=True):
        st.subheader("Cleaned data")
        st.write("Your own file, in its own format and order, changed only where someone decided.")
        unreviewed = st.radio(
            "Suspects that nobody has reviewed",
            list(UNREVIEWED),
            format_func=UNREVIEWED.__getitem__,
            horizontal=True,
        )
        cleaning = opened.cleaning(unreviewed)
        check_patchable(opened.table, cleaning.changes)
        (st.warning if cleaning.disputed else st.info)(literal(cleaning.summary()))
        with st.container(horizontal=True):
            download(
                opened, "Cleaned file", "cleaned", cleaned_name(opened), primary=True, unreviewed=unreviewed
            )
            if cleaning.disputed:
                session.next_step("team", "Settle the disputes", primary=False)
            elif not cleaning.changes.corrections and not cleaning.changes.dropped:
                session.next_step("review", "Review some suspects first", primary=False)

    tables, sharing = st.columns(2, border=True)
    with tables:
        st.subheader("Tables")
        st.write("Every row with its rank, score and reason; and who decided what, and when.")
        formats = [each for each in FORMATS if each != "xlsx" or fits_a_sheet(opened.cells)]
        kind = (
            st.segmented_control(
                "Format", formats, default="csv", required=True, label_visibility="collapsed"
            )
            or "csv"
        )
        with st.container(horizontal=True):
            for label, what in (("Ranked table", "ranked"), ("Decision log", "decisions")):
                download(opened, label, what, f"{stem}-{what}.{kind}", kind=kind)
    with sharing:
        st.subheader("To share")
        st.write("A report that opens in any browser, or the whole audit for another machine.")
        with st.container(horizontal=True):
            download(opened, "Report", "report", f"{stem}-report.html")
            download(opened, "Whole audit", "audit", f"{stem}.rnf")
            if opened.has_pictures:
                download(opened, "Contact sheet of the top 60", "contact-sheet", f"{stem}-top-60.jpg")
        if unlabelled := opened.origin.unlabelled:
            st.download_button(
                f"List of the {len(unlabelled):,} unlabelled pictures",
                "\n".join(unlabelled),
                f"{stem}-unlabelled.txt",
                on_click="ignore",
            )

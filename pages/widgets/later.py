"""A file that continues a saved audit: audited as a later version, or checked as a new batch."""

from dataclasses import replace
from pathlib import Path

import streamlit as st

from pages.widgets import jobs
from pages.widgets.found import show_found
from pages.widgets.text import literal, message
from rnf_core.audits.audit import Audit
from rnf_core.audits.reopening import continued_by
from rnf_core.data.dataset import Plan
from rnf_core.data.inputs import Inputs, PictureOptions
from rnf_core.read.source import Source
from rnf_core.score.settings import Settings
from rnf_core.server.tasks import Request, as_request


def offer_later(inputs: Inputs, source: Source) -> None:
    """Nothing, unless a saved audit has this file's columns."""
    if not (earlier := {audit.id: audit for audit in continued_by(source.table.cells, Audit.all())}):
        return
    pictures = PictureOptions(inputs.pictures.place, inputs.pictures.column)
    plan = Plan("", decimal=inputs.plan.decimal)  # all else is as in the saved audit
    request = as_request(replace(inputs, plan=plan, pictures=pictures), Settings())
    checked = jobs.finished("later.check")
    if checked is not None and checked.arguments["request"]["data"] != request["data"]:
        checked = None
    with st.expander(
        "A saved audit has these columns. Is this a later version of its data, or a new batch?",
        expanded=checked is not None,
        icon=":material/history:",
    ):
        ids = list(earlier)
        last = checked and checked.arguments["reference"]
        first = ids.index(last) if last in ids else 0
        audit = earlier[st.selectbox("Saved audit", ids, first, lambda each: earlier[each].name)]
        left, right = st.columns(2)
        with left:
            _offer_version(audit, source, request, Path(inputs.data).name.partition(".")[0])
        with right:
            st.caption("New rows only: judge them by the reviewed data. Nothing is saved.")
            if st.button("Check as a new batch", disabled=jobs.is_running()):
                jobs.start("later.check", reference=audit.id, request=request)
        if checked is not None and last == audit.id:
            verdict = checked.result
            (st.success if verdict["passed"] else st.error)(message(verdict["message"]))
            notes = [note for note in verdict["warnings"] if note not in verdict["message"]]
            show_found(verdict["suspects"], notes, verdict["file"], "The batch, ranked")


def _offer_version(audit: Audit, source: Source, request: Request, stem: str) -> None:
    st.caption("The same rows, changed or added to: keep the settings and decisions.")
    names = [name for name in source.table.cells if name in audit.cells and name != audit.origin.label]
    usual = "" if audit.has_pictures else f": {audit.key or 'their contents'}"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        key = st.selectbox("Match rows by", names, None, placeholder=f"Automatic{usual}")
        if st.button("Audit as a later version", disabled=jobs.is_running()):
            jobs.start("later.version", previous=audit.id, request=request, key=key, name=stem or audit.name)


def show_comparison(audit: Audit) -> None:
    """For a later version: what has changed since the one before."""
    if (lineage := audit.lineage) is None:
        return
    with st.expander(literal(lineage.sentence()), icon=":material/history:"):
        if left := lineage.left_behind():
            st.warning(
                f"Decisions left behind, as the label changed or the match is ambiguous: {len(left):,}."
            )
        st.dataframe(lineage.table(), hide_index=True, placeholder="")

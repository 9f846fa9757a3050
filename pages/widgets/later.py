"""A file that continues a saved audit: audited as a later version, or checked as a new batch."""

from collections.abc import Sequence
from dataclasses import replace

import streamlit as st

from pages.widgets import jobs
from pages.widgets.columns import Surveyed
from pages.widgets.found import answer, show_found, stamp_of
from pages.widgets.text import literal, message
from rnf_core.audits.audit import Audit
from rnf_core.base.errors import listed
from rnf_core.batch.checking import reference_state
from rnf_core.detect.settings import Settings
from rnf_core.features.inputs import Inputs, PictureOptions
from rnf_core.io.source import Source
from rnf_core.io.table import folded
from rnf_core.schema.survey import Plan
from rnf_core.server.tasks import Request, as_request
from rnf_core.versions.later import named_changes

_SHOWN_CHANGES = 1_000


def offer_later(inputs: Inputs, table: Surveyed, earlier: Sequence[Audit], label: str, name: str) -> None:
    """`earlier` are the saved audits with this file's columns; `label` and `name` are those on the page."""
    if table.source.folder is not None:  # it can only be audited afresh
        return
    audits = {audit.id: audit for audit in earlier if folded(audit.origin.label) == folded(label)}
    if not audits:
        if labels := dict.fromkeys(repr(audit.origin.label) for audit in earlier):
            st.caption(
                f"Saved audits of these columns have another label: {literal(listed(labels))}. "
                "Choose it to treat this file as a later version or a new batch."
            )
        return
    pictures = PictureOptions(inputs.pictures.place, inputs.pictures.column)
    plan = Plan("", decimal=inputs.plan.decimal)  # all else is as in the saved audit
    # The sheet on the page holds even if nobody chose it, or the audit's own sheet would be looked for.
    reading = replace(inputs.reading, sheet=table.source.table.reading.sheet)
    request = as_request(replace(inputs, plan=plan, reading=reading, pictures=pictures), Settings())
    stamps = {key: stamp_of(table.stamp, each.name, reference_state(each)) for key, each in audits.items()}
    verdicts = {key: found for key in audits if (found := answer("check", stamps[key]))}
    with st.expander(
        "A saved audit has these columns. Is this a later version of its data, or a new batch?",
        expanded=jobs.finished("check") is not None,
        icon=":material/history:",
    ):
        ids = list(audits)
        first = ids.index(next(iter(verdicts), ids[0]))
        audit = audits[st.selectbox("Saved audit", ids, first, lambda each: audits[each].name)]
        left, right = st.columns(2)
        with left:
            _offer_version(audit, table.source, request, name)
        with right:
            st.caption(f"New rows only: judge {literal(repr(label))} by the reviewed data. Nothing is saved.")
            if st.button("Check as a new batch", disabled=jobs.is_running()):
                jobs.start("check", reference=audit.id, request=request, stamp=stamps[audit.id])
        if verdict := verdicts.get(audit.id):
            (st.success if verdict["passed"] else st.error)(message(verdict["message"]))
            notes = [note for note in verdict["warnings"] if note not in verdict["message"]]
            show_found(verdict["suspects"], notes, verdict["file"], "The batch, ranked")


def _offer_version(audit: Audit, source: Source, request: Request, saved_as: str) -> None:
    st.caption(
        "The same rows, changed or added to: keep the settings and decisions, "
        f"and save it as {literal(repr(saved_as))}."
    )
    names = [name for name in source.table.cells if name in audit.cells and name != audit.origin.label]
    usual = "" if audit.has_pictures else f": {audit.key or 'their contents'}"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        key = st.selectbox("Match rows by", names, None, placeholder=f"Automatic{usual}")
        if st.button("Audit as a later version", disabled=jobs.is_running()):
            jobs.start("version", previous=audit.id, request=request, key=key, name=saved_as)


def show_comparison(audit: Audit) -> None:
    """For a later version: what has changed since the one before."""
    if (lineage := audit.lineage) is None:
        return
    with st.expander(literal(lineage.sentence()), icon=":material/history:"):
        if left := lineage.left_behind():
            st.warning(
                f"Decisions left behind, as the label changed or the match is ambiguous: {len(left):,}."
            )
        st.dataframe(named_changes(audit, lineage, _SHOWN_CHANGES), hide_index=True, placeholder="")
        if len(lineage.rows) > _SHOWN_CHANGES:
            st.caption(f"These are the first {_SHOWN_CHANGES:,} of {len(lineage.rows):,}.")

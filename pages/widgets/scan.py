"""Scanning every number column, and going on to the audit of one."""

from dataclasses import replace

import streamlit as st

from pages.widgets import jobs
from pages.widgets.found import answer, show_found, stamp_of
from pages.widgets.text import literal
from rnf_core.detect.settings import Settings
from rnf_core.features.inputs import Inputs
from rnf_core.server.tasks import as_request

_MOST_BUTTONS = 12


def offer_scan(inputs: Inputs, settings: Settings, name: str, numbers: list[str], table_stamp: str) -> None:
    """`inputs` are as they would be for an audit, and `numbers` names the number columns."""
    st.caption("Not sure which column is wrong? Each number column is judged by the others.")
    plan = inputs.plan
    unlabelled = replace(inputs, plan=replace(plan, label=""))
    stamp = stamp_of(table_stamp, unlabelled.plan)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        columns = st.multiselect("Columns to scan", numbers, placeholder="Every number column")
        if st.button("Scan", icon=":material/search:", disabled=jobs.is_running()):
            jobs.start("scan", request=as_request(unlabelled, settings), columns=columns, stamp=stamp)
    if (found := answer("scan", stamp)) is None:
        return
    st.write(found["message"])
    with st.container(horizontal=True):
        for place, (column, count) in enumerate(list(found["columns"].items())[:_MOST_BUTTONS]):
            title = f"Audit {literal(column)} ({count:,})"
            if count and st.button(title, f"audit column {place}", disabled=jobs.is_running()):
                ignore = [other for other in plan.ignore if other != column]
                chosen = replace(inputs, plan=replace(plan, label=column, ignore=ignore))
                jobs.start("new_audit", request=as_request(chosen, settings), name=f"{name} {column}")
    show_found(found["cells"], found["warnings"], found["file"], "Suspect cells")

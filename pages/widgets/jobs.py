"""Starting a background job, and following it from any page."""

import time
from typing import Any

import streamlit as st

from pages.widgets import session
from pages.widgets.text import literal
from rnf_core.audits.audit import Audit
from rnf_core.base.progress import time_left
from rnf_core.server.jobs import Job, cancel_job, find_job, start_job


def start(kind: str, **arguments: Any) -> None:
    session.remember("job", start_job(kind, arguments))
    st.rerun()


def is_running() -> bool:
    job = _current()
    return job is not None and job.state == "running"


def show_current() -> None:
    if (job := _current()) is None:
        return
    if job.state == "running":
        _follow()
    elif job.state == "done":
        session.remember("job", None)
        if job.kind == "benchmark":
            session.remember("results", job.result)
        if job.kind in ("new_audit", "new_demo"):
            session.remember("audit", Audit.with_id(job.result).name)
            st.switch_page(session.page_path("tune"))
    else:
        with st.container(horizontal=True, vertical_alignment="center"):
            (st.error if job.state == "failed" else st.info)(literal(job.message))
            if st.button("Run again"):
                start(job.kind, **job.arguments)
            st.button("Dismiss", on_click=session.remember, args=("job", None))


def _current() -> Job | None:
    return find_job(job_id) if (job_id := session.recall("job")) else None


@st.fragment(run_every=0.5)
def _follow() -> None:
    job = _current()
    if job is None or job.state != "running":
        st.rerun()
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.progress(
            min(1.0, job.share), literal(job.message + time_left(job.share, time.time() - job.started))
        )
        st.button("Cancel", on_click=cancel_job, args=(job,))

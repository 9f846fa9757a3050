"""Starting a background job, and following it from any page."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

import streamlit as st

from pages.widgets import session
from pages.widgets.downloads import deliver, press_when_drawn
from pages.widgets.text import literal, message
from rnf_core.audits.audit import Audit
from rnf_core.base.errors import InputError
from rnf_core.base.progress import time_left
from rnf_core.server.jobs import Job, JobState, Made, cancel_job, find_job, start_job

_PAGES_WITHOUT_AN_AUDIT = ("home", "data", "audits")


def start(kind: str, /, **arguments: Any) -> NoReturn:
    """`kind` names a function of rnf_core.server: see its `worker`. A tab follows one job at a time."""
    if not is_running():
        session.remember("job", start_job(kind, arguments))
    st.rerun()


def is_running() -> bool:
    job = _current()
    return job is not None and job.state is JobState.RUNNING


def finished(kind: str) -> Job | None:
    """This tab's latest job of that kind that returned a value. It outlasts a refresh."""
    return next((job for job in _finished() if job.kind == kind), None)


def forget_failure() -> None:
    """For when the user has changed what it was about."""
    if (job := _current()) and job.state in (JobState.FAILED, JobState.CANCELLED):
        _dismiss()


def show_current() -> None:
    if (job := _current()) is None:
        return
    is_awaited = _is_awaited(job)
    if job.state is JobState.RUNNING:
        with session.notice():
            _follow()
    elif job.state is JobState.CANCELLED:
        _dismiss()
        st.toast("Cancelled. Nothing saved was changed.", icon=":material/cancel:")
    elif job.state is JobState.FAILED:
        with session.notice():
            st.error(_about(job) + message(job.message), icon=":material/error:")
            st.button("Dismiss", on_click=_dismiss)
    elif job.made is Made.AUDIT:
        _offer_audit(job, is_awaited)
    elif job.made is Made.FILE:
        _offer_file(job)
    else:
        if job.result is not None:
            others = [other.id for other in _finished() if other.kind != job.kind]
            session.remember("results", ".".join([job.id, *others]))
        _dismiss()
        st.toast(f"{_about(job)}Done.", icon=":material/check:")


def _current() -> Job | None:
    return find_job(job_id) if (job_id := session.recall("job")) else None


def _finished() -> list[Job]:
    found = map(find_job, results.split(".")) if (results := session.recall("results")) else ()
    return [job for job in found if job and job.state is JobState.DONE]


def _dismiss() -> None:
    session.remember("job", None)


def _is_awaited(job: Job) -> bool:
    """Whether the user has stayed on one page since it began, and that page shows no other audit."""
    pages = st.session_state.setdefault(f"pages during {job.id}", set())
    pages.add(session.current_page())
    return len(pages) == 1 and session.current_page() in _PAGES_WITHOUT_AN_AUDIT


def _about(job: Job) -> str:
    """The audit's name, where the job is not about the one that is open."""
    if (audit_id := job.arguments.get("audit")) and audit_id != session.recall("audit"):
        with suppress(InputError):
            return f"{literal(Audit.with_id(audit_id).name)}: "
    return ""


def _offer_file(job: Job) -> None:
    """It stays until the user moves on: Streamlit drops a download as soon as a rerun leaves it out."""
    page = st.session_state.setdefault(f"page that offers {job.id}", session.current_page())
    if page == session.current_page() and (file := Path(job.result)).exists():
        deliver(file.name, file.read_bytes, key=job.id, on_dismiss=_dismiss)
    else:
        _dismiss()


def _offer_audit(job: Job, is_awaited: bool) -> None:
    try:
        audit = Audit.with_id(job.result)
    except InputError:  # deleted since
        _dismiss()
        return
    if audit.id == session.recall("audit") and not is_awaited:
        _dismiss()
        return
    with session.notice():
        st.markdown(f"The audit {literal(repr(audit.name))} is ready.", width="stretch")
        is_wanted = st.button("Open it", f"open-{job.id}", type="primary")
        st.button("Dismiss", on_click=_dismiss)
        if is_wanted:
            _dismiss()
            session.open_audit(audit)
        # The browser asks for the switch, once it has stopped polling: a late poll would undo the server's.
        if is_awaited:
            press_when_drawn(f"open-{job.id}")


@st.fragment(run_every=0.5)
def _follow() -> None:
    job = _current()
    if job is None or job.state is not JobState.RUNNING:
        st.rerun()
    with st.container(horizontal=True, vertical_alignment="center"):
        step = job.message + time_left(job.share, time.time() - job.started)
        st.progress(min(1.0, job.share), _about(job) + literal(step))
        st.button("Cancel", on_click=cancel_job, args=(job,))

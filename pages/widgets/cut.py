"""The mount of Tune's chart. Its code is in assets/tune, and `Digest` gives it what it draws."""

from typing import Any

import streamlit as st

from pages.widgets import jobs
from pages.widgets.reruns import rerun_page_if_touched
from pages.widgets.review_screen import review_row
from pages.widgets.scripts import component_sources
from rnf_core.audits.audit import Audit
from rnf_core.audits.studies import Question
from rnf_core.screens.tune import Digest, overlays, version


@st.cache_resource(max_entries=4, show_spinner=False)
def _digest(version: str, _audit: Audit) -> Digest:
    return Digest(_audit)


def cut_chart(audit: Audit) -> None:
    """A request may hold a γ to save, a row to open and a study to start. Each is answered with the γ
    that is stored, and with the digest only if the browser lacks it."""
    key, sources = f"cut-{audit.id}", component_sources("tune")
    component = st.components.v2.component("gamma_cut", js=sources["js"], css=sources["css"])

    def take_request() -> None:
        if not (request := st.session_state[key].get("request")):
            return
        is_new = request["id"] != st.session_state.get(f"{key} answered")  # else it was sent again
        if is_new and "gamma" in request:
            audit.set_gamma(request["gamma"])
        st.session_state[f"{key} answered"] = request["id"]
        st.session_state[f"{key} request"] = request if is_new else {"version": request["version"]}
        rerun_page_if_touched()

    request = st.session_state.pop(f"{key} request", {})
    _act_on(request, audit)
    current, ranking = version(audit), audit.ranking.sampled()
    digest = _digest(current, audit)
    data = {
        "audit": audit.id,
        "version": current,
        "answered": st.session_state.get(f"{key} answered"),
        "count": ranking.count,
        "around": digest.around(ranking.count),
        "overlays": overlays(audit),
        "isBusy": jobs.is_running(),
        "digest": None if request.get("version") == current else digest.whole,
    }
    component(key=key, data=data, on_request_change=take_request)


def _act_on(request: dict[str, Any], audit: Audit) -> None:
    if "row" in request:
        review_row(audit, int(request["row"]))
    if request.get("study") == Question.RNF:
        jobs.start("study", audit=audit.id, question=Question.RNF)
    elif "study" in request:
        jobs.start("gain", audit=audit.id)

"""The questions under Tune's chart that take a while to answer."""

import streamlit as st

from pages.widgets import jobs
from pages.widgets.charts import draw
from pages.widgets.text import literal
from pages.widgets.uploads import upload
from rnf_core.audits.audit import Audit
from rnf_core.audits.causes import open_causes
from rnf_core.audits.gain import MOST_ROWS
from rnf_core.audits.studies import STUDY_ROWS, Question, compared_methods
from rnf_core.report import figures
from rnf_core.report.gain import Gain

_SHARES = {
    "gamma": "The γ that it chooses",
    "caught": "Added errors removed",
    "average_precision": "Ranking of added errors (average precision)",
}


def show_gain(audit: Audit) -> None:
    gain = Gain.of(audit)
    words, picture = st.columns([2, 3], gap="large")
    with words:
        if gain is None:
            st.write(
                "Train one model on the raw labels and on the reviewed ones, and after dropping, weighting, "
                f"correcting or softening the doubtful ones. "
                f"Up to {MOST_ROWS:,} rows take turns at being held out."
            )
        else:
            st.markdown(f"**{literal(gain.verdict)}**")
            st.caption(literal(gain.method))
            if outdated := gain.outdated(audit):
                st.markdown(f":orange-badge[:material/history: Outdated] {outdated}")
        if any(cause.is_question for cause in open_causes(audit)):
            st.caption(
                "Decide the shared causes first: in held-out labels, they reward learning the mistake."
            )
        with st.container(horizontal=True):
            start = st.container(width="content")
            with st.popover("Use a trusted test file", type="tertiary"):
                hint = "Other rows or pictures like the audit's own, whose labels are known to be right."
                test = upload("Test file", f"test file {audit.id}", hint)
            title = "Measure on the test file" if test else "Measure again" if gain else "Measure the gain"
            if start.button(title, disabled=jobs.is_running(), icon=":material/science:"):
                jobs.start("gain", audit=audit.id, test=test)
    with picture:
        if gain is not None and len(gain.table) > 1:
            draw(figures.gains(gain))
            if gain.compares_treatments:
                draw(figures.treatment_curves(gain))
        elif gain is None and (earlier := audit.study("held out")) is not None:
            draw(figures.held_out_error(earlier, audit.chosen_ranking().gamma))


def show_methods(audit: Audit) -> None:
    st.caption(
        f"Every method runs on up to {STUDY_ROWS:,} of your rows, and again on a copy in which 5% of the "
        "labels get an added error. This audit's method keeps its options and its chosen γ."
    )
    if (table := compared_methods(audit)) is not None:
        bars = {
            name: st.column_config.ProgressColumn(title, format="percent", min_value=0, max_value=1)
            for name, title in _SHARES.items()
        }
        titles = {"method": "Method", "options": "Options", "seconds": "Seconds"}
        st.dataframe(table.round(3), hide_index=True, column_config={**bars, **titles})
    elif st.button("Compare the methods", disabled=jobs.is_running()):
        jobs.start("study", audit=audit.id, question=Question.METHODS)

"""What to know about an audit before trusting its suspects."""

import streamlit as st

from pages.widgets.charts import draw
from pages.widgets.text import literal
from rnf_core.findings.ranking import Ranking
from rnf_core.report import figures

_BADGES = {
    "pass": ":blue-badge[:material/check: Pass]",
    "warning": ":orange-badge[:material/warning: Warning]",
    "not run": ":gray-badge[:material/remove: Not run]",
}


def show_checks(ranking: Ranking, label: str) -> None:
    st.subheader("Can this data be audited?")
    for column, check in zip(st.columns(len(ranking.checks), border=True), ranking.checks, strict=True):
        with column.container(gap="xsmall"):
            st.markdown(f"**{check.name}** {_BADGES[check.status]}")
            st.caption(literal(check.message))
            if check.name == "Label bands" and check.figures:
                with st.popover("By band", type="tertiary"), st.container(width=520):
                    draw(figures.removal_by_band(check.figures["bands"], label))
            elif "caught" in check.figures:
                with st.popover("By size", type="tertiary"), st.container(width=520):
                    draw(figures.planted_errors_caught(check.figures))
    for note in ranking.notes:
        st.info(literal(note), icon=":material/info:")
